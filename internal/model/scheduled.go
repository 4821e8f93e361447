package model

const (
	// dueSeconds is how long workers wait for jobs that have fallen due, since a poller has
	// to move them to their queue. They wait overdueSeconds while some have not been moved.
	dueSeconds     = 30
	overdueSeconds = 90
	usualMemory    = 300
)

// A batch is some upcoming jobs, and the time that each is expected to take.
type batch struct {
	Upcoming
	jobSeconds float64
}

// scheduled holds the slots for jobs that are about to fall due.
type scheduled struct {
	// Slots are needed on top of Base, the load before the jobs. Age is the time since they called for so many.
	Base  float64 `json:"base,omitzero"`
	Slots float64 `json:"slots,omitzero"`
	Age   float64 `json:"age,omitzero"`
	// Usual is what scheduled jobs need at any time, which is part of the load already.
	Usual float64 `json:"usual,omitzero"`
}

// step takes how long before their time the workers must be asked for, and the usual load.
// settled is false while that load is still being learned.
func (s scheduled) step(in intake, lead, load float64, settled bool, seconds float64) scheduled {
	need := slotsForBatches(in.upcoming, lead)
	// The load bounds what is usual, unless a wrong guess has put the two on different scales.
	usual := min(need, load)
	if in.guessed && in.upcoming[0].In < leadSeconds {
		usual = need
	}
	if s.Usual = approach(s.Usual, usual, seconds, usualMemory); !settled {
		s.Usual = max(s.Usual, usual)
	}
	if !in.guessed {
		s.Usual = min(s.Usual, 2*load)
	}
	if s.Usual < 0.01 {
		s.Usual = 0
	}
	extra := need - s.Usual
	if extra < 0.1*max(load, s.Usual) {
		extra = 0 // The pool can take so few as they come.
	}
	if s.Slots == 0 || load < s.Base {
		s.Base = load
	}
	if s.Age += seconds; extra >= s.Slots || s.Age > overdueSeconds || s.Age > dueSeconds && !in.overdue {
		s.Slots, s.Age = extra, 0
	}
	return s
}

// slotsForBatches returns the slots that start every job in time, of each run of
// batches that begins within the lead. They are in order of time.
func slotsForBatches(batches []batch, lead float64) (slots float64) {
	for i, first := range batches {
		if first.In > lead {
			break
		}
		var jobs, work, end float64
		for _, b := range batches[i:] {
			if b.In > first.In+lead {
				break
			}
			jobs, work, end = jobs+b.Jobs, work+b.Jobs*b.jobSeconds, max(end, b.In+b.Over)
			// Long jobs need a slot each, and none needs more.
			slots = max(slots, min(work/(end-first.In+waitShare*b.Threshold), work/max(end-first.In, b.jobSeconds), jobs))
		}
	}
	return slots
}
