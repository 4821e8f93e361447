package sizing

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/spillway/spillway/internal/base/glob"
)

// Thresholds gives each queue of a target the wait from which its jobs are late.
type Thresholds struct {
	fallback time.Duration
	exact    map[string]time.Duration
	// patterns selects indexes into times, which has the shortest first.
	patterns glob.Selector
	times    []time.Duration
}

// NewThresholds takes times by queue name or pattern, and one for all other queues.
func NewThresholds(fallback time.Duration, byQueue map[string]time.Duration) Thresholds {
	t := Thresholds{fallback: fallback, exact: byQueue}
	for _, name := range slices.SortedFunc(maps.Keys(byQueue), func(a, b string) int { return cmp.Compare(byQueue[a], byQueue[b]) }) {
		if glob.IsPattern(name) {
			t.patterns.Add([]string{name}, nil)
			t.times = append(t.times, byQueue[name])
		}
	}
	return t
}

// Of returns a queue's threshold. An exact name wins; among patterns, the shortest time.
func (t *Thresholds) Of(queue string) time.Duration {
	if d, ok := t.exact[queue]; ok {
		return d
	}
	if matches := t.patterns.Watchers(queue); len(matches) > 0 {
		return t.times[matches[0]]
	}
	return t.fallback
}

// PerQueue says whether any queue has a threshold of its own.
func (t *Thresholds) PerQueue() bool { return len(t.exact) > 0 }
