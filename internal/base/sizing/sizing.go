// Package sizing holds what the exporter must be told to size pools. It is apart
// from the exporter so that it can change from one release to the next.
package sizing

import (
	"context"
	"time"
)

// Config is by the names of the exporter's sources and targets. Either may be left out.
type Config struct {
	// Lifetime ends the reads that are still under way.
	Lifetime context.Context
	// PollInterval is the time between two calls of Observe.
	PollInterval time.Duration
	// Count returns the workers that a target's provider is set to run.
	Count func(target string) (workers int, known bool)
	// Traffic, if set, is given what each call of Observe shows of each source whose queues a target watches.
	Traffic func(Traffic)
	Sources map[string]Source
	Targets map[string]Target
}

// A Source says how one job system is read.
type Source struct {
	// Interval is the least time between two reads, and Timeout the longest that one
	// may take. Zero means the default.
	Interval, Timeout time.Duration
	// SlotsPerQueue says that a worker has slots of its own for each queue.
	SlotsPerQueue bool
	// Coarse says that what it shows of the workers does not tell how much more they could do.
	Coarse bool
}

// A Target says how one pool is sized.
type Target struct {
	// Pool changes when the target is pointed at other workers, of which nothing is known.
	Pool       string
	Thresholds Thresholds
	// Limiter drives the target in place of queues, if it is set. Its replicas report to Source.
	Limiter, Source string
	// SizedByModel says that its policy follows the needed workers.
	SizedByModel bool
	// OnTime is the share of its jobs that are to start within their threshold, with at
	// most MaxWorkers. It is 0 unless SizedByModel.
	OnTime     float64
	MaxWorkers int
	// MaySleep says that its count may be 0.
	MaySleep bool
	// DryRun says that its count is only what Spillway would have set, and so has no
	// bearing on the workers that are alive.
	DryRun bool

	// Claims tells its workers by name. It is nil if nothing can.
	Claims func(name string, pid int) Claim
	// NamePerWorker says that the processes of one worker share a name, which no other has.
	NamePerWorker bool
}

// A Claim says whose a worker process is.
type Claim int

// The values of Claim.
const (
	// Unknown leaves it to the queues that the process serves.
	Unknown Claim = iota
	Own
	Foreign
)
