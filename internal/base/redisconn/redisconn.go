// Package redisconn opens Redis connections the same way for every source and
// for the state store.
package redisconn

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"slices"
	"strings"
	"syscall"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/spillway/spillway/internal/base/secret"
)

const (
	poolSize = 2  // Small hosted plans allow about 20 connections in all.
	onePool  = -1 // Pipelines would otherwise get ten connections of their own.
	retries  = 1  // Enough for an idle connection that was cut; a dead server fails at once.
	dials    = 1
	protocol = 2 // RESP3 would only add a check for push messages to each reply.
)

// Open returns a client for the URL. It does not connect yet. A URL with a
// master_name option names Sentinels, and the client follows that master.
// The URL may be the application's own: docs/connections.md lists its options.
func Open(rawURL string, insecureSkipVerify bool) (*redis.Client, error) {
	if strings.TrimSpace(rawURL) == "" {
		return nil, errors.New("url is empty: want one like redis://:password@host:6379/0")
	}
	u, err := secret.ParseURL(rawURL)
	if err != nil {
		return nil, fmt.Errorf("url: %w", err)
	}
	if u.Opaque != "" || !slices.Contains([]string{"redis", "rediss", "unix"}, u.Scheme) {
		return nil, fmt.Errorf("url %s: want redis://, rediss:// or unix://; for Sentinel, redis://host:26379/0?master_name=NAME", secret.URL(rawURL))
	}
	client, err := open(u, insecureSkipVerify)
	if err != nil {
		return nil, fmt.Errorf("url %s: %w", secret.URL(rawURL), err)
	}
	return client, nil
}

func open(u *url.URL, insecureSkipVerify bool) (*redis.Client, error) {
	security, err := translate(u)
	if err != nil {
		return nil, err
	}
	security.skipVerify = security.skipVerify || insecureSkipVerify
	if u.Query().Has("master_name") {
		return openSentinel(u, security)
	}
	return openDirect(u, security)
}

func openDirect(u *url.URL, security tlsOptions) (*redis.Client, error) {
	opts, err := redis.ParseURL(u.String())
	if err != nil {
		return nil, unparsed(err)
	}
	security.apply(opts.TLSConfig)
	opts.ContextTimeoutEnabled, opts.DisableIdentity, opts.Protocol = true, true, protocol
	opts.PoolSize, opts.PipelinePoolSize = poolSize, onePool
	opts.MaxRetries, opts.DialerRetries = cmp.Or(opts.MaxRetries, retries), dials
	opts.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	return redis.NewClient(opts), nil
}

func openSentinel(u *url.URL, security tlsOptions) (*redis.Client, error) {
	opts, err := redis.ParseFailoverURL(u.String())
	switch {
	case err != nil:
		return nil, unparsed(err)
	case opts.MasterName == "":
		return nil, errors.New("master_name is empty: want the name that Sentinel monitors, such as mymaster")
	case opts.RouteByLatency || opts.RouteRandomly || opts.ReplicaOnly:
		return nil, errors.New("route_by_latency, route_randomly and replica_only are not allowed: Spillway uses the master")
	}
	if opts.TLSConfig != nil {
		opts.TLSConfig.ServerName = "" // Check each server by its own name, not the first Sentinel's.
	}
	security.apply(opts.TLSConfig)
	opts.ContextTimeoutEnabled, opts.DisableIdentity, opts.Protocol = true, true, protocol
	opts.PoolSize, opts.PipelinePoolSize = poolSize, onePool
	opts.MaxRetries, opts.DialerRetries = cmp.Or(opts.MaxRetries, retries), dials
	client := redis.NewFailoverClient(opts)
	client.AddHook(unknownMaster{opts.MasterName})
	return client, nil
}

// unknownMaster replaces the error for a name that no Sentinel monitors. The one
// from go-redis wraps redis.Nil, so every key would seem to be missing.
type unknownMaster struct{ name string }

func (m unknownMaster) DialHook(next redis.DialHook) redis.DialHook {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := next(ctx, network, addr)
		if errors.Is(err, redis.Nil) {
			return nil, fmt.Errorf("no Sentinel that answered monitors the master_name %q", m.name)
		}
		return conn, err
	}
}

func (unknownMaster) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (unknownMaster) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

// unparsed words go-redis's refusal of a URL. Its own text can quote a value,
// which may be a misplaced password, so only the names of options are kept.
func unparsed(err error) error {
	if names, ok := strings.CutPrefix(err.Error(), "redis: unexpected option: "); ok {
		return fmt.Errorf("unknown option %.100s; docs/connections.md lists those that Spillway takes", names)
	}
	return errors.New("want a host and port, then at most a database number and valid options, as in redis://host:6379/0")
}

// Explain adds the fix to an error from a client, where one is known.
func Explain(err error) error {
	if fix := fixFor(err); fix != "" {
		return fmt.Errorf("%w; %s", err, fix)
	}
	return err
}

func fixFor(err error) string {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	_, moved := redis.IsMovedError(err)
	switch {
	case untrusted:
		return "if this Redis is self-signed, as Heroku's is, set SPILLWAY_REDIS_INSECURE_SKIP_VERIFY=true, or insecure_skip_verify: true beside its url"
	case notTLS:
		return "this server does not speak TLS, so its url should start with redis://"
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET):
		return "the server closed the connection; if it requires TLS, its url should start with rediss://"
	case redis.IsAuthError(err):
		return "check the user name and password in the url"
	case redis.IsPermissionError(err):
		return "the Redis user in the url lacks a permission: see its ACL"
	case redis.HasErrorPrefix(err, "unknown command"):
		return "if the url is that of a Sentinel, add ?master_name=NAME to it"
	case moved, redis.IsClusterDownError(err), redis.HasErrorPrefix(err, "CROSSSLOT"):
		return "this is a Redis Cluster, which Spillway does not support"
	}
	return ""
}

// LogTo sends go-redis's own messages, which it would print to standard error,
// to logger at debug level. The failures that matter also come back as errors.
// It holds for the whole process, so it is for main to call.
func LogTo(logger *slog.Logger) { redis.SetLogger(debugLog{logger}) }

type debugLog struct{ logger *slog.Logger }

func (l debugLog) Printf(ctx context.Context, format string, args ...any) {
	l.logger.DebugContext(ctx, "Redis client message", "text", fmt.Sprintf(format, args...))
}
