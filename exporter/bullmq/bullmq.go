// Package bullmq measures the queues of BullMQ 5 and 6 on Redis.
package bullmq

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/queueset"
	"github.com/spillway/spillway/exporter/internal/redisread"
	"github.com/spillway/spillway/exporter/internal/upcoming"
	"github.com/spillway/spillway/internal/base/glob"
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
	discovery  *redisread.QueueSearch
	siftEvents *redisread.Script
	seen       atomic.Pointer[map[string]sightings] // By queue, as of the last read.
	ahead      upcoming.Background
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
	s.discovery = &redisread.QueueSearch{
		Conn:  s.Conn,
		Match: literal.Replace(s.prefix) + "*[ti][ad]", // This fits both "meta" and "id".
		Name:  s.queueOf,
	}
	s.siftEvents = redisread.NewScript(eventsLua)
	s.seen.Store(&map[string]sightings{})
	return s, nil
}

// queueOf finds a queue by its settings or by its counter of job ids, since a
// producer can be told not to write the settings.
func (s *source) queueOf(key string) (name string, ok bool) {
	for _, suffix := range []string{":meta", ":id"} {
		if name, ok := strings.CutSuffix(strings.TrimPrefix(key, s.prefix), suffix); ok && name != "" {
			return name, true
		}
	}
	return "", false
}

func (s *source) Read(ctx context.Context) (exporter.Snapshot, error) { return s.ReadWatched(ctx, nil) }

// ReadWatched reads the queues that are configured or found, and those that a target names.
func (s *source) ReadWatched(ctx context.Context, watched *glob.Selector) (exporter.Snapshot, error) {
	found, err := s.findQueues(ctx, watched)
	if err != nil {
		return exporter.Snapshot{}, err
	}
	var queues []*queue
	earlier := *s.seen.Load()
	for _, name := range found.Names() {
		queues = append(queues, &queue{name: name, prefix: s.prefix + name + ":", earlier: earlier[name]})
	}
	now, err := s.ask(ctx, queues)
	if err == nil && !slices.ContainsFunc(queues, (*queue).exists) && !found.Partial() {
		err = s.ConfirmEmpty(ctx, redisread.Layout{Kind: redisread.BullMQ, Prefix: strings.TrimSuffix(s.prefix, ":")})
	}
	if err != nil {
		return exporter.Snapshot{}, err
	}

	seen := make(map[string]sightings, len(queues))
	for _, q := range queues {
		seen[q.name] = q.measure(found.Get(q.name), now)
	}
	s.seen.Store(&seen)
	s.ahead.Refresh(ctx, func(ctx context.Context) (upcoming.Result, error) { return s.LookAhead(ctx, schedules(queues)) })
	snap := exporter.Snapshot{RunningKnown: true}
	snap.Upcoming, snap.UpcomingErr = s.ahead.List(found)
	snap.Queues, err = found.Sorted()
	return snap, err
}

// schedules returns the delayed jobs of each queue, which include its retries.
func schedules(queues []*queue) []redisread.Schedule {
	sets := make([]redisread.Schedule, len(queues))
	for i, q := range queues {
		sets[i] = redisread.Schedule{Key: q.prefix + "delayed", PerSecond: 1000 * delayScale, Queue: q.name}
	}
	return sets
}

func (s *source) findQueues(ctx context.Context, watched *glob.Selector) (*queueset.Set, error) {
	found := queueset.New(watched)
	for name := range s.configured {
		found.Get(name)
	}
	if len(s.configured) == 0 {
		if err := s.discovery.AddTo(ctx, found, watched); err != nil {
			return nil, err
		}
	}
	found.AddNamed()
	return found, found.Err()
}

// ask makes three round trips for any number of queues: for their sizes, for the
// ids of some jobs, and for those jobs. Priorities add up to priorityHops, and
// stalled jobs or the need for events add one.
func (s *source) ask(ctx context.Context, queues []*queue) (time.Time, error) {
	var canSift func() bool
	now, err := s.FirstTrip(ctx, func(p redis.Pipeliner) {
		for _, q := range queues {
			q.askSizes(ctx, p)
		}
		canSift = s.siftEvents.Load(ctx, p)
	})
	if err != nil {
		return now, err
	}
	var script *redisread.Script
	if canSift() {
		script = s.siftEvents
	}

	each := func(ask func(*queue, context.Context, redis.Pipeliner, time.Time)) func(redis.Pipeliner) {
		return func(p redis.Pipeliner) {
			for _, q := range queues {
				ask(q, ctx, p, now)
			}
		}
	}
	hop := func(p redis.Pipeliner) {
		for _, q := range queues {
			q.prioritized.hop(ctx, p)
		}
	}
	followUp := func(p redis.Pipeliner) {
		var unsure []*queue
		for _, q := range queues {
			q.active.askOldestRunning(ctx, p)
			q.dropGoneJobs(now)
			if q.needsEvents(now) {
				unsure = append(unsure, q)
			}
		}
		for _, q := range unsure {
			q.events = askEvents(ctx, p, script, q.prefix+"events", len(unsure))
		}
	}
	trips := slices.Repeat([]func(redis.Pipeliner){hop}, priorityHops)
	return now, s.Trips(ctx, append(trips, each((*queue).askIDs), each((*queue).askJobs), followUp)...)
}
