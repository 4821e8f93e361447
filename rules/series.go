package rules

import (
	"math"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
)

// A database holds the metrics that the rules read, each for as long as they
// look back. Unlike Prometheus's TSDB it needs no disk and no compaction, and
// its size is the same after a month as after an hour.
type database map[string]*family

type family struct {
	keep   int64 // Milliseconds.
	series []*series
	byKey  map[string]*series
	// changes counts the times that a series began, ended or took a new value.
	changes uint64
}

type series struct {
	labels  labels.Labels
	key     string
	writer  int
	samples []sample
}

type sample struct {
	t int64
	v float64
}

// add appends a sample to the series with that key, and returns false if there
// is no such series yet.
func (f *family) add(key []byte, at int64, v float64) bool {
	s := f.byKey[string(key)]
	if s == nil || math.Float64bits(s.samples[len(s.samples)-1].v) != math.Float64bits(v) {
		f.changes++
	}
	if s != nil && s.samples[len(s.samples)-1].t < at {
		s.samples = append(s.samples, sample{at, v})
	} else if s != nil {
		s.samples[len(s.samples)-1].v = v
	}
	return s != nil
}

func (f *family) create(key []byte, lset labels.Labels, writer int, at int64, v float64) {
	f.insert(&series{labels: lset, key: string(key), writer: writer, samples: []sample{{at, v}}})
}

func (f *family) insert(s *series) {
	f.byKey[s.key] = s
	f.series = append(f.series, s)
}

// settle ends a writer's turn. As in Prometheus, its series that got no sample
// go stale. Samples that no rule can reach any more are dropped.
func (f *family) settle(writer int, at int64) {
	live := f.series[:0]
	for _, s := range f.series {
		if s.writer == writer {
			if last := s.samples[len(s.samples)-1]; last.t < at && !value.IsStaleNaN(last.v) {
				s.samples = append(s.samples, sample{at, math.Float64frombits(value.StaleNaN)})
				f.changes++
			}
			// The newest sample from before the range stays, for an offset.
			for len(s.samples) > 1 && s.samples[1].t <= at-f.keep {
				if len(s.samples) == 2 {
					s.samples[0] = s.samples[1] // Reuses the array.
					s.samples = s.samples[:1]
				} else {
					s.samples = s.samples[1:]
				}
			}
			if len(s.samples) == 1 && value.IsStaleNaN(s.samples[0].v) {
				delete(f.byKey, s.key)
				continue
			}
		}
		live = append(live, s)
	}
	clear(f.series[len(live):])
	f.series = live
}
