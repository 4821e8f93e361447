package celery

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/spillway/spillway/exporter/internal/rabbitread"
	"github.com/spillway/spillway/internal/base/secret"
)

func schemeOf(brokerURL string) string {
	scheme, _, _ := strings.Cut(strings.TrimSpace(brokerURL), "://")
	return strings.ToLower(scheme)
}

// redisURL rewrites Celery's URL for a Redis as Spillway's.
func redisURL(cfg Config) (string, error) {
	if strings.TrimSpace(cfg.URL) == "" {
		return "", errors.New("url is empty, and so is CELERY_BROKER_URL: want Celery's broker_url, such as redis://host:6379/0 or amqp://user:password@host/vhost")
	}
	var brokers []*url.URL
	for _, raw := range rabbitread.SplitURLs(cfg.URL) {
		u, err := secret.ParseURL(raw)
		if err != nil {
			return "", fmt.Errorf("url: %w", err)
		}
		brokers = append(brokers, u)
	}

	u, options := brokers[0], brokers[0].Query()
	switch u.Scheme {
	case "sentinel":
		return sentinelURL(brokers, cfg)
	case "redis", "rediss":
		u.Host, u.Path = cmp.Or(u.Host, "localhost"), strings.TrimRight(u.Path, "/")
	case "redis+socket", "socket", "unix":
		u.Scheme = "unix"
		if options.Has("virtual_host") {
			options.Set("db", strings.Trim(options.Get("virtual_host"), "/"))
			options.Del("virtual_host")
			u.RawQuery = options.Encode()
		}
	default:
		return "", fmt.Errorf("url %s: want a Redis (redis://, rediss://, redis+socket://, sentinel://) or a RabbitMQ (amqp://, amqps://, pyamqp://); for SQS, use kind: sqs", secret.URL(u.String()))
	}
	switch {
	case len(brokers) > 1:
		return "", errors.New("url lists several Redis servers, and any of them may hold tasks: give each a source of its own")
	case cfg.MasterName != "" || cfg.SentinelPassword != "":
		return "", errors.New("master_name and sentinel_password are for a url that starts with sentinel://")
	}
	return u.String(), nil
}

// sentinelURL moves the credentials: in Celery's URL they are the master's, and in Spillway's the Sentinels'.
func sentinelURL(sentinels []*url.URL, cfg Config) (string, error) {
	if cfg.MasterName == "" {
		return "", errors.New("master_name is empty: with sentinel://, want the one in Celery's broker_transport_options")
	}
	addr := func(u *url.URL) string { return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "26379")) }
	first, options := sentinels[0], sentinels[0].Query()
	options.Set("master_name", cfg.MasterName)
	for _, other := range sentinels[1:] {
		options.Add("addr", addr(other))
	}
	if password, ok := first.User.Password(); ok {
		options.Set("username", first.User.Username())
		options.Set("password", password)
	}
	u := url.URL{Scheme: "redis", Host: addr(first), Path: "/" + cmp.Or(strings.Trim(first.Path, "/"), "0"), RawQuery: options.Encode()}
	if cfg.SentinelPassword != "" {
		u.User = url.UserPassword("", cfg.SentinelPassword)
	}
	return u.String(), nil
}
