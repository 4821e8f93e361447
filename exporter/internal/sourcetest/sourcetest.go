// Package sourcetest is the contract that every kind of source passes.
package sourcetest

import (
	"context"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
)

// Neither of these may appear in an error.
const (
	// Payload goes into the arguments of every job that a harness adds.
	Payload = "card-4111-1111"
	// Password goes into every URL of a harness that takes one.
	Password = "hunter2-s3cret"
)

// A Harness drives one job system that starts out installed and empty. Source,
// Ready and, for a server, At are required. A function that is nil does not apply to the kind,
// and its cases are left out. The functions fail the test by themselves. The
// suite closes every source that it is given.
type Harness struct {
	// Source reads the system.
	Source exporter.Source

	// Ready adds a job that has been ready for age. Older jobs are added first.
	Ready func(queue string, age time.Duration)
	// NoEnqueueTime says that the system stores no time, so that Ready ignores the age.
	// A queue that has jobs must then ask for an estimate.
	NoEnqueueTime bool
	// Take removes the job that is next, as a worker does that runs it to its end. It is
	// required if the kind ShowsHead, or CountsProcessed for each queue.
	Take                       func(queue string)
	ShowsHead, CountsProcessed bool
	// OddName is the oddest name that a queue can have, if the system forbids some characters.
	OddName string
	// Promoted adds a job that was created long ago, and has been ready for age.
	Promoted func(queue string, created, age time.Duration)
	// Backdated adds a job that was created lately, with an earlier due time.
	// Both are given as the time since.
	Backdated func(queue string, created, due time.Duration)
	// Unstamped adds a ready job that does not say since when.
	Unstamped func(queue string)
	// Overdue adds a scheduled job that is due, but that no worker has moved to
	// its queue. It is nil if the system has no such step.
	Overdue func(queue string, late time.Duration)
	// Future adds a job that is due after wait.
	Future func(queue string, wait time.Duration)
	// Schedule adds n jobs that fall due evenly over a time, from first on. It is nil
	// if the kind does not find upcoming jobs by itself.
	Schedule func(queue string, n int, first time.Time, over time.Duration)
	// Retry adds a job that has failed before, and is due again after wait, which
	// may be negative. A due one may then count as ready or as overdue.
	Retry func(queue string, wait time.Duration)
	// Running adds a job that a live worker has held for age. NoRunningAge says
	// that the system does not store the age.
	Running      func(queue string, age time.Duration)
	NoRunningAge bool
	// Abandon adds a job, started two hours ago, whose worker has died, and that
	// only another worker can recover. It leaves the jobs of live workers alone.
	Abandon func(queue string)
	// IncompleteWorker adds a live worker whose record does not say all it should.
	IncompleteWorker func()
	// Unlist makes the system forget that a queue exists, and leaves its jobs.
	Unlist func(queue string)
	// Finished adds an hour-old job that has run, and Discarded one that never will.
	Finished, Discarded func(queue string)
	// Pause pauses a queue that has a job. PausesAll says that it pauses the others too.
	Pause     func(queue string)
	PausesAll bool
	// ManyQueues adds n queues.
	ManyQueues func(n int)

	// Dump returns all that the system stores, to show that a read changes nothing.
	Dump func() string
	// ReadOnly returns a source whose user has just the rights that the docs ask for.
	ReadOnly func() exporter.Source
	// Denied returns a source whose user may log in but not read the jobs, and
	// words that its error must hold.
	Denied func() (src exporter.Source, cause string)
	// WrongKind returns a source that finds another system's data in place of
	// its own, and words that its error must hold.
	WrongKind func() (src exporter.Source, cause string)
	// At returns a source for a server at host:port, with Password in its URL.
	At func(addr string) exporter.Source
}

