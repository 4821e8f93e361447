// Package sidekiq measures the queues of Sidekiq 6, 7 and 8.
package sidekiq

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/queueset"
	"github.com/spillway/spillway/exporter/internal/redisread"
	"github.com/spillway/spillway/internal/base/glob"
)

// Config says where Sidekiq keeps its jobs.
type Config struct {
	// URL is that of Sidekiq's Redis. It is required.
	URL string `yaml:"url"`
	// Namespace is the one given to redis-namespace, if any.
	Namespace string `yaml:"namespace"`
	// InsecureSkipVerify accepts any TLS certificate, such as Heroku's.
	InsecureSkipVerify bool `yaml:"insecure_skip_verify"`
	// SkipRunningJobs leaves out the running jobs of each queue, for which Redis
	// goes through the payload of every one. Busy slots are still counted.
	SkipRunningJobs bool `yaml:"skip_running_jobs"`
}

type source struct {
	*redisread.Conn
	prefix      string // Empty, or the namespace and a colon.
	readRunning bool
	registry    redisread.Registry
	shorten     *redisread.Script
	reports     atomic.Pointer[reports] // Of the last read.
	lookout     lookout
}

// New returns a source that is also an io.Closer. It does not connect yet.
func New(cfg Config) (exporter.Source, error) {
	conn, err := redisread.Open(cfg.URL, cfg.InsecureSkipVerify)
	if err != nil {
		return nil, err
	}
	s := &source{Conn: conn, readRunning: !cfg.SkipRunningJobs, shorten: redisread.NewScript(shortenLua)}
	if namespace := strings.TrimSuffix(strings.TrimSpace(cfg.Namespace), ":"); namespace != "" {
		s.prefix = namespace + ":"
	}
	s.registry = redisread.NewRegistry(conn, s.prefix+"queues", "")
	s.reports.Store(&reports{})
	return s, nil
}

// An index is what the first round trip learns: the time, and what to ask next.
type index struct {
	now               time.Time
	queues            *queueset.Set
	processes, paused []string
	processesKnown    bool
	processed         int64
	processedKnown    bool
	used              bool // Sidekiq has written something here.
	fetch             payloads
	ahead             *lookAhead
}

func (s *source) Read(ctx context.Context) (exporter.Snapshot, error) { return s.ReadWatched(ctx, nil) }

