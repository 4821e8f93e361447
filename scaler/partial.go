package scaler

import "slices"

// A partialWriter is a Provider whose platform has no count to set, so that it starts or
// stops its workers one by one. A write that fails may then have gone part of the way.
type partialWriter interface {
	WritesMayBePartial()
}

// partialFrom returns the count that a write begins from, if it can end part of the way.
func (t *target) partialFrom(st state) *int {
	if _, ok := t.Provider.(partialWriter); ok {
		return new(st.Workers)
	}
	return nil
}

// partlyLanded returns the part of a write in doubt that would have led to live workers.
// Taken for a person's, that count would become the baseline, and be paid for ever after.
func (st state) partlyLanded(live int) (providerWrite, bool) {
	for _, w := range slices.Backward(st.InDoubt) {
		// What has landed does not go back, so the count must be nearer the goal than before.
		if w.PartialFrom != nil && between(*w.PartialFrom, live, w.Workers) && between(st.Workers, live, w.Workers) {
			w.Workers, w.Reason = live, w.Reason+"; only part of the change was made"
			return w, true
		}
	}
	return providerWrite{}, false
}

func between(a, n, b int) bool { return min(a, b) < n && n < max(a, b) }
