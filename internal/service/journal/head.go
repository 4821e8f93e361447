package journal

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spillway/spillway/internal/base/human"
)

const (
	// format is stored in each head. A journal of a later format is left alone.
	format = 1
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
	Format int `json:"format"`
	// Until is the end of the time that is accounted for, so that none is counted twice.
	Until int64 `json:"until"`
	// Writer is the replica that others leave the writing to, while Until is recent.
	Writer string `json:"writer"`
	// PagesMade numbers the pages.
	PagesMade int `json:"pages_made"`

	Buckets [4]series[bucket] `json:"buckets"`
	Events  series[Event]     `json:"events"`
	// DroppedUntil is the time of the newest event that was dropped for lack of room.
	DroppedUntil int64 `json:"dropped_until"`

	// Open holds the conditions that have begun and not ended.
	Open []openCondition `json:"open"`
	// Recent holds the latest of the scaler's events, which every replica sees. Any
	// that is no later than RecentAfter has been recorded too.
	Recent      []eventID `json:"recent"`
	RecentAfter int64     `json:"recent_after"`
}

type openCondition struct {
	Condition
	Since int64 `json:"since"`
}

type eventID struct {
	// At is in nanoseconds, as RecentAfter is.
	At   int64  `json:"at"`
	Kind string `json:"kind"`
	To   int    `json:"to"`
}

// loadHead returns a target's head, and the bytes that it was stored as.
func (j *Journal) loadHead(ctx context.Context, target string) (*head, []byte, error) {
	pages, err := j.opts.Store.Load(ctx, target, Head)
	if err != nil {
		return nil, nil, err
	}
	h := &head{}
	if pages[0] != nil {
		err = j.codec.decode(pages[0], h)
	}
	switch {
	case h.Format > format:
		return nil, nil, fmt.Errorf("the journal of %s has format %d, and this version reads format %d", target, h.Format, format)
	case pages[0] == nil || err != nil:
		h = &head{Format: format} // A damaged journal is only history, and begins anew.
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
				h.addEvent(newEvent(h.Until, "unobserved", nil, nil, "nothing was recorded for "+length(gap), Load{}))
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

func (h *head) addEvent(e Event) { h.Events.Tail = append(h.Events.Tail, e) }

func (h *head) addScalerEvent(e scalerEvent) {
	id := e.id
	if id.At <= h.RecentAfter || slices.Contains(h.Recent, id) {
		return
	}
	h.addEvent(e.Event)
	if h.Recent = append(h.Recent, id); len(h.Recent) > maxRecent {
		h.RecentAfter, h.Recent = max(h.RecentAfter, h.Recent[0].At), h.Recent[1:]
	}
}

func (h *head) setConditions(at int64, o *Observation) {
	h.Open = slices.DeleteFunc(h.Open, func(c openCondition) bool {
		ended := !slices.ContainsFunc(o.Conditions, c.is)
		if ended {
			h.addEvent(newEvent(at, c.Kind+"_ended", o.Workers, o.Workers, c.Name+", after "+length(at-c.Since), o.Load))
		}
		return ended
	})
	for _, c := range o.Conditions {
		if !slices.ContainsFunc(h.Open, func(open openCondition) bool { return open.is(c) }) {
			h.Open = append(h.Open, openCondition{c, at})
			h.addEvent(newEvent(at, c.Kind, o.Workers, o.Workers, c.Name+": "+c.Reason, o.Load))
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
	size := 0
	for i, page := range slices.Backward(h.Events.Pages) {
		if size += page.Bytes; size > maxEventBytes {
			h.DroppedUntil, h.Events.Pages = page.Last, h.Events.Pages[i+1:]
			break
		}
	}
	return nil
}

// pageNames names every page that is in use, the head too.
func (h *head) pageNames() []string {
	all := append([]string{Head}, names(h.Events.Pages)...)
	for _, s := range h.Buckets {
		all = append(all, names(s.Pages)...)
	}
	return all
}

func length(ms int64) string {
	return human.Span((time.Duration(ms) * time.Millisecond).Round(time.Second))
}
