package model

const (
	// clearSeconds is the time in which an urgent backlog is to be cleared.
	clearSeconds = 20
	// patientSeconds is the least time before its deadline that makes a backlog patient.
	patientSeconds = 30
)

// A backlog is one queue in one observation, with what follows from its state.
// Its Jobs may be 0.
type backlog struct {
	Queue
	state queueState
	// slots are those of all pools that work on it.
	slots float64
	wait  float64
	// boot is the time that new workers take to come up.
	boot float64
	// jobSeconds is 0 if it is not known. Until some jobs have been timed it is a high
	// guess, and leastJobSeconds a low one, which suits a backlog that can wait for better.
	jobSeconds, leastJobSeconds float64
	// moved says that its flow has a new movement, and throttled that more slots would not move it.
	moved, throttled bool
}

// timeLeft is what new workers would have to start its jobs in, less a margin.
func (b *backlog) timeLeft() float64 { return 0.95*b.Threshold - b.boot - b.wait }

func (b *backlog) waiting() bool { return b.Jobs > 0 && !b.throttled }
func (b *backlog) patient() bool { return b.waiting() && b.timeLeft() > patientSeconds }
func (b *backlog) urgent() bool  { return b.waiting() && !b.patient() }

// pressed says that the oldest job has waited 0.4 of the threshold or, with so many
// slots of the pool's own, the newest will wait 0.8 of it.
func (b *backlog) pressed(ownSlots float64) bool {
	if !b.waiting() {
		return false
	}
	jobs, last := b.Jobs, b.state.Flow.Last
	if b.timeLeft() >= flowSeconds && last.Seconds == 0 {
		jobs = 0 // One read cannot tell a batch from a stream, and there is time for a second.
	} else if b.timeLeft() > 0 && last.Growth > 0 {
		jobs += last.Growth / last.Seconds * b.boot // New workers can still be in time for these.
	}
	wait, slots := b.wait, ownSlots+b.OtherSlots
	if !b.LatencyKnown && b.jobSeconds > 0 && b.slots > 0 {
		// A queue that is never empty may still move quickly: its depth over its throughput is the wait.
		wait = min(wait, b.Jobs*b.jobSeconds/b.slots)
	}
	return wait > 0.4*b.Threshold || jobs*b.jobSeconds > 0.8*b.Threshold*slots
}

// nearlyLate says so of the oldest job or, with so many slots, of the newest when its turn comes.
func (b *backlog) nearlyLate(slots, jobSeconds float64) bool {
	return b.wait > 0.9*b.Threshold || b.Jobs*jobSeconds > 0.9*b.Threshold*(slots+b.OtherSlots)
}

// patientSlots returns the pool's slots for the queue's usual load, and those further
// ones that start all of its backlog in time.
func (b *backlog) patientSlots() (usual, further float64) {
	usual = min(b.state.Load, b.Running)
	if b.wait < flowSeconds {
		usual = b.Running
	}
	slots := min(b.Jobs*b.leastJobSeconds/b.timeLeft()-b.OtherSlots, b.Running+b.Jobs)
	return usual, max(slots-usual, 0)
}

// urgentSlots returns the pool's slots for the jobs that arrive, and those that clear
// the backlog. Other pools take what they can of the first, and then of the second.
func (b *backlog) urgentSlots() (arriving, clearing float64) {
	arriving = b.state.Flow.arrivalSlots(b.Queue, b.slots, b.jobSeconds) - b.OtherSlots
	clearing = b.Jobs*b.jobSeconds/clearSeconds + min(arriving, 0)
	return max(arriving, 0), max(clearing, 0)
}
