package promquery

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/spillway/spillway/exporter/internal/tlsfiles"
	"github.com/spillway/spillway/internal/base/secret"
)

const (
	defaultMaxAge = 90 * time.Second
	maxReplyBytes = 32 << 20
)

// A server is a Prometheus, and how to take its answers.
type server struct {
	api        v1.API
	transport  *transport
	queueLabel string
	maxAge     time.Duration
}

func newServer(cfg Config) (*server, error) {
	u, err := secret.ParseURL(cfg.URL)
	switch {
	case err != nil:
		return nil, fmt.Errorf("url: %w", err)
	case u.Scheme != "http" && u.Scheme != "https", u.Host == "", u.RawQuery != "":
		return nil, errors.New("url: want the address of a Prometheus, such as http://prometheus:9090, with no query")
	case u.User != nil && cfg.Token != "":
		return nil, errors.New("token is not allowed beside a user in the url: want one of the two")
	case cfg.MaxAge < 0:
		return nil, errors.New("max_age: want a time above 0")
	}
	secure, err := tlsfiles.Load(cfg.CAFile, cfg.CertFile, cfg.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("ca_file, cert_file or key_file: %w", err)
	}
	secure.InsecureSkipVerify = cfg.InsecureSkipVerify
	link := &transport{
		Transport: &http.Transport{TLSClientConfig: secure, Proxy: http.ProxyFromEnvironment, IdleConnTimeout: 2 * time.Minute},
		user:      u.User, token: strings.TrimSpace(cfg.Token),
	}
	u.User = nil // Errors show the address.
	client, err := api.NewClient(api.Config{Address: u.String(), RoundTripper: link})
	if err != nil {
		return nil, fmt.Errorf("url: %w", err)
	}
	return &server{v1.NewAPI(client), link, cmp.Or(cfg.QueueLabel, "queue"), cmp.Or(cfg.MaxAge, defaultMaxAge)}, nil
}

func (s *server) Close() error {
	s.transport.CloseIdleConnections()
	return nil
}

// A transport adds the credentials, and bounds each reply. It refuses a redirect, which
// would take the credentials along.
type transport struct {
	*http.Transport
	user  *url.Userinfo
	token string
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	if password, _ := t.user.Password(); t.user != nil {
		req.SetBasicAuth(t.user.Username(), password)
	} else if t.token != "" {
		req.Header.Set("Authorization", "Bearer "+t.token)
	}
	resp, err := t.Transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode/100 == 3 {
		_ = resp.Body.Close()
		return nil, fmt.Errorf("the status %d is a redirect: correct the url", resp.StatusCode)
	}
	resp.Body = http.MaxBytesReader(nil, resp.Body, maxReplyBytes)
	return resp, nil
}

// vector runs an instant query at the server's own time, so that the two clocks may differ.
func (s *server) vector(ctx context.Context, text string) (model.Vector, error) {
	result, warnings, _, err := s.api.Query(ctx, text, time.Time{})
	if err != nil {
		return nil, explain(err)
	}
	for _, warning := range warnings {
		if !strings.HasPrefix(warning, "PromQL info") {
			return nil, fmt.Errorf("the result may be partial, as Prometheus warns: %.200s", warning)
		}
	}
	vector, ok := result.(model.Vector)
	if !ok {
		return nil, errors.New("the reply holds no instant vector")
	}
	return vector, nil
}

func explain(err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	refusal, refused := errors.AsType[*v1.Error](err)
	switch {
	case untrusted:
		return fmt.Errorf("%w: set ca_file, or insecure_skip_verify", err)
	case tooLarge:
		return fmt.Errorf("the reply is over %d MiB: want one series for each queue", maxReplyBytes>>20)
	case refused && refusal.Type == v1.ErrClient:
		return fmt.Errorf("the server refuses the query (%s): check the url, and its user or the token", refusal.Msg)
	}
	return fmt.Errorf("ask Prometheus: %w", err)
}
