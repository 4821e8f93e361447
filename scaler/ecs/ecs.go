// Package ecs scales one service of Amazon ECS.
package ecs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	api "github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/spillway/spillway/internal/base/awsconn"
	"github.com/spillway/spillway/internal/base/pace"
	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/internal/remote"
)

// Config holds the settings of the kind "ecs".
type Config struct {
	// Service and Cluster are names or ARNs. The default cluster is the one in the service's ARN, or else "default".
	Service string `yaml:"service"`
	Cluster string `yaml:"cluster"`
	// Region is needed unless an ARN has it.
	Region string `yaml:"region"`
	// EndpointURL replaces the address of ECS.
	EndpointURL string `yaml:"endpoint_url"`
	// Profile, or the two keys, replace the credentials that AWS's client finds by itself.
	Profile string `yaml:"profile"`
	// AccessKeyID and SecretAccessKey are those of an IAM user.
	AccessKeyID     string `yaml:"access_key_id"`
	SecretAccessKey string `yaml:"secret_access_key"`
}

type provider struct {
	location
	conn     *awsconn.Conn
	identity string
	log      *slog.Logger
	now      func() time.Time
	pacer    *pace.Pacer

	mu      sync.Mutex
	listing listing
	// taskOfHost has the tasks' ids, by the names in hostsOf.
	taskOfHost map[string]string
	held       hold
}

// New checks cfg and returns its provider. It makes no call.
func New(cfg Config, log *slog.Logger) (scaler.Provider, error) {
	at, err := locate(cfg.Region, cfg.Cluster, cfg.Service)
	if err != nil {
		return nil, err
	}
	conn, err := awsconn.New(awsconn.Settings{
		Region: at.region, EndpointURL: cfg.EndpointURL,
		Profile: cfg.Profile, AccessKeyID: cfg.AccessKeyID, SecretAccessKey: cfg.SecretAccessKey,
	})
	if err != nil {
		return nil, err
	}
	p := &provider{
		location: at, conn: conn, now: time.Now, pacer: &pace.Pacer{},
		identity: strings.Join([]string{"ecs", at.region, at.account, at.cluster, at.service}, " "),
		log:      log.With("cluster", at.cluster, "service", at.service),
	}
	if endpoint, err := url.Parse(cfg.EndpointURL); err == nil && endpoint.Host != "" {
		p.identity += " " + remote.Address(endpoint)
	}
	return p, nil
}

// Identity tells the scaler which pool this is.
func (p *provider) Identity() string { return p.identity }

func (p *provider) Close() error { return p.conn.Close() }

func (p *provider) String() string {
	return fmt.Sprintf("the ECS service %s/%s in %s", p.cluster, p.service, p.region)
}

// Workers also ends the protection that a finished drain has left.
func (p *provider) Workers(ctx context.Context) (int, error) {
	service, err := p.describe(ctx)
	if err != nil {
		return 0, err
	}
	p.releaseIfDone(ctx)
	return int(service.DesiredCount), nil
}

func (p *provider) describe(ctx context.Context) (service types.Service, err error) {
	client, err := p.client(ctx, serviceReads)
	if err != nil {
		return service, err
	}
	reply, err := client.DescribeServices(ctx, &api.DescribeServicesInput{Cluster: &p.clusterRef, Services: []string{p.service}})
	switch {
	case err != nil:
		err = p.explain(err)
	case len(reply.Failures) > 0 && aws.ToString(reply.Failures[0].Reason) == "MISSING":
		err = fmt.Errorf("%w: there is no such service; check service, cluster and region", scaler.ErrRejected)
	case len(reply.Services) != 1 || reply.Services[0].Status == nil:
		err = errors.New("the reply holds no service")
	case *reply.Services[0].Status != "ACTIVE":
		err = fmt.Errorf("%w: it has been deleted", scaler.ErrRejected)
	case reply.Services[0].SchedulingStrategy == types.SchedulingStrategyDaemon:
		err = fmt.Errorf("%w: it is a daemon, which runs one task on each instance", scaler.ErrRejected)
	default:
		return reply.Services[0], nil
	}
	return service, fmt.Errorf("read %s: %w", p, err)
}

func (p *provider) ScaleUp(ctx context.Context, change scaler.Change) error {
	return p.scale(ctx, change)
}

func (p *provider) ScaleDown(ctx context.Context, change scaler.Change) error {
	return p.scale(ctx, change)
}

func (p *provider) scale(ctx context.Context, change scaler.Change) error {
	if err := p.write(ctx, change.Workers); err != nil {
		return fmt.Errorf("set %s to %d: %w", p, change.Workers, err)
	}
	p.log.Info("Changed the ECS service's desired count", "from", change.Previous, "to", change.Workers)
	// ECS is eventually consistent.
	err := remote.AwaitChange(ctx, func() (bool, error) {
		service, err := p.describe(ctx)
		return int(service.DesiredCount) == change.Workers, err
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	p.listing, p.held.workers = listing{}, change.Workers
	if err != nil {
		return fmt.Errorf("set %s to %d: %w", p, change.Workers, err)
	}
	return nil
}

func (p *provider) write(ctx context.Context, workers int) error {
	client, err := p.client(ctx, serviceWrites)
	if err != nil {
		return fmt.Errorf("%w: %w", scaler.ErrNotApplied, err)
	}
	// The client reports only its last try, and a refusal of that would hide an earlier
	// one that landed. So it makes one, and the scaler tries again.
	once := func(o *api.Options) { o.Retryer = aws.NopRetryer{} }
	count := int32(min(workers, math.MaxInt32))
	reply, err := client.UpdateService(ctx, &api.UpdateServiceInput{Cluster: &p.clusterRef, Service: &p.service, DesiredCount: &count}, once)
	if err == nil && (reply.Service == nil || reply.Service.DesiredCount != count) {
		return errors.New("the reply does not confirm the new count")
	}
	err = p.explain(err)
	refusal, replied := errors.AsType[*awsconn.Error](err)
	network, broke := errors.AsType[*net.OpError](err)
	if replied && passes(refusal) && refusal.Status < http.StatusInternalServerError || broke && network.Op == "dial" {
		return fmt.Errorf("%w: %w", scaler.ErrNotApplied, err)
	}
	return err
}

// passes says that a later try may succeed with nobody's help.
func passes(e *awsconn.Error) bool {
	switch e.Code {
	case "ConflictException", "UpdateInProgressException", "ExpiredTokenException", "RequestExpired":
		return true
	}
	return e.Throttled()
}

// explain marks a refusal that only a person can fix. ECS gives nearly all of them status 400.
func (p *provider) explain(err error) error {
	err = p.conn.Explain(err)
	e, replied := errors.AsType[*awsconn.Error](err)
	if replied && e.Status/100 == 4 && e.Status != http.StatusRequestTimeout && e.Code != "ServerException" && !passes(e) {
		return fmt.Errorf("%w with %w", scaler.ErrRejected, e)
	}
	return err
}