// Run checks a kind of source against the contract. It calls start for each case.
func Run(t *testing.T, start func(t *testing.T) Harness) {
	var sample Harness // Only to see which functions the kind has.
	started := false
	t.Run("no jobs yet", func(t *testing.T) {
		c := begin(t, start)
		sample, started = c.Harness, true
		snap := Read(t, c.Source)
		for _, q := range snap.Queues {
			c.expect(q, exporter.Queue{Name: q.Name})
		}
		if measured := c.Running != nil; snap.RunningKnown != measured {
			t.Errorf("RunningKnown is %t, want %t", snap.RunningKnown, measured)
		}
	})
	for _, tc := range slices.Concat(measuringCases(), estimatingCases(), upcomingCases(), watchingCases(), failureCases()) {
		if started && !tc.applies(sample) {
			continue
		}
		t.Run(tc.name, func(t *testing.T) {
			c := begin(t, start)
			if !tc.applies(c.Harness) {
				t.Skip("does not apply to this kind")
			}
			tc.run(c)
		})
	}
}

type testCase struct {
	name    string
	applies func(Harness) bool
	run     func(check)
}

func always(Harness) bool { return true }

// A check is one case under way.
type check struct {
	Harness
	t     *testing.T
	began time.Time
}

func begin(t *testing.T, start func(*testing.T) Harness) check {
	h := start(t)
	Closing(t, h.Source)
	return check{h, t, time.Now()}
}

// want reads the source and compares the named queues.
func (c check) want(queues ...exporter.Queue) {
	c.t.Helper()
	snap := Read(c.t, c.Source)
	for _, want := range queues {
		c.expect(Queue(snap, want.Name), want)
	}
}

func (c check) expect(got, want exporter.Queue) {
	c.t.Helper()
	if c.NoEnqueueTime {
		want = c.estimated(got, want)
	}
	Expect(c.t, c.began, got, want)
}

// Expect compares a queue with what was set up after began. An age that is not
// 0 may have grown since then, and may have been stored in whole seconds. The head,
// the count of processed jobs and the most consumers are compared only if want has them.
func Expect(t testing.TB, began time.Time, got, want exporter.Queue) {
	t.Helper()
	settle := func(got, want time.Duration) time.Duration {
		if want > 0 && got > max(0, want-time.Second) && got < want+time.Since(began)+time.Second {
			return want
		}
		return got
	}
	settled := got
	settled.Latency = settle(got.Latency, want.Latency)
	settled.Overdue = settle(got.Overdue, want.Overdue)
	settled.LongestRunning = settle(got.LongestRunning, want.LongestRunning)
	if want.Head == "" {
		settled.Head = ""
	}
	if !want.ProcessedKnown {
		settled.Processed, settled.ProcessedKnown = 0, false
	}
	if want.MaxConsumers == 0 {
		settled.MaxConsumers = 0
	}
	if settled != want {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

// Closing closes src when the test ends, and returns it.
func Closing(t testing.TB, src exporter.Source) exporter.Source {
	t.Helper()
	closer, ok := src.(io.Closer)
	if !ok {
		t.Fatalf("%T is no io.Closer, so a reload would leak its connections", src)
	}
	t.Cleanup(func() { _ = closer.Close() })
	return src
}

// Read returns a snapshot, which must list no queue twice.
func Read(t testing.TB, src exporter.Source) exporter.Snapshot {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	snap, err := src.Read(ctx)
	if err != nil {
		t.Fatalf("Read: %v", err)
	}
	seen := map[string]bool{}
	for _, q := range snap.Queues {
		if seen[q.Name] {
			t.Errorf("the queue %q is listed twice", q.Name)
		}
		seen[q.Name] = true
	}
	return snap
}

// Queue returns the named queue. One that is left out is idle.
func Queue(snap exporter.Snapshot, name string) exporter.Queue {
	for _, q := range snap.Queues {
		if q.Name == name {
			return q
		}
	}
	return exporter.Queue{Name: name}
}

// Fails requires that a read fails with an error that holds cause, and no secret.
func Fails(t testing.TB, src exporter.Source, cause string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	snap, err := src.Read(ctx)
	requireError(t, snap, err, cause)
}

func requireError(t testing.TB, snap exporter.Snapshot, err error, cause string) {
	t.Helper()
	if err == nil {
		t.Fatalf("Read gave %d queues and no error; want an error with %q", len(snap.Queues), cause)
	}
	if !strings.Contains(err.Error(), cause) {
		t.Errorf("the error %q does not say %q", err, cause)
	}
	if strings.Contains(err.Error(), Password) || strings.Contains(err.Error(), Payload) {
		t.Errorf("the error %q gives away a password or a payload", err)
	}
}
