package overload

import "time"

// A tailWatch tells apart two things that both make only the slowest requests
// late: a route that is always slow, which no shedding would help, and a queue
// in front of some routes, which grows without end. When the tail is far beyond
// the target, it has the sizer shed for it, and sees whether that works. All
// latencies are in seconds.
type tailWatch struct {
	// trigger is the 90th percentile that began the trial; 0 outside one.
	trigger            float64
	answers, stillLate int
	// usual is a 90th percentile that shedding did not lower.
	usual float64
	// least is the fastest late answer since a window had none. A queue grows
	// from there, where a slow route is as slow at first as later.
	least float64

	// overdue is the number of requests out of patience before the trial. While
	// there are many more, the old queue is still there, and a late answer
	// proves nothing: only requests admitted after drained count.
	overdue int
	drained time.Duration
}

// watchBacklog is told how many requests are out of patience, until the next tick.
func (w *tailWatch) watchBacklog(overdue int, nextTick time.Duration) {
	if w.trigger == 0 {
		w.overdue = overdue
	} else if overdue > w.overdue*5/4+5 {
		w.drained = nextTick
	}
}

func (w *tailWatch) watch(latency, target float64) {
	if latency > target && (w.least == 0 || latency < w.least) {
		w.least = latency
	}
}

// p90 returns the 90th percentile to steer by.
func (w *tailWatch) p90(s *samples, target float64) float64 {
	whole := s.percentile(90).Seconds()
	// A queue for all requests moves the median too.
	common := min(whole, s.percentile(50).Seconds()+0.4*target)
	switch {
	case s.late == 0:
		w.usual, w.least = 0.99*w.usual, 0
	case w.trigger == 0 && common <= target && whole > max(3*target, 2*w.usual, 1.5*w.least) && s.late >= 5 && overATenth(s.late, s.count):
		w.trigger, w.answers, w.stillLate = whole, 0, 0
	}
	if w.trigger > 0 {
		return whole
	}
	return common
}

// futile takes the latency of a request admitted during the trial, and reports
// whether the trial has failed.
func (w *tailWatch) futile(admitted time.Duration, latency float64) bool {
	if admitted < w.drained {
		return false
	}
	if w.answers++; w.answers > 1000 {
		w.answers, w.stillLate = w.answers/2, w.stillLate/2 // Recent answers count for more.
	}
	if latency > 0.7*w.trigger {
		w.stillLate++
	}
	if w.stillLate < 3 || w.stillLate*20 < w.answers {
		return false
	}
	w.usual, w.trigger = w.trigger, 0
	return true
}
