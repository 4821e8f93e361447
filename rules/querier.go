package rules

import (
	"context"
	"sort"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/prometheus/prometheus/tsdb/chunks"
	"github.com/prometheus/prometheus/util/annotations"
)

// Querier gives the query engine its view of the database.
func (d database) Querier(int64, int64) (storage.Querier, error) {
	return querier{storage.NoopQuerier(), d}, nil
}

// A querier selects series. PromQL needs none of the other methods.
type querier struct {
	storage.LabelQuerier
	db database
}

func (q querier) Select(_ context.Context, _ bool, hints *storage.SelectHints, matchers ...*labels.Matcher) storage.SeriesSet {
	f := q.db[metricName(matchers)]
	if f == nil {
		return storage.EmptySeriesSet()
	}
	set := &seriesSet{rest: make([]selection, 0, len(f.series))}
	for _, s := range f.series {
		if s.matches(matchers) {
			set.rest = append(set.rest, selection{s.labels, within(s.samples, hints)})
		}
	}
	return set
}

// within returns the samples that a selector can use. The engine steps through
// all that it is given, even if it wants only the newest.
func within(samples []sample, hints *storage.SelectHints) []sample {
	if hints == nil {
		return samples
	}
	end := len(samples)
	for end > 0 && samples[end-1].t > hints.End {
		end--
	}
	if hints.Range == 0 && hints.Step == 0 {
		return samples[max(end-1, 0):end]
	}
	return samples[sort.Search(end, func(i int) bool { return samples[i].t >= hints.Start }):end]
}

func metricName(matchers []*labels.Matcher) string {
	for _, m := range matchers {
		if m.Name == nameLabel && m.Type == labels.MatchEqual {
			return m.Value
		}
	}
	return ""
}

type seriesSet struct {
	at   *selection
	rest []selection
}

func (s *seriesSet) Next() bool {
	if len(s.rest) == 0 {
		return false
	}
	s.at, s.rest = &s.rest[0], s.rest[1:]
	return true
}

func (s *seriesSet) At() storage.Series                { return s.at }
func (s *seriesSet) Err() error                        { return nil }
func (s *seriesSet) Warnings() annotations.Annotations { return nil }

func (s *series) matches(matchers []*labels.Matcher) bool {
	for _, m := range matchers {
		if m.Name != nameLabel && !m.Matches(s.labels.Get(m.Name)) {
			return false
		}
	}
	return true
}

// A selection is the part of a series that one selector reads.
type selection struct {
	labels  labels.Labels
	samples []sample
}

func (s *selection) Labels() labels.Labels { return s.labels }

func (s *selection) Iterator(reuse chunkenc.Iterator) chunkenc.Iterator {
	if it, ok := reuse.(interface{ Reset(storage.Samples) }); ok {
		it.Reset(s)
		return reuse
	}
	return storage.NewListSeriesIterator(s)
}

func (s *selection) Get(i int) chunks.Sample { return &s.samples[i] }
func (s *selection) Len() int                { return len(s.samples) }

func (s *sample) T() int64                      { return s.t }
func (s *sample) ST() int64                     { return 0 }
func (s *sample) F() float64                    { return s.v }
func (s *sample) H() *histogram.Histogram       { return nil }
func (s *sample) FH() *histogram.FloatHistogram { return nil }
func (s *sample) Type() chunkenc.ValueType      { return chunkenc.ValFloat }
func (s *sample) Copy() chunks.Sample           { return new(*s) }
