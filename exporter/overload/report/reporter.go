// Package report carries limiters' metrics through Redis, for platforms such
// as Heroku where a scrape cannot reach each replica. Every replica runs a
// Reporter, and Spillway's source of kind "overload" publishes what they wrote.
package report

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter/overload"
	"github.com/spillway/spillway/internal/base/redisconn"
)

const (
	// reportsKey is a hash of each replica's metrics, in the text format.
	reportsKey = "spillway:overload:reports"
	// seenKey is a sorted set of the replicas, by the time of their last report.
	// That time is Redis's own, so the replicas' clocks do not matter.
	seenKey = "spillway:overload:seen"

	interval     = time.Second
	writeTimeout = 3 * time.Second
	// lifetime is how long a replica counts as alive after its last report.
	lifetime = 10 * time.Second
)

// writeScript stores one report and removes dead replicas. Once no replica is
// left, the keys expire.
const writeScript = `
local now, lifetime = tonumber(redis.call('TIME')[1]), tonumber(ARGV[3])
for _, dead in ipairs(redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', now - lifetime, 'LIMIT', 0, 100)) do
  redis.call('HDEL', KEYS[1], dead)
  redis.call('ZREM', KEYS[2], dead)
end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
redis.call('ZADD', KEYS[2], now, ARGV[1])
redis.call('EXPIRE', KEYS[1], lifetime)
return redis.call('EXPIRE', KEYS[2], lifetime)`

// ReporterConfig holds the settings of a Reporter.
type ReporterConfig struct {
	// URL and InsecureSkipVerify are as in Config.
	URL                string
	InsecureSkipVerify bool
	// Replica is this process's "replica" label, which no other may share. The
	// default is $DYNO or the host name, with a random suffix.
	Replica string
	// Logger is told when reports begin to fail, and when they work again. The
	// default is slog.Default().
	Logger *slog.Logger
}

// A Reporter writes the metrics of one process's limiters to Redis.
type Reporter struct {
	client   *redis.Client
	replica  string
	logger   *slog.Logger
	limiters *prometheus.Registry
}

// NewReporter checks the settings. It does not connect: Run does.
func NewReporter(c ReporterConfig, limiters ...*overload.Limiter) (*Reporter, error) {
	if len(limiters) == 0 {
		return nil, errors.New("a reporter needs at least one limiter")
	}
	if !utf8.ValidString(c.Replica) {
		return nil, fmt.Errorf("the replica's name is %q: want UTF-8 text", c.Replica)
	}
	r := &Reporter{replica: c.Replica, logger: cmp.Or(c.Logger, slog.Default()), limiters: prometheus.NewRegistry()}
	for _, l := range limiters {
		if err := r.limiters.Register(l); err != nil {
			return nil, fmt.Errorf("each limiter needs a name of its own: %w", err)
		}
	}
	if r.replica == "" {
		// The suffix tells apart processes on one host, and the two dynos that share a name during a deploy.
		host, _ := os.Hostname()
		r.replica = cmp.Or(os.Getenv("DYNO"), host) + "-" + strings.ToLower(rand.Text()[:5])
	}
	var err error
	if r.client, err = redisconn.Open(c.URL, c.InsecureSkipVerify); err != nil {
		return nil, err
	}
	return r, nil
}

// Run reports every second until ctx ends, then withdraws the report and
// closes its connection. Call it once, in a goroutine. It outlasts any failure
// of Redis, and no request ever waits for it.
func (r *Reporter) Run(ctx context.Context) {
	defer r.withdraw(ctx)
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for failing := false; ctx.Err() == nil; {
		// A write that was cut short could still land after the withdrawal.
		err := r.write(context.WithoutCancel(ctx))
		switch {
		case err != nil && !failing:
			r.logger.Warn("Cannot report to Redis", "replica", r.replica, "err", redisconn.Explain(err))
		case err == nil && failing:
			r.logger.Info("Reporting to Redis again", "replica", r.replica)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

func (r *Reporter) write(ctx context.Context) error {
	families, err := r.limiters.Gather()
	if err != nil {
		return err
	}
	var text strings.Builder
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(&text, family); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return r.client.Eval(ctx, writeScript, []string{reportsKey, seenKey}, r.replica, text.String(), int(lifetime.Seconds())).Err()
}

// withdraw ignores failure, since the report then expires.
func (r *Reporter) withdraw(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	_, _ = r.client.TxPipelined(ctx, func(p redis.Pipeliner) error {
		p.HDel(ctx, reportsKey, r.replica)
		p.ZRem(ctx, seenKey, r.replica)
		return nil
	})
	_ = r.client.Close()
}
