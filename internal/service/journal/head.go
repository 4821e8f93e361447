package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spillway/spillway/internal/base/human"
	"github.com/spillway/spillway/internal/base/sizing"
)

const (
	// maxEventBytes is what a target's pages of events may take. Its numbers take under 100 kB.
	maxEventBytes = 750_000
	// maxRecent is twice the length of the scaler's history.
	maxRecent = 40
	// notableGap is the shortest unobserved time that is an event. A restart takes less.
	notableGap = minute
)

// A head is the one page of a target that changes. It holds the newest entries, and
// lists the pages that hold the others.
type head struct {
	// Until is the end of the time that is accounted for, so that none is counted twice.
	Until int64
	// Writer is the replica that others leave the writing to, while Until is recent.
	Writer string
	// PagesMade numbers the pages.
	PagesMade int

	Buckets [4]series[bucket]
	Events  series[record]
	// DroppedUntil is the time of the newest event that was dropped for lack of room.
	DroppedUntil int64

	// Traffic and Pools are all that the head of a source has.
	Traffic series[Step]
	Pools   []sizing.PoolTraits

	// Open holds the conditions that have begun and not ended.
	Open []openCondition
	// Recent holds the latest of the scaler's events, which every replica sees. Any
	// that is no later than RecentAfter has been recorded too.
	Recent      []eventID
	RecentAfter int64
}

type openCondition struct {
	Condition
	Since int64
}

type eventID struct {
	// At is in nanoseconds, as RecentAfter is.
	At   int64
	Kind string
	To   int
}

// loadHead returns a target's head, and the bytes that it was stored as.
func (j *Journal) loadHead(ctx context.Context, target string) (*head, []byte, error) {
	pages, err := j.opts.Store.Load(ctx, target, Head)
	if err != nil {
		return nil, nil, err
	}
	h := &head{}
	if err := j.codec.decode(pages[0], h); errors.Is(err, errOtherFormat) {
		return nil, nil, fmt.Errorf("the journal of %s is left as it is: %w", target, err)
	} else if err != nil {
		h = &head{} // It is missing or damaged. It is only history, and begins anew.
	}
	return h, pages[0], nil
}

// add takes in whatever of the spans is new to the head.
func (h *head) add(spans []span) {
	for i := range spans {
		s := &spans[i]
		if s.to > h.Until {
			from := max(s.from, h.Until)
			if gap := from - h.Until; h.Until != 0 && gap >= notableGap {
				h.addEvent(newRecord(h.Until, "unobserved", nil, nil, "nothing was recorded for "+length(gap), Load{}))
			}
			h.setConditions(from, &s.Observation)
			for i, r := range resolutions() {
				h.Buckets[i].Tail = addToBuckets(h.Buckets[i].Tail, r.step, from, s.to, &s.Observation)
			}
			h.Until = s.to
		}
		for _, e := range s.events {
			h.addScalerEvent(e)
		}
	}
}

func (h *head) addEvent(e record) { h.Events.Tail = append(h.Events.Tail, e) }

func (h *head) addScalerEvent(e scalerEvent) {
	id := e.id
	if id.At <= h.RecentAfter || slices.Contains(h.Recent, id) {
		return
	}
	h.addEvent(e.record)
	if h.Recent = append(h.Recent, id); len(h.Recent) > maxRecent {
		h.RecentAfter, h.Recent = max(h.RecentAfter, h.Recent[0].At), h.Recent[1:]
	}
}

func (h *head) setConditions(at int64, o *Observation) {
	h.Open = slices.DeleteFunc(h.Open, func(c openCondition) bool {
		ended := !slices.ContainsFunc(o.Conditions, c.is)
		if ended {
			h.addEvent(newRecord(at, c.Kind+"_ended", o.Workers, o.Workers, c.Name+", after "+length(at-c.Since), o.Load))
		}
		return ended
	})
	for _, c := range o.Conditions {
		if !slices.ContainsFunc(h.Open, func(open openCondition) bool { return open.is(c) }) {
			h.Open = append(h.Open, openCondition{Condition{Kind: c.Kind, Name: c.Name}, at})
			h.addEvent(newRecord(at, c.Kind, o.Workers, o.Workers, c.Name+": "+c.Reason, o.Load))
		}
	}
}

// compact moves entries from the head into pages, and drops what is too old or too much.
func (h *head) compact(ctx context.Context, p *pages, now int64) error {
	for i, r := range resolutions() {
		if err := h.Buckets[i].compact(ctx, p, now-r.keep-r.step); err != nil {
			return err
		}
	}
	if err := h.Events.compact(ctx, p, now-Retention.Milliseconds()); err != nil {
		return err
	}
	h.DroppedUntil = max(h.DroppedUntil, h.Events.limit(maxEventBytes))
	err := h.Traffic.compact(ctx, p, now-trafficRetention)
	h.Traffic.limit(maxTrafficBytes)
	return err
}

// pageNames names every page that is in use, the head too.
func (h *head) pageNames() []string {
	all := slices.Concat([]string{Head}, names(h.Events.Pages), names(h.Traffic.Pages))
	for _, s := range h.Buckets {
		all = append(all, names(s.Pages)...)
	}
	return all
}

func length(ms int64) string {
	return human.Span((time.Duration(ms) * time.Millisecond).Round(time.Second))
}
