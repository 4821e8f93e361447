// Package awsconn sets up AWS's client for the kinds that use it.
//
// Make a service's client for each call, from Conn.Config, and keep it out of structs and
// interfaces. Otherwise the linker keeps all of its operations, which take megabytes.
package awsconn

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/smithy-go/logging"

	"github.com/spillway/spillway/internal/base/secret"
	"github.com/spillway/spillway/internal/base/setting"
)

const (
	// MaxConnections is how many connections are kept open between calls.
	MaxConnections = 16
	// maxBackoff keeps the three tries of a read within a scrape. AWS's default is 20 s.
	maxBackoff = 300 * time.Millisecond
)

var regionName = regexp.MustCompile(`^[a-z]+(-[a-z0-9]+)*$`)

// Settings say where AWS is, and who calls it. Without keys or a profile, the client
// looks for credentials as AWS's own tools do.
type Settings struct {
	Region, EndpointURL                   string
	Profile, AccessKeyID, SecretAccessKey string
}

// DefaultRegion adds the environment's region to a kind's settings.
func DefaultRegion(s setting.Section, env setting.Env) setting.Section {
	return s.WithDefault("region", env.First("AWS_REGION", "AWS_DEFAULT_REGION"))
}

// A Conn holds the credentials and connections of one source or provider.
type Conn struct {
	settings Settings

	mu sync.Mutex
	// transport is nil until config has been loaded.
	transport *http.Transport
	config    aws.Config
}

// New checks the settings. It reads no file and makes no call.
func New(s Settings) (*Conn, error) {
	switch {
	case s.Region == "":
		return nil, errors.New("region is not set: want one such as us-east-1, here or in AWS_REGION")
	case !regionName.MatchString(s.Region):
		return nil, setting.Invalid("region", s.Region, "a region's code, such as us-east-1")
	case (s.AccessKeyID == "") != (s.SecretAccessKey == ""):
		return nil, errors.New("only one of access_key_id and secret_access_key is set: want both, or neither")
	case s.AccessKeyID != "" && s.Profile != "":
		return nil, errors.New("profile and access_key_id are both set: want one of them")
	}
	if s.EndpointURL != "" {
		u, err := secret.ParseURL(s.EndpointURL)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" {
			return nil, setting.Invalid("endpoint_url", secret.URL(s.EndpointURL), "https://host or http://host, with no user or query")
		}
	}
	return &Conn{settings: s}, nil
}

// Config returns what a service's client is made from, once there are credentials.
func (c *Conn) Config(ctx context.Context) (aws.Config, error) {
	cfg, err := c.load(ctx)
	if err != nil {
		return cfg, fmt.Errorf("load the AWS configuration: %w", err)
	}
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
		return cfg, fmt.Errorf("find AWS credentials (give Spillway a role, or set access_key_id and secret_access_key): %w", c.Explain(err))
	}
	return cfg, nil
}

func (c *Conn) load(ctx context.Context) (aws.Config, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.transport != nil {
		return c.config, nil
	}
	s := c.settings
	cfg, err := config.LoadDefaultConfig(ctx, func(o *config.LoadOptions) error {
		o.Region, o.BaseEndpoint, o.SharedConfigProfile = s.Region, s.EndpointURL, s.Profile
		o.HTTPClient, o.Logger = awshttp.NewBuildableClient(), logging.Nop{}
		o.Retryer = func() aws.Retryer {
			return retry.NewStandard(func(o *retry.StandardOptions) { o.Backoff = retry.NewExponentialJitterBackoff(maxBackoff) })
		}
		if s.AccessKeyID != "" {
			o.Credentials = credentials.NewStaticCredentialsProvider(s.AccessKeyID, s.SecretAccessKey, "")
		}
		return nil
	})
	if err != nil {
		return cfg, err
	}
	// Each service's client would copy a BuildableClient, and so open connections of its own.
	c.transport = cfg.HTTPClient.(*awshttp.BuildableClient).GetTransport()
	c.transport.MaxIdleConnsPerHost = MaxConnections
	cfg.HTTPClient = &http.Client{
		Transport:     c.transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	c.config = cfg
	return cfg, nil
}

// Close closes the idle connections.
func (c *Conn) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.transport != nil {
		c.transport.CloseIdleConnections()
	}
	return nil
}
