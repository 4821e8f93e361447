package model

import "slices"

const (
	// quickSeconds is the time for a job below which fetching it takes much of its slot's time.
	quickSeconds = 0.05
	// fetchingMemory is how long a share is believed after a backlog last showed it.
	fetchingMemory = 1800
	leastShown     = 0.1
)

// A fetching learns how much of the slots' work their reports leave out. A thread that
// is fetching a job counts as free, so a pool that is full of very quick jobs looks idle.
type fetching struct {
	// Shown is the share of the slots that are reported busy when all are. It is 0 if unknown.
	Shown float64 `json:"shown,omitzero"`
	// Finishing is the jobs that the counter has risen by in a second, of late.
	Finishing float64 `json:"finishing,omitzero"`
	// Age is the time since it was measured.
	Age float64 `json:"age,omitzero"`
}

// step takes the queues' states from before the observation, and the job time, if known.
func (f fetching) step(o Group, states map[string]queueState, jobSeconds float64, dt interval) fetching {
	if dt.finishedKnown {
		f.Finishing = approach(f.Finishing, dt.finished/dt.seconds, dt.seconds, 2*heartbeatSeconds)
	}
	quickBacklog := o.SlotsKnown && o.Slots > 0 && slices.ContainsFunc(o.Queues, func(q Queue) bool {
		last := states[q.Name].Flow.Last
		if q.Jobs == 0 || q.OtherSlots > 0 || last.Seconds == 0 {
			return false
		}
		rate := last.Started / last.Seconds
		if dt.finishedKnown && len(states) == 1 {
			rate = max(rate, f.Finishing)
		}
		return o.Slots < quickSeconds*rate
	})
	if !quickBacklog {
		if f.Age += dt.seconds; f.Age > fetchingMemory || f.Shown == 0 || jobSeconds > 4*quickSeconds {
			f.Shown, f.Age = 0, 0
		}
		return f
	}
	shown := max(1-o.FreeSlots/o.Slots, leastShown)
	if f.Shown > 0 {
		shown = approach(f.Shown, shown, dt.seconds, 2*heartbeatSeconds)
	}
	f.Shown, f.Age = shown, 0
	return f
}

// correct returns the observation with the threads that are fetching counted as busy.
func (f fetching) correct(o Group) Group {
	busy := o.Slots - o.FreeSlots
	if f.Shown == 0 || !o.SlotsKnown {
		return o
	}
	corrected := min(busy/f.Shown, o.Slots)
	if o.FreeSlots = o.Slots - corrected; f.Age == 0 {
		o.FreeSlots = 0 // The backlog shows that none is free, whatever a few reports say.
	}
	if busy > 0 {
		o.Queues = slices.Clone(o.Queues)
		for i := range o.Queues {
			o.Queues[i].Running *= corrected / busy
		}
	}
	return o
}
