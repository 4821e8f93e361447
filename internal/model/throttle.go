package model

const (
	// Jobs should not wait while less than this share of the slots is busy.
	throttledBelow = 0.6
	// A younger backlog is believed though slots seem free, since heartbeats lag.
	believedSeconds = 15
	confirmSeconds  = 45
	// throttleMemory is how long a queue that was throttled has no such credit.
	throttleMemory = 1800
)

// A throttle notices that one queue's jobs wait beside free slots. A rate limit or
// a lock holds them then, and more workers would not help.
type throttle struct {
	// Evidence rises while jobs wait beside free slots, and falls while they have every slot.
	Evidence float64 `json:"evidence,omitzero"`
	// Confirmed lasts until the backlog or the evidence has gone, and Remembered for a while longer.
	Confirmed  bool    `json:"confirmed,omitzero"`
	Remembered float64 `json:"remembered,omitzero"`
}

// step takes the share of the group's slots that is busy, or 1 if that is not known.
// contested says that another queue's backlog may be what fills them. It reports
// whether the queue's backlog is to be left out of the sizing.
func (t throttle) step(q Queue, wait, busyShare float64, contested bool, seconds float64) (next throttle, held bool) {
	t.Remembered = max(t.Remembered-seconds, 0)
	if q.Jobs == 0 {
		return throttle{Remembered: t.Remembered}, false
	}
	free := busyShare < throttledBelow
	switch {
	case free:
		t.Evidence = min(t.Evidence+seconds, confirmSeconds)
	case !t.Confirmed, busyShare >= 0.9 && !contested:
		t.Evidence = max(t.Evidence-2*seconds, 0)
	}
	if t.Confirmed = t.Evidence >= confirmSeconds && wait > believedSeconds || t.Confirmed && t.Evidence > 0; t.Confirmed {
		t.Remembered = throttleMemory
	}
	return t, t.Confirmed || free && (wait > believedSeconds || t.Remembered > 0)
}
