package exporter

import (
	"encoding/json"
	"maps"
	"sync"
	"time"

	"github.com/spillway/spillway/exporter/internal/wait"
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
	// madeFor is the count that the estimate was made for, and count returns the present one.
	madeFor int
	count   func(target string) (int, bool)
	// A limiter's target has web in place of model, and the reports that it was last fed.
	web     model.Web
	reports replicaReports
	// expires is when the estimate is too old to publish. It is zero if there is none.
	expires time.Time
}

// feed gives one source's result to the models of its pools.
func (m *models) feed(pools []*pool, res result, count func(target string) (int, bool)) {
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
		target.expires, target.madeFor, target.count = res.expiry(), o.Count, count
	}
}

// feedWeb does the same for the targets of its limiters.
func (m *models) feedWeb(res result, count func(target string) (int, bool)) {
	if len(res.webPools) == 0 {
		return
	}
	limiters := readLimiters(res.snapshot.Metrics)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, p := range res.webPools {
		target, reports := m.entry(p.name), limiters[p.sizing.Limiter]
		if res.err != nil || len(reports) == 0 {
			target.estimate = model.Estimate{Basis: model.Learning}
			continue
		}
		if res.at.Equal(target.web.At) && !target.expires.IsZero() {
			continue
		}
		o := reports.observe(target.reports)
		o.At, o.Interval, o.OnTime, o.MaxWorkers = res.at, res.period.Seconds(), p.sizing.OnTime, p.sizing.MaxWorkers
		o.Count, o.CountKnown = count(p.name)
		target.web, target.estimate = model.StepWeb(target.web, o)
		target.reports, target.expires = reports, res.expiry()
		target.madeFor, target.count = o.Count, count
	}
}

// expiry returns when an estimate that was made from the result is too old to publish.
func (res result) expiry() time.Time { return res.at.Add(3*res.period + time.Minute) }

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
	t := m.byTarget[target]
	if t == nil || !at.Before(t.expires) {
		return model.Estimate{Basis: model.Learning}
	}
	// An estimate up to the count may only mean "no change". If someone has lowered the count
	// since, it would undo that, so the next one is awaited.
	e := t.estimate
	if count, known := t.count(target); known && count < e.Workers && e.Workers <= t.madeFor {
		e.Known = false
	}
	return e
}

// learned is the checkpoint of one target.
type learned struct {
	// Source and Pool say what it was learned from.
	Source     string                    `json:"source"`
	Pool       string                    `json:"pool"`
	Model      model.Model               `json:"model,omitzero"`
	Limiter    string                    `json:"limiter,omitempty"`
	Web        model.Web                 `json:"web,omitzero"`
	Unserved   map[string]int64          `json:"unserved,omitempty"`
	Strangers  strangers                 `json:"strangers,omitempty"`
	SawRunning bool                      `json:"saw_running,omitzero"`
	Coarse     bool                      `json:"coarse,omitzero"`
	Waits      map[string]wait.Estimator `json:"waits,omitempty"`
}

// Checkpoint returns what has been learned about the targets, as JSON for Restore.
func (e *Exporter) Checkpoint() ([]byte, error) {
	all := map[string]learned{}
	e.eachSizedPool(func(c *census, p *pool, m *modelled) {
		all[p.Name] = learned{
			Source: p.Source, Pool: p.sizing.Pool, Model: m.model,
			Unserved: maps.Clone(p.unserved), Strangers: maps.Clone(p.strangers), SawRunning: c.sawRunning,
			Coarse: c.coarse, Waits: c.waitsOf(p),
		}
	})
	e.eachWebPool(func(p webPool, m *modelled) {
		all[p.name] = learned{Source: p.sizing.Source, Pool: p.sizing.Pool, Limiter: p.sizing.Limiter, Web: m.web}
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
			c.coarse = c.coarse || l.Coarse
			c.restoreWaits(l.Waits)
		}
	})
	e.eachWebPool(func(p webPool, m *modelled) {
		if l := all[p.name]; l.Source == p.sizing.Source && l.Pool == p.sizing.Pool && l.Limiter == p.sizing.Limiter {
			m.web = l.Web
		}
	})
	return nil
}

func (e *Exporter) eachWebPool(visit func(webPool, *modelled)) {
	e.models.mu.Lock()
	defer e.models.mu.Unlock()
	for _, r := range e.readers {
		for _, p := range r.webPools {
			visit(p, e.models.entry(p.name))
		}
	}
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
