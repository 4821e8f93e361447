package drain

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"
)

// A Pool is a target's workers at one moment, and how they can be removed.
type Pool struct {
	// Roster has no workers if it is Unknown.
	Roster
	// Own are the processes that may be the pool's, and ByWorker those of each worker.
	Own      []Process
	ByWorker map[string][]Process
}

// Counter is the part of a provider that every one has.
type Counter interface {
	Workers(ctx context.Context) (int, error)
}

// Group returns a Pool without a roster. It makes no call.
func (c Config) Group(processes []Process, provider Counter) Pool {
	p := Pool{Own: processes, ByWorker: map[string][]Process{}}
	if c.Own != nil {
		p.Own = c.Own(processes)
	}
	namer, chooses := provider.(Namer)
	for _, process := range p.Own {
		name := process.Host
		if chooses {
			name = namer.WorkerOf(process.Host, process.PID)
		}
		if name != "" {
			p.ByWorker[name] = append(p.ByWorker[name], process)
		}
	}
	return p
}

// Match pairs a system's processes with the workers of a provider that is set to count.
// If the provider fails, the rest of the result still holds.
func (c Config) Match(ctx context.Context, processes []Process, provider Counter, count int) (Pool, error) {
	var roster Roster
	var err error
	platform, hasRoster := provider.(Platform)
	if hasRoster {
		roster, err = platform.Roster(ctx, count) // First, since a Namer may learn its names from this.
	}
	p := c.Group(processes, provider)
	if p.Roster = roster; err != nil {
		return p, err
	} else if _, chooses := provider.(Namer); chooses && !hasRoster {
		p.Choice = slices.Sorted(maps.Keys(p.ByWorker))
	}
	if why := p.whyUnknown(count); why != "" {
		p.Roster = Roster{Unknown: why}
	}
	return p, nil
}

func (p Pool) whyUnknown(count int) string {
	names := slices.Concat(p.Fixed, p.Choice)
	listed := func(name string) bool { return len(p.ByWorker[name]) > 0 }
	switch {
	case p.Unknown != "":
		return p.Unknown
	case len(p.Own) > 0 && !slices.ContainsFunc(p.Own, func(process Process) bool { return process.Host != "" }):
		return "the source does not say which worker runs a job"
	case len(names) == 0 && len(p.Own) == 0:
		return "the source lists no worker"
	case len(names) == 0:
		return "the provider does not say which workers it removes, and cannot be told"
	case len(p.Own) > 0 && !slices.ContainsFunc(names, listed):
		return fmt.Sprintf("the provider's order of removal does not cover workers with names such as %.80q", p.Own[0].Host)
	case len(names) > count:
		return fmt.Sprintf("%d workers are listed for a count of %d: some are stopping, or are another pool's", len(names), count)
	}
	return ""
}

// Load returns the jobs that some processes run, and the age of the oldest.
func Load(processes []Process) (jobs int, oldest time.Duration) {
	for _, p := range processes {
		jobs, oldest = jobs+p.Jobs, max(oldest, p.Oldest)
	}
	return jobs, oldest
}

// Promise says what a drain of the pool can promise. firm says that it cuts off no
// job that ends within the timeout.
func (c Config) Promise(p Pool) (promise string, firm bool) {
	_, quiets := c.System.(Quieter)
	_, confirms := c.System.(Stopper)
	which := "the workers that the platform removes first"
	if len(p.Choice) > 0 {
		which = "the workers with the fewest jobs"
	}
	const race = "a job that starts in the moment before can still be cut off"
	switch {
	case p.Unknown != "":
		return fmt.Sprintf("waits until no job runs in the whole pool, because %s; %s", p.Unknown, race), false
	case !quiets && len(p.Choice) > 0:
		return "removes workers as they fall idle, since this job system cannot be told to quiet one; " + race, false
	case !quiets:
		return "waits until " + which + " are idle, since this job system cannot be told to quiet one; " + race, false
	case !confirms:
		return "pauses " + which + ", and removes them once idle; the job system does not confirm a pause, and without one " + race, false
	}
	promise = "quiets " + which + ", and removes them once idle: no job that ends in time is cut off"
	if p.Hint {
		promise += ", as long as the platform follows the hint of which to remove"
	}
	return promise, true
}
