// Package redisconn opens Redis connections the same way for every source and
// for the state store.
package redisconn

import (
	"crypto/tls"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/spillway/spillway/internal/secret"
)

// Open returns a client for the URL. It does not connect yet.
func Open(rawURL string, insecureSkipVerify bool) (*redis.Client, error) {
	u, err := secret.ParseURL(rawURL)
	if err != nil {
		return nil, fmt.Errorf("url: %w", err)
	}
	opts, err := redis.ParseURL(u.String())
	if err != nil {
		return nil, fmt.Errorf("url %s: want redis:// or rediss://, a host and a database number", secret.URL(rawURL))
	}
	if opts.TLSConfig != nil {
		opts.TLSConfig.InsecureSkipVerify = insecureSkipVerify
	}
	opts.ContextTimeoutEnabled = true
	opts.DisableIdentity = true
	opts.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	opts.PoolSize = 2 // Small hosted plans allow about 20 connections in all.
	return redis.NewClient(opts), nil
}

// Explain adds the fix to an error from a client, where one is known.
func Explain(err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%w; if this Redis is self-signed, as Heroku's is, set SPILLWAY_REDIS_INSECURE_SKIP_VERIFY=true, or insecure_skip_verify: true beside its url", err)
	}
	return err
}
