// Package exporter measures job queues and publishes them as Prometheus
// metrics. It also estimates how many workers each pool needs. It never writes
// to a queue, and decides nothing.
package exporter

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// MaxQueues is the most queues that one source may hold.
const MaxQueues = 10_000

// ErrTooManyQueues is the error of a source that holds more than MaxQueues.
// A source returns it as soon as it knows, before it reads each queue.
var ErrTooManyQueues = fmt.Errorf("the source has more than %d queues, which is the limit", MaxQueues)

// A Source reads one job system. If it also implements io.Closer, Spillway
// closes it when it is no longer configured.
type Source interface {
	// Read measures the system now, and returns when ctx ends at the latest.
	// Whatever it cannot read is an error, never an empty Snapshot: a false
	// zero would remove workers. The error is logged and shown, so it must
	// hold no secret and no job payload.
	Read(ctx context.Context) (Snapshot, error)
}

// A Snapshot is a job system at one moment.
type Snapshot struct {
	// Queues lists each queue once. An idle queue may be left out: one that
	// was seen before, or that a target names, is then published as empty.
	Queues []Queue

	// Workers lists the live worker processes, if WorkersKnown.
	Workers      []Worker
	WorkersKnown bool

	// RunningKnown says that each queue's RunningJobs is measured, so that 0 means
	// idle. Without it that is taken to hold once a running job has been seen.
	RunningKnown bool

	// Processed counts all jobs ever run, on any queue, if ProcessedKnown.
	Processed      int64
	ProcessedKnown bool

	// Upcoming lists the scheduled jobs and retries that fall due in the next ten
	// minutes, in any order. A source that cannot tell leaves it empty.
	Upcoming []Upcoming
	// UpcomingErr says why they could not be counted, in a read that worked otherwise.
	// Like the error of Read, it must hold no secret and no job payload.
	UpcomingErr error

	// Metrics are further series, published as they are.
	Metrics []prometheus.Metric
}

// Upcoming is some jobs of one queue that fall due at about the same time.
type Upcoming struct {
	Queue string
	// Jobs may be an estimate from a sample.
	Jobs int64
	// The first of them is due In so long after the read, and the others are spread
	// Over the time that follows.
	In, Over time.Duration
}

// A Queue is the state of one named queue.
type Queue struct {
	Name string

	// Jobs counts the jobs that are ready to run.
	Jobs int64
	// Latency is how long the oldest of them has been ready; 0 if there is none.
	Latency time.Duration
	// LatencyUnknown says that jobs are waiting, but not since when.
	LatencyUnknown bool
	// EstimateLatency says that the system stores no time for these jobs. Spillway then
	// estimates their wait from one read to the next, and marks it as an estimate.
	// Latency, if set, is the least that it can be.
	EstimateLatency bool
	// Head tells the job that is next from any other, if the system shows it. It is an
	// id or a hash, never a payload, and only serves that estimate.
	Head string

	// Processed counts the jobs that have ever left this queue, if ProcessedKnown.
	// It may start again from 0.
	Processed      int64
	ProcessedKnown bool

	// MaxConsumers is the most workers that can serve the queue at once, as the
	// partitions of a Kafka topic set it. 0 means any number.
	MaxConsumers int

	// OverdueJobs counts scheduled or retried jobs that are due, but that no
	// worker has moved to the queue yet. Overdue is the lateness of the oldest.
	OverdueJobs int64
	Overdue     time.Duration

	// RunningJobs counts the jobs that workers hold. LongestRunning is how
	// long the oldest of them has run, or 0 if that is not stored.
	RunningJobs    int64
	LongestRunning time.Duration

	// Paused queues age with no shortage of workers, so no target watches them.
	Paused bool
	// DeadLetter queues keep jobs that have failed, often with no worker. Only a
	// target that names one in full watches it.
	DeadLetter bool
}

// A Worker is one live worker process.
type Worker struct {
	// Name is what the platform calls the place where it runs: a dyno such as
	// "worker.3", a pod or a host. PID is its process id there. They tell whose
	// pool it is in, and each is zero if the job system does not record it.
	Name string
	PID  int

	// Queues names the queues that it serves. Empty means all of them.
	Queues []string
	// Slots is how many jobs it can run at once, and Busy how many it runs.
	Slots, Busy int
	// Quiet says that it finishes its jobs but takes no more.
	Quiet bool
	// Capsules divides its slots, if they do not all serve all of its queues.
	Capsules []Capsule
}

// A Capsule is a set of threads within a worker that has queues of its own, as a
// capsule of Sidekiq's or a scheduler of GoodJob's has.
type Capsule struct {
	// Queues names the queues that it serves. Empty means all of them.
	Queues []string
	// Slots is how many jobs it can run at once, or 0 if that is not published.
	Slots int
}
