package recorded

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/spillway/spillway/internal/base/human"
	"github.com/spillway/spillway/internal/command/sim/load"
	"github.com/spillway/spillway/internal/service/journal"
)

// A coverage is the time in which all sources were read. A replay has only that: it goes from
// the end of one stretch straight to the start of the next, so that no gap passes for idle time.
type coverage struct{ stretches []stretch }

// A stretch is in Unix milliseconds. before is the covered time up to its start.
type stretch struct{ from, to, before int64 }

func coverageOf(sources []journal.SourceTraffic) coverage {
	all := []stretch{{from: math.MinInt64, to: math.MaxInt64}}
	for _, source := range sources {
		var own []stretch
		for _, s := range source.Steps {
			if last := len(own) - 1; last >= 0 && own[last].to == s.From {
				own[last].to = s.To
			} else {
				own = append(own, stretch{from: s.From, to: s.To})
			}
		}
		all = intersect(all, own)
	}
	for i := 1; i < len(all); i++ {
		all[i].before = all[i-1].before + all[i-1].to - all[i-1].from
	}
	return coverage{all}
}

func intersect(a, b []stretch) (both []stretch) {
	for len(a) > 0 && len(b) > 0 {
		if s := (stretch{from: max(a[0].from, b[0].from), to: min(a[0].to, b[0].to)}); s.from < s.to {
			both = append(both, s)
		}
		if a[0].to < b[0].to {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return both
}

// until returns the covered time up to a moment, which is where that falls in the replay.
func (c coverage) until(at int64) time.Duration {
	i := sort.Search(len(c.stretches), func(i int) bool { return c.stretches[i].from > at }) - 1
	if i < 0 {
		return 0
	}
	s := c.stretches[i]
	return time.Duration(s.before+min(at, s.to)-s.from) * time.Millisecond
}

func (c coverage) length() time.Duration { return c.until(math.MaxInt64) }

// spans lays one queue's jobs, and their times in seconds, over the covered time.
func (c coverage) spans(steps []journal.Step, jobs, takes []float64, scale float64) (spans []load.Span) {
	var exact float64
	var given int64
	for i, s := range steps {
		from, to := c.until(s.From), c.until(s.To)
		if from == to {
			continue
		}
		exact += scale * jobs[i] * (to - from).Seconds() / seconds(s)
		span := load.Span{End: to, Jobs: int64(math.Round(exact)) - given, Takes: duration(takes[i])}
		if last := len(spans) - 1; last >= 0 && span.Jobs == 0 && spans[last].Jobs == 0 {
			spans = spans[:last]
		}
		spans, given = append(spans, span), given+span.Jobs
	}
	return spans
}

// notes says what is missing of the period that was asked for.
func (c coverage) notes(from, to time.Time) (notes []string) {
	// Steps begin and end with reads, so they never quite fill the period.
	const slack = 90 * time.Second
	first, last := time.UnixMilli(c.stretches[0].from), time.UnixMilli(c.stretches[len(c.stretches)-1].to)
	if first.Sub(from) > slack || to.Sub(last) > slack {
		notes = append(notes, fmt.Sprintf("Of the %s that were asked for, the journal has only the load from %s to %s.", human.Span(to.Sub(from)), date(first), date(last)))
	}
	var gaps []stretch
	for i := 1; i < len(c.stretches); i++ {
		gaps = append(gaps, stretch{from: c.stretches[i-1].to, to: c.stretches[i].from})
	}
	if len(gaps) == 0 {
		return notes
	}
	span := func(s stretch) string { return human.Span(time.Duration(s.to-s.from) * time.Millisecond) }
	longest := slices.MaxFunc(gaps, func(a, b stretch) int { return int((a.to - a.from) - (b.to - b.from)) })
	missing := fmt.Sprintf("a gap of %s from %s", span(longest), date(time.UnixMilli(longest.from)))
	if len(gaps) > 1 {
		missing = fmt.Sprintf("%d gaps of %s in all, the longest being %s", len(gaps), human.Span(last.Sub(first)-c.length()), missing)
	}
	return append(notes, "The journal has "+missing+". That time is cut out of the replay, so what follows comes earlier.")
}

func date(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }
