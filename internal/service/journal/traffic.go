package journal

import (
	"context"
	"slices"
	"time"

	"github.com/spillway/spillway/internal/base/sizing"
)

const (
	// A source's steps are kept for trafficRetention, as far as they fit in maxTrafficBytes.
	trafficRetention = 8 * day
	maxTrafficBytes  = 2_000_000
	// trafficPage is the longest time that one Traffic covers, which bounds the memory for it.
	trafficPage = 3 * hour
)

// sourceKey is the name under which a source is stored, which no target can have.
func sourceKey(source string) string { return "+" + source }

// Traffic is the load of some sources, to replay.
type Traffic struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Next is nil unless this is only the first part of the period. The rest begins then.
	Next    *time.Time      `json:"next"`
	Sources []SourceTraffic `json:"sources"`
}

// SourceTraffic is one source's part of a Traffic.
type SourceTraffic struct {
	Name  string              `json:"name"`
	Pools []sizing.PoolTraits `json:"pools"`
	Steps []Step              `json:"steps"`
}

// RecordTraffic takes each read of a source, and only holds it in memory.
func (j *Journal) RecordTraffic(t sizing.Traffic) {
	j.mu.Lock()
	defer j.mu.Unlock()
	key := sourceKey(t.Source)
	if j.meters[key] == nil {
		j.meters[key] = &meter{}
	}
	j.meters[key].add(t)
}

// addMetered adds to a head whatever this process has of a source that is new to it.
func (h *head) addMetered(m meter) {
	for _, s := range m.steps {
		// Another replica's steps begin at other times. Half a step twice would be a false burst.
		if s.From >= h.Until {
			h.Traffic.Tail, h.Until = append(h.Traffic.Tail, s), s.To
		}
	}
	if m.pools != nil {
		h.Pools = m.pools
	}
}

// metered returns a copy of what is in memory of a source.
func (j *Journal) metered(key string) meter {
	j.mu.Lock()
	defer j.mu.Unlock()
	if m := j.meters[key]; m != nil {
		return meter{steps: slices.Clone(m.steps), pools: m.pools}
	}
	return meter{}
}

// Traffic returns the steps that begin in the first hours of a period.
func (j *Journal) Traffic(ctx context.Context, period Period, sources []string) (Traffic, error) {
	t := Traffic{From: period.From, To: period.To, Sources: []SourceTraffic{}}
	from, to := period.From.UnixMilli(), period.To.UnixMilli()
	if to-from > trafficPage {
		to = from + trafficPage
		t.Next = new(time.UnixMilli(to).UTC())
	}
	for _, name := range sources {
		// A page is also missing if the writer has just replaced it, hence a second try.
		source, lost, err := j.traffic(ctx, name, from, to)
		if lost && err == nil {
			source, _, err = j.traffic(ctx, name, from, to)
		}
		if err != nil {
			return t, err
		}
		t.Sources = append(t.Sources, source)
	}
	return t, nil
}

func (j *Journal) traffic(ctx context.Context, source string, from, to int64) (t SourceTraffic, lost bool, err error) {
	key := sourceKey(source)
	m := j.metered(key) // First, as in report.
	h, _, err := j.loadHead(ctx, key)
	if err != nil {
		return t, false, err
	}
	h.addMetered(m)
	p := &pages{Journal: j, target: key, head: h}
	steps, err := readPages[Step](ctx, p, h.Traffic.overlapping(from, to))
	steps = slices.DeleteFunc(append(steps, h.Traffic.Tail...), func(s Step) bool { return s.From < from || s.From >= to })
	return SourceTraffic{Name: source, Pools: h.Pools, Steps: steps}, p.lost, err
}
