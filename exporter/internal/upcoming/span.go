// Package upcoming turns what a source finds among its scheduled jobs into
// Snapshot.Upcoming, and spares it from looking ahead on every read.
package upcoming

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// Horizon is how far a source looks ahead.
	Horizon = 10 * time.Minute
	// Step is the length of the intervals in which a source counts jobs.
	Step = 5 * time.Second
	// MaxEntries is the most entries that one queue has in a snapshot.
	MaxEntries = 48

	// instant is the time within which jobs count as falling due together.
	instant = time.Second
)

// A Span is jobs of one queue that fall due evenly between two times, which are
// counted from the look-ahead. Jobs need not be whole, as a sample may give it.
type Span struct {
	Queue    string
	Jobs     float64
	From, To time.Duration
}

// dueBy returns how many of the jobs are due at t.
func (s Span) dueBy(t time.Duration) float64 {
	switch {
	case t >= s.To:
		return s.Jobs
	case t < s.From:
		return 0
	}
	return s.Jobs * float64(t-s.From) / float64(s.To-s.From)
}

// join takes a span of the same queue that begins no earlier.
func (s Span) join(next Span) Span {
	return Span{s.Queue, s.Jobs + next.Jobs, s.From, max(s.To, next.To)}
}

// misplaced returns the most jobs that joining two spans would show as due too early or too late.
func misplaced(a, b Span) float64 {
	joined, most := a.join(b), 0.0
	for _, t := range [...]time.Duration{a.To, b.From - 1, b.To} {
		most = max(most, math.Abs(a.dueBy(t)+b.dueBy(t)-joined.dueBy(t)))
	}
	return most
}

// summarize leaves each queue at most MaxEntries spans, in order of time.
func summarize(spans []Span) []Span {
	slices.SortFunc(spans, func(a, b Span) int {
		return cmp.Or(cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
	})
	var summary, queue []Span
	for i, s := range spans {
		if last := len(queue) - 1; last >= 0 && max(s.To, queue[last].To)-queue[last].From < instant {
			queue[last] = queue[last].join(s)
		} else {
			queue = append(queue, s)
		}
		if i+1 == len(spans) || spans[i+1].Queue != s.Queue {
			summary, queue = append(summary, shorten(queue)...), queue[:0]
		}
	}
	return summary
}

// shorten joins the neighbours that are most alike, until few enough are left.
// So a steady stream becomes a few long spans, and a batch keeps its own.
func shorten(spans []Span) []Span {
	costs := make([]float64, len(spans)-1) // Of joining each span with the next.
	for i := range costs {
		costs[i] = misplaced(spans[i], spans[i+1])
	}
	for len(spans) > MaxEntries {
		i := slices.Index(costs, slices.Min(costs))
		spans[i] = spans[i].join(spans[i+1])
		spans, costs = slices.Delete(spans, i+1, i+2), slices.Delete(costs, i, i+1)
		for j := max(0, i-1); j <= i && j < len(costs); j++ {
			costs[j] = misplaced(spans[j], spans[j+1])
		}
	}
	return spans
}
