package journal

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// MaxEvents is how many events a report lists in all. Its targets share them evenly.
const MaxEvents = 10_000

// A Query says what to report on.
type Query struct {
	Period
	Targets []Target
	// Events is the most that are listed for one target.
	Events int
	// Points asks for the numbers of each step, as for a chart.
	Points bool
}

// A Target is what a report needs of the configuration.
type Target struct {
	Name string `json:"name"`
	// Price is that of a worker-hour, or nil.
	Price *float64 `json:"price"`
	// DryRun says that its decisions are only logged, so that its counts are not real.
	DryRun bool `json:"dry_run"`
}

// A Report says what happened in a period. docs/journal.md describes its JSON.
type Report struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// StepSeconds is how finely the numbers of that period are kept.
	StepSeconds float64        `json:"step_seconds"`
	Targets     []TargetReport `json:"targets"`
}

// A TargetReport is one target's part of a Report.
type TargetReport struct {
	Target
	Usage
	// Events holds the latest of the EventCount events, newest first.
	Events     []Event `json:"events"`
	EventCount int     `json:"event_count"`
	// EventsDroppedUntil is nil unless events of the period were dropped for lack of room.
	EventsDroppedUntil *time.Time `json:"events_dropped_until"`
	Points             []Point    `json:"points,omitzero"`
}

// Report reads the store, and adds what has not reached it yet.
func (j *Journal) Report(ctx context.Context, q Query) (Report, error) {
	// The finest resolution that still reaches back to the start.
	all, age := resolutions(), j.opts.Now().Sub(q.From).Milliseconds()
	level := 0
	for level < len(all)-1 && all[level].keep < age {
		level++
	}
	q.Events = min(q.Events, MaxEvents/max(len(q.Targets), 1))
	r := Report{From: q.From, To: q.To, StepSeconds: seconds(float64(all[level].step)), Targets: make([]TargetReport, len(q.Targets))}

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for i, t := range q.Targets {
		group.Go(func() (err error) {
			var lost bool
			// A page is also missing if the writer has just replaced it, hence a second try.
			if r.Targets[i], lost, err = j.report(ctx, t, q, level); lost && err == nil {
				r.Targets[i], _, err = j.report(ctx, t, q, level)
			}
			return err
		})
	}
	return r, group.Wait()
}

func (j *Journal) report(ctx context.Context, t Target, q Query, level int) (r TargetReport, lost bool, err error) {
	if err := ctx.Err(); err != nil {
		return r, false, err
	}
	// The buffer is copied first: whatever leaves it afterwards is in the store by then.
	spans := j.buffered(t.Name)
	h, _, err := j.loadHead(ctx, t.Name)
	if err != nil {
		return r, false, err
	}
	h.add(spans)
	p := &pages{Journal: j, target: t.Name, head: h}

	from, to, step := q.From.UnixMilli(), q.To.UnixMilli(), resolutions()[level].step
	buckets, err := readPages[bucket](ctx, p, h.Buckets[level].overlapping(from-step, to))
	if err != nil {
		return r, false, err
	}
	buckets = slices.DeleteFunc(append(buckets, h.Buckets[level].Tail...), func(b bucket) bool {
		return min(b.Start+step, h.Until) <= from || b.Start >= to
	})
	r = TargetReport{Target: t, Usage: sum(buckets, step, from, to, h.Until).usage(to-from, t.Price)}
	if q.Points {
		r.Points = points(buckets)
	}
	if h.DroppedUntil >= from {
		r.EventsDroppedUntil = new(time.UnixMilli(h.DroppedUntil).UTC())
	}
	r.Events, r.EventCount, err = latestEvents(ctx, p, from, to, q.Events)
	return r, p.lost, err
}

// latestEvents returns the last events between two times, newest first, and the number of
// all. It reads only the pages that it lists from, and those that the period cuts through.
func latestEvents(ctx context.Context, p *pages, from, to int64, limit int) ([]Event, int, error) {
	outside := func(r record) bool { return r.At < from || r.At > to }
	tail := slices.DeleteFunc(p.head.Events.Tail, outside)
	var wanted []pageInfo
	listed, unread := len(tail), 0
	for _, page := range slices.Backward(p.head.Events.overlapping(from, to)) {
		switch {
		case page.First < from || page.Last > to:
			wanted = append(wanted, page)
		case listed < limit:
			wanted, listed = append(wanted, page), listed+page.Count
		default:
			unread += page.Count
		}
	}
	slices.Reverse(wanted)
	events, err := readPages[record](ctx, p, wanted)
	events = append(slices.DeleteFunc(events, outside), tail...)
	slices.Reverse(events)
	slices.SortStableFunc(events, func(a, b record) int { return cmp.Compare(b.At, a.At) })

	latest := make([]Event, min(len(events), limit))
	for i := range latest {
		latest[i] = events[i].event()
	}
	return latest, len(events) + unread, err
}
