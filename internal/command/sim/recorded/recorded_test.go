package recorded_test

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/command/sim"
	"github.com/spillway/spillway/internal/command/sim/load"
	"github.com/spillway/spillway/internal/command/sim/recorded"
	"github.com/spillway/spillway/internal/command/sim/world"
	"github.com/spillway/spillway/internal/service/journal"
	"github.com/spillway/spillway/internal/service/loop"
	"github.com/spillway/spillway/internal/service/store"
	"github.com/spillway/spillway/scaler"
)

const second, minute = time.Second, time.Minute

func start() time.Time { return time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC) }

// A phase is so many jobs a second, up to a time.
type phase struct {
	until time.Duration
	rate  float64
}

func spans(takes time.Duration, phases ...phase) (all []load.Span) {
	var from time.Duration
	for _, p := range phases {
		all, from = append(all, load.Span{End: p.until, Jobs: int64(p.rate * (p.until - from).Seconds()), Takes: takes}), p.until
	}
	return all
}

// A recording is a constant pool that serves a load, and a loop that reads it.
type recording struct {
	load    load.Load
	workers int
	poll    time.Duration
	// distort makes Sidekiq's snapshot that of another job system, or fails the read.
	distort func(now time.Duration, s *exporter.Snapshot) error

	pool *world.Pool
}

func (r *recording) Read(ctx context.Context) (exporter.Snapshot, error) {
	s, err := r.pool.Read(ctx)
	if r.distort != nil {
		err = r.distort(r.pool.Now(), &s)
	}
	return s, err
}

func (r *recording) traffic(t *testing.T) journal.Traffic {
	t.Helper()
	cfg := world.Config{Name: "w", Seed: 3, Concurrency: 5, Heartbeat: 10 * second, JobSpread: 0.5}
	for _, name := range r.load.Queues() {
		cfg.Queues = append(cfg.Queues, world.Queue{Name: name, InLoad: name})
	}
	r.pool = world.New(r.load, cfg)
	for i := range r.workers { // Their heartbeats are not in step.
		r.pool.Advance(time.Duration(i) * 10 * second / time.Duration(r.workers))
		r.pool.Resize(i + 1)
	}
	now, quiet := func() time.Time { return start().Add(r.pool.Now()) }, slog.New(slog.DiscardHandler)
	j := journal.New(journal.Options{Store: &store.MemoryJournal{}, Logger: quiet, Now: now})
	l := loop.New(loop.Options{Measures: true, Traffic: j.RecordTraffic, Logger: quiet, Now: now})
	defer l.Close()
	err := l.Configure(loop.Config{
		PollInterval: r.poll, Sources: map[string]loop.Source{"jobs": {Reader: r}},
		Targets: []loop.Target{{Source: "jobs", DryRun: true, Target: scaler.Target{Name: "w", Policy: scaler.DefaultPolicy("step")}}},
	})
	for at := 10 * second; err == nil && at <= r.load.Length(); at += r.poll {
		r.pool.Advance(at)
		if _, _, err = l.Tick(t.Context(), minute); at%minute < r.poll {
			j.Flush(t.Context())
		}
	}
	traffic, readErr := j.Traffic(t.Context(), journal.Period{From: start(), To: now()}, []string{"jobs"})
	if err = errors.Join(err, readErr, j.Err()); err != nil {
		t.Fatal(err)
	}
	return traffic
}

func (r *recording) replay(t *testing.T) (load.Load, string) {
	t.Helper()
	l, notes, err := recorded.Load(r.traffic(t), 1)
	if err != nil {
		t.Fatal(err)
	}
	return l, strings.Join(notes, "\n")
}

// between returns the jobs that arrive in a queue between two times of day, and their work in seconds.
func between(l load.Load, queue string, from, to time.Duration) (jobs, work float64) {
	for a := l.Only(queue).Arrivals(3); a.At != load.Never; a.Next() {
		if at := l.Start.Sub(start()) + a.At; at >= from && at < to {
			jobs, work = jobs+1, work+a.Takes.Seconds()
		}
	}
	return jobs, work
}

func near(t *testing.T, what string, got, want, share float64) {
	t.Helper()
	t.Logf("%s: %.0f for %.0f", what, got, want)
	if !(math.Abs(got-want) <= share*want) {
		t.Errorf("%s: got %.1f, want %.1f to within %.0f%%", what, got, want, 100*share)
	}
}

// asSQL has no counter and no list of workers.
func asSQL(_ time.Duration, s *exporter.Snapshot) error {
	s.Workers, s.WorkersKnown, s.ProcessedKnown = nil, false, false
	return nil
}

func TestBurstsAreKeptWhateverThePoolsSize(t *testing.T) {
	t.Parallel()
	// A burst of a minute, and later a batch of 3,000 jobs.
	truth := load.Join("", start(), map[string][]load.Span{
		"default": spans(500*time.Millisecond, phase{10 * minute, 20}, phase{11 * minute, 100}, phase{20 * minute, 20}, phase{20*minute + second, 3000}, phase{30 * minute, 20}),
	})
	for name, r := range map[string]*recording{
		"a pool that is never behind": {workers: 40, poll: 2 * second},
		"a pool that is far behind":   {workers: 4, poll: 2 * second},
		"reads every 15 s":            {workers: 4, poll: 15 * second},
		"no counter":                  {workers: 4, poll: 2 * second, distort: asSQL},
	} {
		t.Run(name, func(t *testing.T) {
			r.load = truth
			l, notes := r.replay(t)
			if strings.Contains(notes, "rough estimate") != (r.distort != nil) {
				t.Errorf("the notes are:\n%s", notes)
			}
			jobsWithin := 0.08
			if r.distort != nil { // The job time is known only from the backlog.
				jobsWithin = 0.2
			}
			for what, during := range map[string][2]time.Duration{
				"all": {minute, 30 * minute}, "the burst": {10 * minute, 11*minute + 15*second}, "after the burst": {12 * minute, 19 * minute},
				"the batch": {20*minute - 15*second, 20*minute + 25*second}, "after the batch": {21 * minute, 29 * minute},
			} {
				jobs, work := between(l, "default", during[0], during[1])
				wantJobs, wantWork := between(truth, "default", during[0], during[1])
				near(t, "jobs of "+what, jobs, wantJobs, jobsWithin)
				near(t, "work of "+what, work, wantWork, 0.2)
			}
			for at := minute; at < 9*minute; at += 30 * second {
				if jobs, _ := between(l, "default", at, at+30*second); jobs > 1.3*600 {
					t.Errorf("a steady load has a burst of %.0f jobs in the 30 s from %s", jobs, at)
				}
			}
		})
	}
}

func TestEachQueueKeepsItsWork(t *testing.T) {
	t.Parallel()
	truth := load.Join("", start(), map[string][]load.Span{
		"quick":   spans(200*time.Millisecond, phase{30 * minute, 30}, phase{time.Hour, 10}),
		"default": spans(second, phase{40 * minute, 5}, phase{45 * minute, 25}, phase{time.Hour, 5}),
		"reports": spans(2*minute, phase{20 * minute, 0}, phase{20*minute + second, 15}, phase{30 * minute, 0}, phase{50 * minute, 0.03}, phase{time.Hour, 0}),
	})
	l, notes := (&recording{load: truth, workers: 12, poll: 2 * second}).replay(t)
	for _, queue := range truth.Queues() {
		_, work := between(l, queue, 0, time.Hour)
		_, want := between(truth, queue, 0, time.Hour)
		near(t, "work of "+queue, work, want, 0.15)
	}
	near(t, "all jobs", float64(l.Jobs()), float64(truth.Jobs()), 0.02)
	near(t, "seconds of a report", l.Only("reports").MeanDuration(0).Seconds(), 120, 0.35)
	jobs, _ := between(l, "reports", 20*minute, 20*minute+30*second)
	near(t, "reports that came at once", jobs, 15, 0.2)
	_, work := between(l, "default", 40*minute, 45*minute)
	near(t, "work of the busy minutes", work, 25*300, 0.15)
	if !strings.Contains(notes, `counts the jobs of "default", "quick" together`) || !strings.Contains(notes, `job time of "reports" is a rough estimate`) {
		t.Errorf("the notes are:\n%s", notes)
	}
}

func TestJobTimeMayChangeInADay(t *testing.T) {
	t.Parallel()
	day := append(spans(second/2, phase{20 * minute, 20}), load.Span{End: 40 * minute, Jobs: 20 * 1200, Takes: 2 * second})
	l, _ := (&recording{load: load.Join("", start(), map[string][]load.Span{"default": day}), workers: 12, poll: 2 * second}).replay(t)
	_, quick := between(l, "default", 5*minute, 15*minute)
	_, slow := between(l, "default", 25*minute, 35*minute)
	near(t, "work of the quick jobs", quick, 6000, 0.12)
	near(t, "work of the slow jobs", slow, 24_000, 0.12)
}

func TestAGapIsCutOutAndSaid(t *testing.T) {
	t.Parallel()
	l, notes := (&recording{
		load: load.Join("", start(), map[string][]load.Span{"default": spans(second, phase{30 * minute, 10})}), workers: 3, poll: 2 * second,
		distort: func(now time.Duration, _ *exporter.Snapshot) error {
			if now > 10*minute && now < 20*minute || now == 25*minute { // One read that fails is no gap.
				return errors.New("down")
			}
			return nil
		},
	}).replay(t)
	if l.Length().Round(minute) != 20*minute || !strings.Contains(notes, "has a gap of 10 min from 2026-03-02 09:10:00 UTC") {
		t.Errorf("the load lasts %s, and the notes are:\n%s", l.Length(), notes)
	}
	// Neither is the gap idle, nor do its jobs come at once afterwards.
	for at := minute; at < 19*minute; at += minute {
		jobs, _ := between(l, "default", at, at+minute)
		near(t, "jobs of the minute from "+at.String(), jobs, 600, 0.2)
	}
}

