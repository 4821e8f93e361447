// Package promquery measures any queue that a Prometheus knows, with the user's own PromQL.
package promquery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/queueset"
	"github.com/spillway/spillway/internal/base/glob"
)

// Config is the settings of a source of kind prometheus. Each query gives one series for each queue.
type Config struct {
	// URL is the server's. A user and a password in it are sent as basic authentication.
	URL string `yaml:"url"`
	// Token is sent as a bearer token.
	Token string `yaml:"token"`
	// CAFile holds the certificate authorities to trust.
	CAFile string `yaml:"ca_file"`
	// CertFile and KeyFile hold a client certificate and its key.
	CertFile string `yaml:"cert_file"`
	KeyFile  string `yaml:"key_file"`
	// InsecureSkipVerify accepts any TLS certificate.
	InsecureSkipVerify bool `yaml:"insecure_skip_verify"`

	// Jobs is PromQL for the jobs that are ready to run. It is required.
	Jobs string `yaml:"jobs"`
	// Latency is PromQL for the seconds that the oldest has waited. Without it, that is estimated.
	Latency string `yaml:"latency"`
	// BusySlots is PromQL for the jobs that are running.
	BusySlots string `yaml:"busy_slots"`
	// Processed is PromQL for a counter of the jobs that have finished.
	Processed string `yaml:"processed"`
	// Throughput is PromQL for the jobs that finish in a second, if there is no counter.
	Throughput string `yaml:"throughput"`

	// QueueLabel is the label that names a queue. The default is "queue".
	QueueLabel string `yaml:"queue_label"`
	// MaxAge is the oldest that a sample may be. The default is 90 seconds.
	MaxAge time.Duration `yaml:"max_age"`
}

// vanishedFor is how long a queue whose series has gone is unknown, before it counts as removed.
const vanishedFor = time.Hour

type source struct {
	*server
	// A query that is not set is nil.
	jobs, latency, busy, processed, throughput *query

	mu   sync.Mutex
	seen map[string]sighting
}

// A sighting is the last read that had a queue.
type sighting struct {
	at time.Time
	// finished adds its throughput up.
	finished float64
	counter  counter
}

// New returns a Source, which is also an io.Closer. It does not connect.
func New(cfg Config) (exporter.Source, error) {
	s := &source{seen: map[string]sighting{}}
	var errs [6]error
	s.server, errs[0] = newServer(cfg)
	s.jobs, errs[1] = newQuery("jobs", cfg.Jobs)
	s.latency, errs[2] = newQuery("latency", cfg.Latency)
	s.busy, errs[3] = newQuery("busy_slots", cfg.BusySlots)
	s.processed, errs[4] = newQuery("processed", cfg.Processed)
	s.throughput, errs[5] = newQuery("throughput", cfg.Throughput)
	switch err := cmp.Or(errs[:]...); {
	case err != nil:
		return nil, err
	case s.jobs == nil:
		return nil, errors.New("jobs is required: want PromQL for the waiting jobs, such as sum by (queue) (myapp_jobs)")
	case s.processed != nil && s.throughput != nil:
		return nil, errors.New("throughput is not allowed beside processed: want one of the two")
	}
	return s, nil
}

func (s *source) Read(ctx context.Context) (exporter.Snapshot, error) { return s.ReadWatched(ctx, nil) }

// ReadWatched also fails if a queue that a target names has no series.
func (s *source) ReadWatched(ctx context.Context, watched *glob.Selector) (exporter.Snapshot, error) {
	r, err := s.ask(ctx)
	if err != nil {
		return exporter.Snapshot{}, err
	}
	set := queueset.New(watched)
	set.AddNamed()
	for _, name := range slices.Concat(slices.Collect(maps.Keys(r.jobs)), slices.Collect(maps.Keys(r.latency))) {
		set.Get(name)
	}
	for _, name := range set.Names() {
		q := set.Find(name)
		if err := s.measure(q, r); err != nil && (watched == nil || len(watched.Watchers(name)) > 0) {
			return exporter.Snapshot{}, err
		} else if err != nil {
			q.LatencyUnknown = true // It must not keep the watched queues from being scaled.
		}
	}
	s.remember(set, r, time.Now())
	queues, err := set.Sorted()
	return exporter.Snapshot{Queues: queues, RunningKnown: s.busy != nil}, err
}

