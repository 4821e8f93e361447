package scaler

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// Inherited is an event that another autoscaler began.
type Inherited struct {
	Baseline, Depth int
	LastScaleUp     time.Time
}

// inheritedFreshFor is how long after its last step an inherited event is trusted
// whatever the count.
const inheritedFreshFor = time.Hour

// adopt goes on with another autoscaler's event, given a target's first state.
// That autoscaler's record is never cleared, so it may be long out of date.
func (t *target) adopt(ctx context.Context, st state) (state, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	event, err := t.Inherit(ctx)
	if err != nil || event == nil || event.Baseline <= 0 || event.Baseline >= st.Workers {
		return st, err
	}
	now, depth := t.now(), max(event.Depth, 1)
	itsLastWrite := event.Baseline + min(depth, max(t.Policy.MaxAdditionalWorkers, 1))
	if !event.LastScaleUp.IsZero() && now.Sub(event.LastScaleUp) > inheritedFreshFor && st.Workers != itsLastWrite {
		return st, nil // Someone has set the count since.
	}
	records, err := t.store.LoadAll(ctx)
	if err != nil {
		return st, err
	}
	for key := range records {
		if key != t.current().key && strings.HasSuffix(key, keySeparator+t.Pool) {
			return st, nil // The pool was taken over already, under another name.
		}
	}

	st.Baseline, st.Depth = event.Baseline, depth
	if st.LastUp = event.LastScaleUp; st.LastUp.After(now) {
		st.LastUp = now
	}
	st.LastAction = st.LastUp
	return st.withEvent(now, "adopted", st.Workers, fmt.Sprintf("took over an event whose baseline is %d", event.Baseline)), nil
}