func steps(from, to int64, queues ...journal.QueueStep) (all []journal.Step) {
	for at := from; at < to; at += 10 {
		all = append(all, journal.Step{From: 1000 * at, To: 1000 * (at + 10), Reads: 5, Queues: queues})
	}
	return all
}

func TestSeveralSourcesAreReplayedWhereAllWereRead(t *testing.T) {
	q := journal.QueueStep{Name: "default", Running: 200, Finished: 40, Counted: true}
	traffic := journal.Traffic{From: time.Unix(0, 0), To: time.Unix(1000, 0), Sources: []journal.SourceTraffic{
		{Name: "a", Steps: steps(0, 300, q)},
		{Name: "b", Steps: slices.Concat(steps(5, 105, q), steps(205, 405, q))},
	}}
	l, notes, err := recorded.Load(traffic, 2)
	if err != nil || !slices.Equal(l.Queues(), []string{"a/default", "b/default"}) || l.Length() != 195*second || l.Jobs() != 2*2*4*195 || l.MeanDuration(0) != second/2 {
		t.Errorf("%v: %v has %d jobs of %s in %s", err, l.Queues(), l.Jobs(), l.MeanDuration(0), l.Length())
	}
	if len(notes) != 2 || !strings.Contains(notes[0], "only the load from 1970-01-01 00:00:05 UTC to 1970-01-01 00:05:00 UTC") {
		t.Errorf("the notes are %q", notes)
	}
}

func TestADeletedBacklogTakesNoLaterJobsWithIt(t *testing.T) {
	q := journal.QueueStep{Name: "default", Running: 200, Finished: 40, Counted: true}
	deleted := q
	deleted.Growth = -100_000
	l, _, err := recorded.Load(journal.Traffic{Sources: []journal.SourceTraffic{{Steps: slices.Concat(steps(0, 10, deleted), steps(10, 1010, q))}}}, 1)
	if err != nil || l.Jobs() < 3950 || l.Jobs() > 4000 {
		t.Errorf("%d jobs, want about 4000: %v", l.Jobs(), err)
	}
}

func TestWhatCannotBeReplayed(t *testing.T) {
	waiting := journal.QueueStep{Name: "default", Waiting: 5, Growth: 5}
	var many []journal.QueueStep
	for i := range load.MaxQueues + 1 {
		many = append(many, journal.QueueStep{Name: strconv.Itoa(i), Growth: 1})
	}
	for want, sources := range map[string][]journal.SourceTraffic{
		"over 1000 queues":             {{Steps: steps(0, 10, many...)}},
		"reads no queues":              nil,
		"has no load in the journal":   {{Name: "a"}},
		"saw no job arrive in 1 min":   {{Steps: steps(0, 60)}},
		"neither running nor finished": {{Steps: []journal.Step{{To: 10_000, Reads: 5, Blind: true, Queues: []journal.QueueStep{waiting}}}}},
		"out of order":                 {{Steps: slices.Concat(steps(10, 20, waiting), steps(0, 10, waiting))}},
		"no time in which all":         {{Steps: steps(0, 10, waiting)}, {Steps: steps(20, 30, waiting)}},
		"which is the limit":           {{Steps: steps(0, 10, journal.QueueStep{Growth: 2e9})}},
	} {
		if _, _, err := recorded.Load(journal.Traffic{Sources: sources}, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The quick jobs are most of the jobs and little of the work, so one job time for both queues gives too few of them.
func TestAnEstimatedCountCannotMakeAPromiseSeemKept(t *testing.T) {
	t.Parallel()
	truth := load.Join("", start(), map[string][]load.Span{
		"quick": spans(100*time.Millisecond, phase{20 * minute, 20}, phase{20*minute + 20*second, 400}, phase{40 * minute, 20}),
		"slow":  spans(second, phase{40 * minute, 20}),
	})
	replayed, _ := (&recording{load: truth, workers: 20, poll: 2 * second}).replay(t)
	run := func(l load.Load, o sim.Options) *world.Outcome {
		result, err := sim.Run(t.Context(), sim.Fixed, []load.Load{l}, o, func(float64) {})
		if err != nil {
			t.Fatal(err)
		}
		return result.Total
	}
	o := sim.DefaultOptions()
	o.OnTime, o.LatencyThreshold, o.Target.QueueThresholds = 0.95, 10*minute, map[string]time.Duration{"quick": 2 * second}
	o.MinWorkers = run(replayed, o).FirstWorkers
	o.MaxWorkers = o.MinWorkers
	if really := run(truth, o); !o.Keeps(really) {
		t.Errorf("the journal's %d quick jobs of %d call for %d workers, with which %.1f%% are late",
			replayed.Only("quick").Jobs(), truth.Only("quick").Jobs(), o.MinWorkers, 100*really.LateRatio())
	}
}
