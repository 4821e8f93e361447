package journal_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/service/journal"
	"github.com/spillway/spillway/internal/service/store"
	"github.com/spillway/spillway/scaler"
)

const day = 24 * time.Hour

// A world is one target, w, on a virtual clock, and the store that its replicas share.
type world struct {
	t     testing.TB
	now   time.Time
	store *watchedStore
	// is is what every replica observes.
	is journal.Observation
}

func newWorld(t testing.TB) *world {
	return &world{
		t: t, now: time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC), store: &watchedStore{Store: &store.MemoryJournal{}, pages: map[string][]byte{}},
		is: journal.Observation{Target: "w", Workers: new(1), Late: new(false)},
	}
}

// replica starts a Journal, which observes at once.
func (w *world) replica() *journal.Journal {
	j := journal.New(journal.Options{Store: w.store, Logger: slog.New(slog.DiscardHandler), Now: func() time.Time { return w.now }})
	w.observe(j)
	return j
}

func (w *world) observe(replicas ...*journal.Journal) {
	for _, j := range replicas {
		j.Record(w.now, []journal.Observation{w.is})
	}
}

// pass lets time go by. The replicas observe every 10 s, and flush every 30 s.
func (w *world) pass(d time.Duration, replicas ...*journal.Journal) {
	w.observe(replicas...)
	for end := w.now.Add(d); w.now.Before(end); {
		w.now = w.now.Add(10 * time.Second)
		w.observe(replicas...)
		for _, j := range replicas {
			if w.now.Unix()%30 == 0 {
				j.Flush(w.t.Context())
			}
		}
	}
}

// happen adds to the scaler's history, which keeps 20 events.
func (w *world) happen(kind string, to int, reason string) {
	w.is.History = slices.Clone(w.is.History[max(0, len(w.is.History)-19):])
	w.is.History = append(w.is.History, scaler.Event{At: w.now, Kind: kind, From: *w.is.Workers, To: to, Reason: reason})
	w.is.Workers = &to
}

func (w *world) query(since time.Duration) journal.Query {
	return journal.Query{
		Period:  journal.Period{From: w.now.Add(-since), To: w.now},
		Targets: []journal.Target{{Name: "w", Price: new(0.5)}}, Events: journal.MaxEvents, Points: true,
	}
}

func (w *world) ask(j *journal.Journal, q journal.Query) journal.TargetReport {
	w.t.Helper()
	r, err := j.Report(w.t.Context(), q)
	if err != nil {
		w.t.Fatal(err)
	}
	return r.Targets[0]
}

func (w *world) report(j *journal.Journal, since time.Duration) journal.TargetReport {
	w.t.Helper()
	return w.ask(j, w.query(since))
}

// story lists a report's events, oldest first.
func story(r journal.TargetReport) (text string) {
	for _, e := range r.Events {
		text = fmt.Sprintf("%s %s: %s\n", e.At.Format(time.TimeOnly), e.Kind, e.Reason) + text
	}
	return text
}

func expect[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n%v\nwant\n%v", what, got, want)
	}
}

// busy lets whole days pass under a load that never repeats, with a change every so often.
// The size of a journal does not depend on how often it is flushed, so that is seldom.
func (w *world) busy(j *journal.Journal, random *rand.Rand, days int, changeEvery time.Duration) {
	for end := w.now.Add(time.Duration(days) * day); w.now.Before(end); {
		w.now = w.now.Add(15 * time.Second)
		latency, arrivals := 20*random.ExpFloat64(), 100*random.Float64()
		w.is.MeasuredAt, w.is.Late, w.is.LatencyRatio = w.now, new(latency > 30), new(latency/30)
		w.is.Load = journal.Load{
			Queue: fmt.Sprint("queue_", random.IntN(5)), LatencySeconds: &latency, ThresholdSeconds: new(30.0), Jobs: new(math.Floor(latency * arrivals)),
			ArrivingJobsPerSecond: &arrivals, JobDurationSeconds: new(1 + random.Float64()), NeededWorkers: new(math.Ceil(arrivals / 4)),
		}
		if w.now.Unix()%int64(changeEvery.Seconds()) == 0 {
			w.happen([]string{"scale_up", "scale_down"}[random.IntN(2)], 1+random.IntN(25), "the load needs another count")
		}
		w.observe(j)
		if w.now.Unix()%3600 == 0 {
			j.Flush(w.t.Context())
		}
	}
}

// A watchedStore can fail, and keeps a copy of its one target's pages.
type watchedStore struct {
	journal.Store
	mu                    sync.Mutex
	readsFail, writesFail bool
	commits               int
	pages                 map[string][]byte
}

var errStore = errors.New("the store fails")

func (s *watchedStore) Load(ctx context.Context, target string, names ...string) ([][]byte, error) {
	if s.readsFail {
		return nil, errStore
	}
	return s.Store.Load(ctx, target, names...)
}

func (s *watchedStore) Commit(ctx context.Context, target string, c journal.Change) (bool, error) {
	if s.writesFail {
		return false, errStore
	}
	committed, err := s.Store.Commit(ctx, target, c)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.commits++
	s.pages[journal.Head] = nil
	for name := range c.Pages {
		s.pages[name] = nil
	}
	for name := range s.pages {
		found, _ := s.Store.Load(ctx, target, name)
		if s.pages[name] = found[0]; found[0] == nil {
			delete(s.pages, name)
		}
	}
	return committed, err
}

func (s *watchedStore) size() (bytes int) {
	for _, page := range s.pages {
		bytes += len(page)
	}
	return bytes
}
