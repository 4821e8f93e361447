package model

import "cmp"

// leadSeconds is how long before a burst its workers should be up.
const leadSeconds = 10

// A promise keeps a group ready for jobs that have not come yet, so that the stated
// share of them starts on time. It has three floors: headroom for the load's random
// swings, the bursts of its rhythms, and the jobs that are scheduled.
type promise struct {
	// Timed gives the mean time of a job, with a longer memory than the present load calls for.
	Timed work `json:"timed,omitzero"`
	// Queue is the busiest of the tight ones. It, Threshold and WorkerSlots are the last
	// that were known, for the times with no job.
	Queue       string  `json:"queue,omitzero"`
	Threshold   float64 `json:"threshold,omitzero"`
	WorkerSlots float64 `json:"worker_slots,omitzero"`

	// Latency is from the last observation. Released says that the jobs that wait were held
	// back, as by a pause, and did not arrive when they showed.
	Latency  float64 `json:"latency,omitzero"`
	Released bool    `json:"released,omitzero"`

	Arrivals arrivals `json:"arrivals,omitzero"`
	// History leaves out the bursts that were foreseen. Spans counts all that were ever added
	// to it. None is missing from the Unix time Since, and the last was added at Until.
	History history `json:"history,omitzero"`
	Spans   int     `json:"spans,omitzero"`
	Since   float64 `json:"since,omitzero"`
	Until   float64 `json:"until,omitzero"`

	Headroom  headroom    `json:"headroom,omitzero"`
	Finder    burstFinder `json:"finder,omitzero"`
	Rhythms   rhythms     `json:"rhythms,omitzero"`
	Scheduled scheduled   `json:"scheduled,omitzero"`
	Record    record      `json:"record,omitzero"`
	// Unmet is the last time at which a burst was due, and the slots for it were not up.
	Unmet float64 `json:"unmet,omitzero"`
	// TooLarge is the last burst that was foreseen, and late since max_workers was too low for it.
	TooLarge burst `json:"too_large,omitzero"`
}

func (pr promise) step(in intake, size workerSize, p pool, seconds float64) promise {
	pr = pr.forget(in, p).note(in, size, p, seconds)

	lead := p.lead()
	if size.Slots == 0 {
		lead *= 2 // One worker must come first, to show how many slots it has.
	}
	settled := pr.Finder.Samples >= baseMemory/spanSeconds/2
	pr.Scheduled = pr.Scheduled.step(in, lead, pr.usualLoad(in, settled), settled, seconds)

	if in.distorted || pr.Released || seconds == 0 || seconds > longestInterval || p.interval > slowestInterval {
		pr.Arrivals, pr.Since, pr.Finder.Open, pr.Finder.Calm = pr.Arrivals.interrupt(), p.now, 0, 0
		pr.Rhythms = pr.Rhythms.pass(p.now, pr.Since)
		return pr
	}
	if p.unseen() || pr.Record.Waking {
		in.lateSlots = 0 // No headroom would have helped.
	}
	pr.Arrivals = pr.Arrivals.step(in, pr.jobSeconds(), seconds)
	for {
		arrivals, s, closed := pr.Arrivals.close(seconds)
		if !closed {
			return pr
		}
		pr.Arrivals, pr.History, pr.Spans, pr.Until = arrivals, pr.History.add(s), pr.Spans+1, p.now
		t := terms{1 - p.onTime, pr.Threshold, pr.jobSeconds(), p.boot, pr.WorkerSlots, p.maxWorkers}
		if t.threshold > 0 && t.jobSeconds > 0 && t.slotsPerWorker > 0 {
			pr = pr.learn(t, p.now-arrivals.Age)
		}
	}
}

// forget drops what no longer applies, and could not be corrected by what is observed.
func (pr promise) forget(in intake, p pool) promise {
	if in.loosened {
		return promise{WorkerSlots: pr.WorkerSlots}
	}
	slow := p.interval > slowestInterval
	if slow {
		pr.Rhythms = rhythms{}
	}
	if slow || p.now-pr.Until > historySpans*spanSeconds {
		pr.History, pr.Headroom, pr.Finder = nil, headroom{}, burstFinder{}
	}
	return pr
}

