package overload

import "time"

const (
	// A trim lets the size settle for some windows, and then measures for some more.
	settleWindows, measureWindows = 5, 20
	// trimIntervals is how long its finding holds, whichever it is.
	trimIntervals = 600
)

// A trim shortens the queue in steady overload. The aim allows any queue that
// fits within it, but a few waiting requests already keep the server busy, and
// more can slow it down. How few follows from the latency in calm times, which
// may no longer hold. So the short queue stays only while it costs few good answers.
type trim struct {
	began    time.Duration
	windows  int
	measured tally // with the queue that the aim allows

	size float64 // 0 while the sizer is to steer as usual
	// lost is how many good answers that size has lately cost.
	lost float64
}

// A tally counts the requests of some seconds.
type tally struct{ seconds, offered, served, inTime float64 }

// decide takes a window in which requests were refused, and returns the size
// to hold, or 0. calm is the mean latency with no queue, in seconds.
func (t *trim) decide(now, interval time.Duration, window tally, calm float64) float64 {
	if t.windows == 0 || now-t.began >= trimIntervals*interval {
		*t = trim{began: now}
	}
	m := &t.measured
	switch t.windows++; {
	case t.windows <= settleWindows:
	case t.windows <= settleWindows+measureWindows:
		*m = tally{m.seconds + window.seconds, m.offered + window.offered, m.served + window.served, m.inTime + window.inTime}
		if t.windows == settleWindows+measureWindows {
			t.size = m.shortQueueSize(calm)
		}
	case t.size > 0:
		rate := m.inTime / m.seconds
		if t.lost = max(t.lost+rate*window.seconds-window.inTime, 0); t.lost > rate*interval.Seconds() {
			t.size = 0
		}
	}
	return t.size
}

// shortQueueSize returns the requests in flight that would just keep the server
// busy. It is 0 if the server is small, barely overloaded or often late: there is then little to gain.
func (m tally) shortQueueSize(calm float64) float64 {
	inService := calm * m.served / m.seconds // Little's law
	if inService < 6 || m.offered < 1.2*m.served || m.inTime < 0.92*m.served {
		return 0
	}
	// The faster requests arrive, the fewer must wait to fill a slot that comes free.
	return 1.04*inService + 2.2/(1-m.served/m.offered)
}