// ReadWatched makes three round trips at most: for the index, for each queue and
// process, and for the running, overdue and upcoming jobs that those turn out to have.
func (s *source) ReadWatched(ctx context.Context, watched *glob.Selector) (exporter.Snapshot, error) {
	ix, err := s.readIndex(ctx, watched)
	if err != nil {
		return exporter.Snapshot{}, err
	}
	snap := exporter.Snapshot{WorkersKnown: ix.processesKnown, RunningKnown: ix.processesKnown && s.readRunning}
	queues, names := ix.queues, ix.queues.Names()
	lists := make([]list, len(names))
	processes := make([]process, len(ix.processes))
	var sets []*dueSet
	if ix.used {
		sets = []*dueSet{{key: s.prefix + "schedule", now: ix.now, fetch: ix.fetch}, {key: s.prefix + "retry", now: ix.now, fetch: ix.fetch}}
	}
	work := newRunning(*s.reports.Load())
	err = s.Trips(ctx, func(p redis.Pipeliner) {
		for i, name := range names {
			key := s.prefix + "queue:" + name
			lists[i] = list{p.LLen(ctx, key), ix.fetch.askOldest(ctx, p, key)}
		}
		for i, identity := range ix.processes {
			processes[i] = askProcess(ctx, p, s.prefix+identity)
		}
		for _, set := range sets {
			set.askHead(ctx, p)
		}
		ix.ahead.askSizes(ctx, p, ix.now, ix.fetch)
	}, func(p redis.Pipeliner) {
		for _, proc := range processes {
			if proc.dead(ix.now) {
				continue
			}
			worker, complete := proc.worker()
			snap.Workers, snap.WorkersKnown = append(snap.Workers, worker), snap.WorkersKnown && complete
			if s.readRunning && (worker.Busy > 0 || !complete) {
				work.ask(ctx, p, ix.fetch, proc.heartbeat())
			}
		}
		for _, set := range sets {
			set.askRest(ctx, p)
		}
		ix.ahead.askSamples(ctx, p)
	})
	if err == nil && !ix.used && !slices.ContainsFunc(lists, list.hasJobs) {
		err = s.ConfirmEmpty(ctx, redisread.Layout{Kind: redisread.Sidekiq, Prefix: strings.TrimSuffix(s.prefix, ":")})
	}
	if err != nil {
		return exporter.Snapshot{}, err
	}

	for i, name := range names {
		lists[i].measure(queues.Get(name), ix.now)
	}
	for _, set := range sets {
		set.addTo(queues)
	}
	s.reports.Store(new(work.addTo(queues, ix.now)))
	ix.ahead.finish()
	snap.Upcoming = s.lookout.List(queues)
	for _, name := range ix.paused {
		if q := queues.Find(name); q != nil { // Without Sidekiq Pro, the set may be the application's own.
			q.Paused = true
		}
	}
	// A queue that has only upcoming jobs was not known to be paused until now.
	snap.Upcoming = slices.DeleteFunc(snap.Upcoming, func(u exporter.Upcoming) bool { return queues.Get(u.Queue).Paused })
	if !snap.WorkersKnown { // No sum over the others would be true.
		snap.Workers = nil
	}
	if !queues.Partial() { // Or it would pass for the count of the queues that are listed.
		snap.Processed, snap.ProcessedKnown = ix.processed, ix.processedKnown
	}
	snap.Queues, err = queues.Sorted()
	return snap, err
}

func (s *source) readIndex(ctx context.Context, watched *glob.Selector) (index, error) {
	var (
		registered, processes, paused *redis.StringSliceCmd
		processed                     *redis.StringCmd
		scheduled, retry              *redis.IntCmd
		canShorten                    func() bool
		ahead                         *lookAhead
	)
	now, err := s.FirstTrip(ctx, func(p redis.Pipeliner) {
		registered = s.registry.Ask(ctx, p)
		processes = p.SMembers(ctx, s.prefix+"processes")
		paused = p.SMembers(ctx, s.prefix+"paused")
		processed = p.Get(ctx, s.prefix+"stat:processed")
		scheduled = p.ZCard(ctx, s.prefix+"schedule")
		retry = p.ZCard(ctx, s.prefix+"retry")
		ahead = s.lookout.askCounts(ctx, p, s.prefix+"schedule", s.prefix+"retry")
		canShorten = s.shorten.Load(ctx, p)
	})
	if err != nil {
		return index{}, err
	}
	ix := index{now: now, processes: processes.Val(), processesKnown: processes.Err() == nil, paused: paused.Val(), ahead: ahead}
	if ix.queues, err = s.registry.Queues(ctx, registered, watched); err != nil {
		return index{}, err
	}
	if canShorten() {
		ix.fetch.script = s.shorten
	}
	count, countErr := processed.Int64()
	ix.processed, ix.processedKnown = count, countErr == nil || redisread.Missing(countErr)
	ix.used = len(registered.Val())+len(ix.processes) > 0 || scheduled.Val()+retry.Val() > 0
	return ix, nil
}

// A list holds the ready jobs of one queue. The oldest is on the right.
type list struct {
	length *redis.IntCmd
	oldest *redis.StringCmd
}

func (l list) hasJobs() bool { return l.length.Val() > 0 }

func (l list) measure(q *exporter.Queue, now time.Time) {
	if redisread.Missing(l.oldest.Err()) {
		return // Empty, though perhaps only since its length was taken.
	}
	latency, known := redisread.Age(now, readySince(l.oldest.Val()))
	q.Jobs, q.Latency, q.LatencyUnknown = l.length.Val(), latency, !known
	if l.oldest.Err() == nil {
		q.Jobs = max(q.Jobs, 1) // The job may have come since.
	}
}