// results has the values of each query, by queue.
type results struct {
	jobs, latency, busy, processed, throughput values
	// counters is the number of series behind processed.
	counters float64
}

func (s *source) ask(ctx context.Context) (r results, err error) {
	if r.jobs, err = s.evaluate(ctx, s.jobs); err != nil {
		return r, err
	}
	if r.latency, err = s.evaluate(ctx, s.latency); err != nil {
		return r, err
	}
	if r.busy, err = s.evaluate(ctx, s.busy); errors.Is(err, errEmpty) {
		return r, fmt.Errorf("%w%s", err, busyAdvice)
	} else if err != nil {
		return r, err
	}
	if r.processed, err = s.evaluateOptional(ctx, s.processed); err != nil {
		return r, err
	}
	if len(r.processed) > 0 {
		counters, err := s.valuesOf(ctx, s.processed.series)
		if err != nil {
			return r, fmt.Errorf("processed: count its series: %w", err)
		}
		r.counters = counters[unnamedQueue]
	}
	r.throughput, err = s.evaluateOptional(ctx, s.throughput)
	return r, err
}

// evaluateOptional is for a measure without which a pool can be sized. A counter often
// has no series until the first job, and that of a worker that has gone may linger.
func (s *source) evaluateOptional(ctx context.Context, q *query) (values, error) {
	byQueue, err := s.evaluate(ctx, q)
	if errors.Is(err, errEmpty) || errors.Is(err, errStale) {
		return nil, nil
	}
	return byQueue, err
}

// busyAdvice is for a pool at zero, which could otherwise never be woken.
const busyAdvice = "; if only workers report it, add `or 0 * (JOBS)` to the query, where JOBS is that of jobs"

func (s *source) measure(q *exporter.Queue, r results) (err error) {
	if q.Jobs, err = r.jobs.count(q.Name); err != nil {
		return fmt.Errorf("jobs: %w", err)
	}
	if s.busy != nil {
		if q.RunningJobs, err = r.busy.count(q.Name); err != nil {
			return fmt.Errorf("busy_slots: %w%s", err, busyAdvice)
		}
	}
	if seconds, known := r.latency.of(q.Name); known && seconds < longestLatency {
		q.Latency = time.Duration(seconds * float64(time.Second))
	} else {
		q.LatencyUnknown, q.EstimateLatency = s.latency != nil, s.latency == nil
	}
	return nil
}

// longestLatency is ten years. A query that takes a missing time for 0 gives more.
const longestLatency = 10 * 365 * 24 * 3600

// remember counts the processed jobs, and adds the queues whose series have gone.
// Their exporter may be down, and to leave them out would call them empty.
func (s *source) remember(set *queueset.Set, r results, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range set.Names() {
		last, seen := s.seen[name]
		q := set.Find(name)
		if value, known := r.processed.of(name); known {
			last.counter = last.counter.step(value, r.counters)
			q.Processed, q.ProcessedKnown = int64(last.counter.total), true
		}
		if rate, known := r.throughput.of(name); known {
			if seen {
				last.finished += rate * max(now.Sub(last.at).Seconds(), 0)
			}
			q.Processed, q.ProcessedKnown = int64(math.Round(last.finished)), true
		}
		s.seen[name] = sighting{now, last.finished, last.counter}
	}
	for name, last := range s.seen {
		switch {
		case set.Find(name) != nil:
		case now.Sub(last.at) > vanishedFor || len(s.seen) > exporter.MaxQueues:
			delete(s.seen, name)
		default:
			set.Get(name).LatencyUnknown = true
		}
	}
}
