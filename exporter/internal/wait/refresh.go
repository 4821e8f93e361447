package wait

import "slices"

// slowestRefresh is the longest that a system is taken to repeat old counts, in seconds.
const slowestRefresh = 60

// A refresh learns how often a system renews its counts. RabbitMQ does so every five
// seconds, and the same counts twice are then no sign that the queue stands still.
type refresh struct {
	ChangedAt float64 `json:"changed_at"`
	// Spacings are the times between the last few changes.
	Spacings []float32 `json:"spacings,omitzero"`
}

func (r refresh) changed(now float64) refresh {
	const remembered = 8
	if r.ChangedAt == 0 {
		return refresh{ChangedAt: now} // The first read was no change.
	}
	return refresh{now, appendLast(r.Spacings, float32(now-r.ChangedAt), remembered)}
}

// shortest returns the least time between two changes, or 0 until a few have been seen.
func (r refresh) shortest() float64 {
	const few = 3
	if len(r.Spacings) < few {
		return 0
	}
	return min(float64(slices.Min(r.Spacings)), slowestRefresh)
}

// longest returns the time within which new counts must show, with reads so far apart.
// It is 0 if they can change from one read to the next.
func (r refresh) longest(interval float64) float64 {
	if shortest := r.shortest(); shortest > 1.5*interval {
		return shortest + interval
	}
	return 0
}
