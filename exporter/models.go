package exporter

import (
	"encoding/json"
	"maps"
	"sync"
	"time"

	"github.com/spillway/spillway/internal/model"
)

// models holds each target's model, and its latest estimate.
type models struct {
	mu       sync.Mutex
	byTarget map[string]*modelled
}

type modelled struct {
	model    model.Model
	estimate model.Estimate
	// expires is when the estimate is too old to publish. It is zero if there is none.
	expires time.Time
}

// feed gives one source's result to the models of its pools.
func (m *models) feed(pools []*pool, res result) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, p := range pools {
		if !p.sized {
			continue
		}
		target := m.entry(p.Name)
		if res.err != nil {
			target.model, target.estimate = model.Step(target.model, model.Observation{Failed: true})
			continue
		}
		// A slow source gives the same result to several ticks. A restored model may be
		// ahead, by another host's clock, and takes that as a gap.
		if res.at.Equal(target.model.At) && !target.expires.IsZero() {
			continue
		}
		o := res.tally.targets[i].observation
		o.At, o.Interval = res.at, res.period.Seconds()
		target.model, target.estimate = model.Step(target.model, o)
		target.expires = res.at.Add(3*res.period + time.Minute)
	}
}

func (m *models) entry(target string) *modelled {
	if m.byTarget == nil {
		m.byTarget = map[string]*modelled{}
	}
	if m.byTarget[target] == nil {
		m.byTarget[target] = &modelled{}
	}
	return m.byTarget[target]
}

// estimate returns a target's estimate, as it stands beside a read from that time.
func (m *models) estimate(target string, at time.Time) model.Estimate {
	m.mu.Lock()
	defer m.mu.Unlock()
	if t := m.byTarget[target]; t != nil && at.Before(t.expires) {
		return t.estimate
	}
	return model.Estimate{Basis: model.Learning}
}

// learned is the checkpoint of one target.
type learned struct {
	// Source and Pool say what it was learned from.
	Source     string           `json:"source"`
	Pool       string           `json:"pool"`
	Model      model.Model      `json:"model"`
	Unserved   map[string]int64 `json:"unserved,omitempty"`
	Strangers  strangers        `json:"strangers,omitempty"`
	SawRunning bool             `json:"saw_running,omitzero"`
}

// Checkpoint returns what has been learned about the targets, as JSON for Restore.
func (e *Exporter) Checkpoint() ([]byte, error) {
	all := map[string]learned{}
	e.eachSizedPool(func(c *census, p *pool, m *modelled) {
		all[p.Name] = learned{p.Source, p.sizing.Pool, m.model, maps.Clone(p.unserved), maps.Clone(p.strangers), c.sawRunning}
	})
	return json.Marshal(all)
}

// Restore takes over a Checkpoint, for each target whose source and pool are the same.
func (e *Exporter) Restore(checkpoint []byte) error {
	var all map[string]learned
	if err := json.Unmarshal(checkpoint, &all); err != nil {
		return err
	}
	e.eachSizedPool(func(c *census, p *pool, m *modelled) {
		if l, ok := all[p.Name]; ok && l.Source == p.Source && l.Pool == p.sizing.Pool {
			m.model, p.unserved, c.sawRunning = l.Model, l.Unserved, c.sawRunning || l.SawRunning
			maps.Copy(p.strangers, l.Strangers)
		}
	})
	return nil
}

func (e *Exporter) eachSizedPool(visit func(*census, *pool, *modelled)) {
	e.models.mu.Lock()
	defer e.models.mu.Unlock()
	for _, r := range e.readers {
		r.census.mu.Lock()
		for _, p := range r.census.pools {
			if p.sized {
				visit(r.census, p, e.models.entry(p.Name))
			}
		}
		r.census.mu.Unlock()
	}
}
