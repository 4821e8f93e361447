// Package sidekiq measures the queues of Sidekiq 6, 7 and 8.
package sidekiq

import (
	"context"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/redisread"
)

// Config says where Sidekiq keeps its jobs.
type Config struct {
	// URL is that of Sidekiq's Redis. It is required.
	URL string `yaml:"url"`
	// Namespace is the one given to redis-namespace, if any.
	Namespace string `yaml:"namespace"`
	// InsecureSkipVerify accepts any TLS certificate, such as Heroku's.
	InsecureSkipVerify bool `yaml:"insecure_skip_verify"`
	// SkipRunningJobs leaves out the running jobs of each queue, whose read
	// fetches the payload of every one. Busy slots are still counted.
	SkipRunningJobs bool `yaml:"skip_running_jobs"`
}

type source struct {
	*redisread.Conn
	prefix      string // Empty, or the namespace and a colon.
	readRunning bool
}

// New returns a source that is also an io.Closer. It does not connect yet.
func New(cfg Config) (exporter.Source, error) {
	conn, err := redisread.Open(cfg.URL, cfg.InsecureSkipVerify)
	if err != nil {
		return nil, err
	}
	s := &source{Conn: conn, readRunning: !cfg.SkipRunningJobs}
	if namespace := strings.TrimSuffix(strings.TrimSpace(cfg.Namespace), ":"); namespace != "" {
		s.prefix = namespace + ":"
	}
	return s, nil
}

// An index is what the first round trip learns: the time, and what to ask next.
type index struct {
	now                       time.Time
	queues, processes, paused []string
	processesKnown            bool
	processed                 int64
	processedKnown            bool
	used                      bool // Sidekiq has written something here.
}

// Read makes three round trips at most: for the index, for each queue and
// process, and for the running and overdue jobs that those turn out to have.
func (s *source) Read(ctx context.Context) (exporter.Snapshot, error) {
	ix, err := s.readIndex(ctx)
	if err != nil {
		return exporter.Snapshot{}, err
	}
	snap := exporter.Snapshot{
		WorkersKnown: ix.processesKnown, RunningKnown: ix.processesKnown && s.readRunning,
		Processed: ix.processed, ProcessedKnown: ix.processedKnown,
	}
	if !ix.used {
		own := redisread.Layout{Kind: redisread.Sidekiq, Prefix: strings.TrimSuffix(s.prefix, ":")}
		if err := s.ConfirmEmpty(ctx, own); err != nil {
			return exporter.Snapshot{}, err
		}
		return snap, nil
	}

	lists := make([]list, len(ix.queues))
	processes := make([]process, len(ix.processes))
	sets := []*dueSet{{key: s.prefix + "schedule", now: ix.now}, {key: s.prefix + "retry", now: ix.now}}
	var work []*redis.StringSliceCmd
	err = s.Trips(ctx, func(p redis.Pipeliner) {
		for i, name := range ix.queues {
			lists[i] = askList(ctx, p, s.prefix+"queue:"+name)
		}
		for i, identity := range ix.processes {
			processes[i] = askProcess(ctx, p, s.prefix+identity)
		}
		for _, set := range sets {
			set.askHead(ctx, p)
		}
	}, func(p redis.Pipeliner) {
		for _, proc := range processes {
			worker, alive := proc.worker(ix.now)
			if alive {
				snap.Workers = append(snap.Workers, worker)
			}
			if alive && worker.Busy > 0 && s.readRunning {
				work = append(work, proc.askWork(ctx, p)...)
			}
		}
		for _, set := range sets {
			set.askRest(ctx, p)
		}
	})
	if err != nil {
		return exporter.Snapshot{}, err
	}

	queues := make(redisread.Queues, len(ix.queues))
	for i, name := range ix.queues {
		lists[i].measure(queues.Get(name), ix.now)
	}
	for _, set := range sets {
		set.addTo(queues)
	}
	for _, entries := range work {
		addRunning(queues, entries.Val(), ix.now)
	}
	for _, name := range ix.paused {
		if q := queues[name]; q != nil { // Without Sidekiq Pro, the set may be the application's own.
			q.Paused = true
		}
	}
	snap.Queues, err = queues.Sorted()
	return snap, err
}

func (s *source) readIndex(ctx context.Context) (index, error) {
	var (
		now               *redis.TimeCmd
		registry          redisread.Registry
		processes, paused *redis.StringSliceCmd
		processed         *redis.StringCmd
		scheduled, retry  *redis.IntCmd
	)
	err := s.Trip(ctx, func(p redis.Pipeliner) {
		now = p.Time(ctx)
		registry = redisread.AskRegistry(ctx, p, s.prefix+"queues")
		processes = p.SMembers(ctx, s.prefix+"processes")
		paused = p.SMembers(ctx, s.prefix+"paused")
		processed = p.Get(ctx, s.prefix+"stat:processed")
		scheduled = p.ZCard(ctx, s.prefix+"schedule")
		retry = p.ZCard(ctx, s.prefix+"retry")
	})
	if err != nil {
		return index{}, err
	}
	ix := index{now: now.Val(), processes: processes.Val(), processesKnown: processes.Err() == nil, paused: paused.Val()}
	if ix.queues, err = registry.Members(); err != nil {
		return index{}, err
	}
	count, countErr := processed.Int64()
	ix.processed, ix.processedKnown = count, countErr == nil || redisread.Missing(countErr)
	ix.used = len(ix.queues)+len(ix.processes) > 0 || scheduled.Val()+retry.Val() > 0
	return ix, nil
}

// A list holds the ready jobs of one queue. The oldest is on the right.
type list struct {
	length *redis.IntCmd
	oldest *redis.StringCmd
}

func askList(ctx context.Context, p redis.Pipeliner, key string) list {
	return list{p.LLen(ctx, key), p.LIndex(ctx, key, -1)}
}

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
