// Package bullmq measures the queues of BullMQ 5 and 6 on Redis.
package bullmq

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/redisread"
)

// Config says where BullMQ keeps its jobs.
type Config struct {
	// URL is that of BullMQ's Redis. It is required.
	URL string `yaml:"url"`
	// Prefix is BullMQ's option of that name. The default is "bull".
	Prefix string `yaml:"prefix"`
	// Queues names the queues to read. The default is all that SCAN finds.
	Queues []string `yaml:"queues"`
	// InsecureSkipVerify accepts any TLS certificate, such as Heroku's.
	InsecureSkipVerify bool `yaml:"insecure_skip_verify"`
}

type names = map[string]struct{}

type source struct {
	*redisread.Conn
	prefix     string // With its colon.
	configured names
	discovery  *redisread.Scan[names]
}

// New returns a source that is also an io.Closer. It does not connect yet.
func New(cfg Config) (exporter.Source, error) {
	s := &source{prefix: cmp.Or(strings.TrimSuffix(strings.TrimSpace(cfg.Prefix), ":"), "bull") + ":", configured: names{}}
	for _, name := range cfg.Queues {
		if name = strings.TrimSpace(name); name == "" || strings.Contains(name, "*") {
			return nil, fmt.Errorf("queues has %q: want exact names, or leave queues out to read them all", name)
		}
		s.configured[name] = struct{}{}
	}
	if len(s.configured) > exporter.MaxQueues {
		return nil, fmt.Errorf("queues: %w", exporter.ErrTooManyQueues)
	}
	var err error
	if s.Conn, err = redisread.Open(cfg.URL, cfg.InsecureSkipVerify); err != nil {
		return nil, err
	}
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
	s.discovery = redisread.NewScan(s.Conn, redisread.ScanOptions[names]{
		Match: literal.Replace(s.prefix) + "*[ti][ad]", // This fits both "meta" and "id".
		Add:   s.addNames,
		Pages: 10,
		Now:   time.Now,
	})
	return s, nil
}

// addNames finds queues by their settings or by their counter of job ids, since
// a producer can be told not to write the settings.
func (s *source) addNames(_ context.Context, found names, keys []string) (names, error) {
	if found == nil {
		found = names{}
	}
	for _, key := range keys {
		for _, suffix := range []string{":meta", ":id"} {
			if name, ok := strings.CutSuffix(strings.TrimPrefix(key, s.prefix), suffix); ok && name != "" {
				found[name] = struct{}{}
			}
		}
	}
	if len(found) > exporter.MaxQueues {
		return nil, exporter.ErrTooManyQueues
	}
	return found, nil
}

// Read makes three round trips for any number of queues: for their sizes, for
// the ids of some jobs, and for those jobs. Priorities add up to priorityHops,
// and jobs that have come back to a queue add one.
func (s *source) Read(ctx context.Context) (exporter.Snapshot, error) {
	found := s.configured
	if len(found) == 0 {
		var err error
		if found, err = s.discovery.Result(ctx); err != nil {
			return exporter.Snapshot{}, err
		}
	}
	queues := make([]*queue, 0, len(found))
	for _, name := range slices.Sorted(maps.Keys(found)) {
		queues = append(queues, &queue{name: name, prefix: s.prefix + name + ":"})
	}

	var clock *redis.TimeCmd
	each := func(ask func(*queue, context.Context, redis.Pipeliner, time.Time)) func(redis.Pipeliner) {
		return func(p redis.Pipeliner) {
			for _, q := range queues {
				ask(q, ctx, p, clock.Val())
			}
		}
	}
	hop := func(p redis.Pipeliner) {
		for _, q := range queues {
			q.prioritized.hop(ctx, p)
		}
	}
	trips := []func(redis.Pipeliner){func(p redis.Pipeliner) {
		clock = p.Time(ctx)
		for _, q := range queues {
			q.askSizes(ctx, p)
		}
	}}
	for range priorityHops {
		trips = append(trips, hop)
	}
	trips = append(trips, each((*queue).askIDs), each((*queue).askJobs), each((*queue).askEvents))
	err := s.Trips(ctx, trips...)
	if err == nil && !slices.ContainsFunc(queues, (*queue).exists) {
		err = s.ConfirmEmpty(ctx, redisread.Layout{Kind: redisread.BullMQ, Prefix: strings.TrimSuffix(s.prefix, ":")})
	}
	if err != nil {
		return exporter.Snapshot{}, err
	}

	snap := exporter.Snapshot{RunningKnown: true}
	for _, q := range queues {
		snap.Queues = append(snap.Queues, q.measure(clock.Val()))
	}
	return snap, nil
}
