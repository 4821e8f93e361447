package overload

import "time"

// calmWindows is how many windows the calm latency is averaged over.
const calmWindows = 20

// An onsetWatch notices the start of a spike between two decisions. A full
// bucket is then a queue, and all that is admitted until the next decision is late.
type onsetWatch struct {
	// calm is the usual mean latency with no overload, in seconds.
	calm    float64
	windows int

	// run counts the answers in a row that seem to have queued, the first of them at since.
	run   int
	since time.Duration
}

func (w *onsetWatch) learnCalm(mean float64) {
	w.windows = min(w.windows+1, calmWindows)
	w.calm += (mean - w.calm) / float64(w.windows)
}

// queued takes an answer, and reports whether it seems to have waited in a queue.
func (w *onsetWatch) queued(now time.Duration, latency, aim float64) bool {
	if w.windows == 0 || latency <= max(aim, 2*w.calm) {
		w.run = 0
		return false
	}
	if w.run++; w.run == 1 {
		w.since = now
	}
	return true
}

// gap returns the mean time between the answers of the run, in seconds.
func (w *onsetWatch) gap(now time.Duration) float64 {
	return (now - w.since).Seconds() / float64(max(w.run-1, 1))
}
