package rules

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/prometheus/model/labels"
)

// A checkpoint is what the rules' timers rest on.
type checkpoint struct {
	Series []savedSeries `json:"series,omitempty"`
	// Alerts gives when each began to hold, by rule.
	Alerts map[string][]savedAlert `json:"alerts,omitempty"`
}

type savedSeries struct {
	Labels labels.Labels `json:"labels"`
	Key    []byte        `json:"key"`
	// Rule is the id of the rule that records it, or empty if it is scraped.
	Rule string `json:"rule,omitempty"`
	// Values are bits, since JSON has no word for the NaN that marks a series as stale.
	Times  []int64  `json:"times"`
	Values []uint64 `json:"values"`
}

type savedAlert struct {
	Key   []byte    `json:"key"`
	Since time.Time `json:"since"`
}

// Checkpoint returns what the Evaluator remembers, as JSON for Restore: since when
// each alert has held, and the series that a rule reads from an earlier Tick.
func (e *Evaluator) Checkpoint() ([]byte, error) {
	c := checkpoint{Alerts: map[string][]savedAlert{}}
	selfReading := map[string]bool{}
	for _, r := range e.rules {
		if _, ok := r.reads[r.Record]; ok {
			selfReading[r.Record] = true
		}
		for key, since := range r.since {
			c.Alerts[r.id] = append(c.Alerts[r.id], savedAlert{[]byte(key), since})
		}
	}
	for name, f := range e.db {
		for _, s := range f.series {
			switch {
			case s.writer != scrapeWriter && (f.keep > 0 || selfReading[name]):
				c.Series = append(c.Series, save(s, e.rules[s.writer].id, s.samples))
			case strings.HasSuffix(name, "_total"):
				// A counter's last sample gives a rate at the very next Tick.
				c.Series = append(c.Series, save(s, "", s.samples[len(s.samples)-1:]))
			}
		}
	}
	return json.Marshal(c)
}

func save(s *series, rule string, samples []sample) savedSeries {
	saved := savedSeries{Labels: s.labels, Key: []byte(s.key), Rule: rule}
	for _, p := range samples {
		saved.Times, saved.Values = append(saved.Times, p.t), append(saved.Values, math.Float64bits(p.v))
	}
	return saved
}

// Restore gives a new Evaluator a Checkpoint, which may be from one with other Options.
// Nothing was seen for the length of downtime, so every timer is put back by that much.
// Like Checkpoint, it is for Spillway's own commands.
func (e *Evaluator) Restore(data []byte, downtime time.Duration) error {
	var c checkpoint
	if err := json.Unmarshal(data, &c); err != nil {
		return err
	}
	for _, r := range e.rules {
		r.since = map[string]time.Time{}
		for _, a := range c.Alerts[r.id] {
			r.since[string(a.Key)] = a.Since.Add(downtime)
		}
	}
	for _, saved := range c.Series {
		name := saved.Labels.Get(nameLabel)
		// No rule has the empty id of a scraped series, and -1 is scrapeWriter.
		writer := slices.IndexFunc(e.rules, func(r *rule) bool { return r.id == saved.Rule })
		f := e.db[name]
		if f == nil || writer < 0 && saved.Rule != "" || len(saved.Times) == 0 || len(saved.Times) != len(saved.Values) {
			continue
		}
		s := &series{labels: saved.Labels, key: string(saved.Key), writer: writer}
		for i, t := range saved.Times {
			p := sample{t, math.Float64frombits(saved.Values[i])}
			if writer != scrapeWriter { // A counter went on counting meanwhile.
				p.t += downtime.Milliseconds()
				if strings.HasSuffix(name, ":timestamp_seconds") && !math.IsNaN(p.v) {
					p.v += downtime.Seconds()
				}
			}
			s.samples = append(s.samples, p)
		}
		f.insert(s)
	}
	return nil
}