// note keeps what an interval shows directly.
func (pr promise) note(in intake, size workerSize, p pool, seconds float64) promise {
	if in.jobSeconds > 0 && in.busy > 0 {
		pr.Timed = pr.Timed.faded(seconds, meanJobMemory).plus(work{in.busy * seconds / in.jobSeconds, in.busy * seconds})
	}
	if in.threshold > 0 {
		pr.Queue, pr.Threshold = in.queue, approach(cmp.Or(pr.Threshold, in.threshold), in.threshold, seconds, baseMemory)
	}
	if !size.Guessed || pr.WorkerSlots > 0 && size.Slots > pr.WorkerSlots {
		pr.WorkerSlots = cmp.Or(size.Slots, pr.WorkerSlots)
	}
	// A job that a stopping worker put back is up to its own length older than the others.
	jumped := in.latency > pr.Latency+seconds+stopSeconds+pr.jobSeconds()
	pr.Latency, pr.Released = in.latency, jumped || pr.Released && in.latency > pr.Threshold
	if due, _, _ := pr.Rhythms.expect(p.now, 0, pr.Finder.Base); in.slots < 0.9*due {
		pr.Unmet = p.now
	}
	pr.Record = pr.Record.step(in, p.working == 0, seconds)
	return pr
}

// jobSeconds returns the mean time of a job, or 0.
func (pr promise) jobSeconds() float64 {
	if counted := pr.Arrivals.countedJobSeconds(); counted > 0 || pr.Timed.Jobs == 0 {
		return counted
	}
	return pr.Timed.SlotSeconds / pr.Timed.Jobs
}

// lead returns how long before they are needed workers must be asked for.
func (p pool) lead() float64 { return p.boot + p.interval + leadSeconds }

func (pr promise) usualLoad(in intake, settled bool) float64 {
	if settled {
		return pr.Finder.Base
	}
	return max(pr.Finder.Base, in.busy)
}

// learn takes in the newest span of the history, which ended at the given time.
func (pr promise) learn(t terms, end float64) promise {
	before := pr.Finder
	finder, spans := before.step(pr.History, t.jobSeconds)
	if finder.Open == 1 {
		finder.Foreseen = pr.Scheduled.Slots > 0.3*finder.Base
	}
	pr.Finder = finder
	if len(spans) > 0 {
		b := newBurst(spans, pr.Spans-len(spans)+1, end-float64(len(spans)*spanSeconds), before.Base, t)
		pr = pr.addBurst(b, before.Foreseen, t)
	}
	began := end - float64(finder.Open*spanSeconds)
	pr.Rhythms = pr.Rhythms.pass(began, pr.Since)
	// A burst that was foreseen is about to be taken out of the history.
	if finder.Open == 0 || !finder.Foreseen && !pr.Rhythms.await(began) {
		pr.Headroom = pr.Headroom.step(pr.History, t)
	}
	return pr
}

// addBurst takes a burst that needs no headroom out of the history.
func (pr promise) addBurst(b burst, scheduled bool, t terms) promise {
	tooLarge := b.Late && b.Base+b.Slots > t.maxWorkers*t.slotsPerWorker
	// Only a burst that had its slots can show that it needs more than it seems to.
	b.Late = b.Late && !tooLarge && pr.Unmet < b.At
	foreseen := []burst{b}
	if !scheduled {
		// A pool with no usual load may have no worker, so that the smallest burst is late.
		const noLoad = 0.05
		if b.Base > noLoad && b.Base+b.Slots <= t.slotsPerWorker*t.workers(slotsToKeep(b.Base, t.jobSeconds, t.threshold)) {
			return pr
		}
		pr.Rhythms, foreseen = pr.Rhythms.add(b)
	}
	if tooLarge && foreseen != nil {
		pr.TooLarge = b
	}
	for _, b := range foreseen {
		pr.History = pr.History.level(pr.Spans-b.First+1, pr.Spans-b.Last, b.Base)
		pr.Headroom.Age = planSpans // The plan is out of date.
	}
	return pr
}
