// Package resque measures the queues of Resque, and the delayed jobs of resque-scheduler.
package resque

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/queueset"
	"github.com/spillway/spillway/exporter/internal/redisread"
	"github.com/spillway/spillway/exporter/internal/upcoming"
	"github.com/spillway/spillway/internal/base/glob"
	"github.com/spillway/spillway/internal/base/setting"
)

// Config says where Resque keeps its jobs.
type Config struct {
	// URL is that of Resque's Redis. It is required.
	URL string `yaml:"url"`
	// Namespace is Resque.redis.namespace. The default is "resque".
	Namespace string `yaml:"namespace"`
	// InsecureSkipVerify accepts any TLS certificate, such as Heroku's.
	InsecureSkipVerify bool `yaml:"insecure_skip_verify"`
	// PruneInterval is how long a live worker may go without a heartbeat. The default
	// is that of Resque.prune_interval, five minutes.
	PruneInterval time.Duration `yaml:"prune_interval"`
}

type source struct {
	*redisread.Conn
	namespace     string
	pruneInterval time.Duration
	registry      redisread.Registry
	oldest        redisread.Oldest
	ahead         upcoming.Background
}

// New returns a source that is also an io.Closer. It does not connect yet.
func New(cfg Config) (exporter.Source, error) {
	if cfg.PruneInterval < 0 {
		return nil, setting.Invalid("prune_interval", cfg.PruneInterval, "more than 0 seconds")
	}
	conn, err := redisread.Open(cfg.URL, cfg.InsecureSkipVerify)
	if err != nil {
		return nil, err
	}
	// In Ruby it is often a symbol, with a colon before it.
	namespace := cmp.Or(strings.Trim(strings.TrimSpace(cfg.Namespace), ":"), "resque")
	s := &source{Conn: conn, namespace: namespace, pruneInterval: cmp.Or(cfg.PruneInterval, 5*time.Minute)}
	s.registry = redisread.NewRegistry(conn, s.key("queues"), "")
	return s, nil
}

func (s *source) key(name string) string { return s.namespace + ":" + name }

func (s *source) Close() error {
	s.ahead.Stop()
	return s.Conn.Close()
}

// An index is what the first round trip learns.
type index struct {
	now                 time.Time
	queues              *queueset.Set
	registered, workers *redis.StringSliceCmd
	heartbeats          *redis.MapStringStringCmd
	processed, paused   *redis.StringCmd
	// scheduler counts the signs that resque-scheduler is in use.
	scheduler *redis.IntCmd
}

func (s *source) readIndex(ctx context.Context, watched *glob.Selector) (ix index, err error) {
	ix.now, err = s.FirstTrip(ctx, func(p redis.Pipeliner) {
		ix.registered = s.registry.Ask(ctx, p)
		ix.workers, ix.heartbeats = p.SMembers(ctx, s.key("workers")), p.HGetAll(ctx, s.key("workers:heartbeat"))
		ix.processed, ix.paused = p.Get(ctx, s.key("stat:processed")), p.Get(ctx, s.key("pause-all-workers"))
		// The scheduler's lock has the namespace twice.
		ix.scheduler = p.Exists(ctx, s.key(scheduleKey), s.key(s.key("resque_scheduler_master_lock")))
	})
	if err == nil {
		ix.queues, err = s.registry.Queues(ctx, ix.registered, watched)
	}
	return ix, err
}

func (s *source) Read(ctx context.Context) (exporter.Snapshot, error) { return s.ReadWatched(ctx, nil) }

// ReadWatched makes two round trips: for the index, and for each queue and worker. If
// delayed jobs are due it makes two more, to count them and to find their queues.
func (s *source) ReadWatched(ctx context.Context, watched *glob.Selector) (exporter.Snapshot, error) {
	ix, err := s.readIndex(ctx, watched)
	if err != nil {
		return exporter.Snapshot{}, err
	}
	var (
		lists   []list
		workers []worker
		due     *delayed
	)
	err = s.Trip(ctx, func(p redis.Pipeliner) {
		for _, name := range ix.queues.Names() {
			lists = append(lists, s.askList(ctx, p, name))
		}
		for _, id := range ix.workers.Val() {
			workers = append(workers, s.askWorker(ctx, p, id, ix.heartbeats.Val()[id]))
		}
		due = s.askDelayed(ctx, p, time.Time{}, ix.now)
	})
	if err == nil {
		err = s.checkLayout(ctx, ix, lists)
	}
	if err == nil {
		err = due.read(ctx)
	}
	if err != nil {
		return exporter.Snapshot{}, err
	}

	due.addOverdue(ix.queues, ix.now)
	crew := newCrew(workers, ix.queues, ix.now, s.pruneInterval)
	for _, l := range lists {
		l.measure(ix.queues.Get(l.name), ix, crew)
	}
	s.ahead.Refresh(ctx, s.lookAhead)
	return s.snapshot(ix, crew)
}

// checkLayout makes sure that the keys are Resque's.
func (s *source) checkLayout(ctx context.Context, ix index, lists []list) error {
	if slices.ContainsFunc(lists, list.isSidekiqs) {
		return fmt.Errorf("the namespace %q has Sidekiq's jobs, which take kind: sidekiq", s.namespace)
	}
	if len(ix.registered.Val())+len(ix.workers.Val()) > 0 || ix.scheduler.Val() > 0 || slices.ContainsFunc(lists, list.hasJobs) {
		return nil
	}
	return s.ConfirmEmpty(ctx, redisread.Layout{Kind: redisread.Resque, Prefix: s.namespace})
}

func (s *source) snapshot(ix index, crew crew) (snap exporter.Snapshot, err error) {
	snap.RunningKnown = ix.workers.Err() == nil
	if snap.WorkersKnown = snap.RunningKnown && crew.complete; snap.WorkersKnown {
		snap.Workers = crew.describe()
	}
	paused := strings.EqualFold(strings.TrimSpace(ix.paused.Val()), "true")
	if !paused {
		snap.Upcoming, snap.UpcomingErr = s.ahead.List(ix.queues)
	}
	if count, err := ix.processed.Int64(); !ix.queues.Partial() && (err == nil || redisread.Missing(err)) {
		snap.Processed, snap.ProcessedKnown = count, true
	}
	snap.Queues, err = ix.queues.Sorted()
	s.oldest.Limit(ix.now, snap.Queues)
	for i := range snap.Queues {
		q := &snap.Queues[i]
		q.Paused = paused
		// Resque keeps one count for all queues.
		if slices.Equal(ix.registered.Val(), []string{q.Name}) {
			q.Processed, q.ProcessedKnown = snap.Processed, snap.ProcessedKnown
		}
	}
	return snap, err
}
