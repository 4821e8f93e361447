package report

import (
	"encoding/json"
	"io"
	"time"

	"github.com/spillway/spillway/internal/command/sim"
	"github.com/spillway/spillway/internal/command/sim/world"
)

type reportJSON struct {
	Start     time.Time        `json:"start,omitzero"`
	Policies  []policyJSON     `json:"policies"`
	Winner    *winnerJSON      `json:"winner,omitzero"`
	Levels    []levelJSON      `json:"levels,omitzero"`
	Unwatched []unwatchedQueue `json:"unwatched_queues,omitzero"`
	Notes     []string         `json:"notes,omitzero"`
}

type jobsJSON struct {
	Name           string  `json:"name"`
	Jobs           int64   `json:"jobs"`
	LateRatio      float64 `json:"late_ratio"`
	P95WaitSeconds float64 `json:"p95_wait_seconds"`
}

type figuresJSON struct {
	jobsJSON
	WorkerHours     float64 `json:"worker_hours"`
	Cost            float64 `json:"cost"`
	Changes         int     `json:"changes"`
	InterruptedJobs int64   `json:"interrupted_jobs"`
	Seconds         float64 `json:"seconds"`
	DrainHours      float64 `json:"drain_worker_hours,omitzero"`
	DrainCost       float64 `json:"drain_cost,omitzero"`
	Refused         int64   `json:"refused_requests,omitzero"`
	HeldSeconds     float64 `json:"held_by_budget_seconds,omitzero"`
}

type policyJSON struct {
	figuresJSON
	Tuning  string        `json:"tuning,omitzero"`
	Loads   []figuresJSON `json:"loads"`
	Actions []actionJSON  `json:"actions"`
	Pools   []poolJSON    `json:"pools,omitzero"`
	Queues  []queueJSON   `json:"queues,omitzero"`
	Budgets []budgetJSON  `json:"budgets,omitzero"`
}

type poolJSON struct {
	figuresJSON
	Tuning      string       `json:"tuning,omitzero"`
	PromiseKept bool         `json:"promise_kept"`
	PeakWorkers int          `json:"peak_workers"`
	MonthlyCost float64      `json:"monthly_cost"`
	Actions     []actionJSON `json:"actions"`
}

type queueJSON struct {
	jobsJSON
	InterruptedJobs  int64    `json:"interrupted_jobs"`
	ThresholdSeconds float64  `json:"threshold_seconds"`
	Pools            []string `json:"pools"`
}

type budgetJSON struct {
	Name  string  `json:"name"`
	Limit float64 `json:"limit"`
	Peak  float64 `json:"peak"`
}

type actionJSON struct {
	AtSeconds float64 `json:"at_seconds"`
	Workers   int     `json:"workers"`
}

type winnerJSON struct {
	Name        string  `json:"name"`
	PromiseKept bool    `json:"promise_kept"`
	MonthlyCost float64 `json:"monthly_cost"`
	Summary     string  `json:"summary"`
}

type levelJSON struct {
	OnTime   float64     `json:"on_time,omitzero"`
	Promised bool        `json:"promised"`
	Verdict  sim.Verdict `json:"verdict"`
	Why      []string    `json:"why,omitzero"`
	// The rest is absent if the load is too short.
	MonthlyCost *float64    `json:"monthly_cost,omitzero"`
	Settings    string      `json:"settings,omitzero"`
	Result      *policyJSON `json:"result,omitzero"`
}

// JSON writes each policy's figures and every change that it made, and the recommendation.
func (r Report) JSON(w io.Writer) error {
	out := reportJSON{Start: r.Loads[0].Start, Unwatched: r.unwatched(), Notes: r.notes()}
	for _, result := range r.Results {
		out.Policies = append(out.Policies, r.policyJSON(r.Options, result))
	}
	if best := r.best(); len(r.Results) > 1 && best.Total.Jobs > 0 {
		out.Winner = &winnerJSON{best.Policy, r.Options.Keeps(best.Total), best.Total.MonthlyCost(), r.winner()}
	}
	for _, l := range r.Levels {
		level := levelJSON{OnTime: float64(l.OnTime), Promised: l.Promised, Verdict: l.Verdict, Why: l.Why}
		if l.Verdict != sim.TooShort {
			var err error
			if level.Settings, err = settingsOf(l.Pools, r.Options.Web); err != nil {
				return err
			}
			level.MonthlyCost, level.Result = new(l.Result.Total.MonthlyCost()), new(r.policyJSON(l.Goal, l.Result))
		}
		out.Levels = append(out.Levels, level)
	}
	return json.NewEncoder(w).Encode(out)
}

// policyJSON takes the options whose promises the result is held to.
func (r Report) policyJSON(o sim.Options, result sim.Result) policyJSON {
	p := policyJSON{figuresJSON: figuresOf(result.Policy, result.Total), Tuning: result.Tuning, Actions: actionsOf(result.Total)}
	for i, outcome := range result.ByLoad {
		p.Loads = append(p.Loads, figuresOf(r.Loads[i].Name, outcome))
	}
	for _, use := range o.BudgetUses(result) {
		p.Budgets = append(p.Budgets, budgetJSON(use))
	}
	if !r.namesQueues() {
		return p
	}
	for i, pool := range result.Total.Pools {
		p.Pools = append(p.Pools, poolJSON{
			figuresOf(pool.Name, pool), result.Tunings[i], o.AllPools()[i].KeptBy(pool), pool.PeakWorkers(), pool.MonthlyCost(), actionsOf(pool),
		})
	}
	pools := r.poolsByQueue()
	for _, q := range result.Total.Queues {
		p.Queues = append(p.Queues, queueJSON{jobsOf(q.Name, q), q.Interrupted, q.Threshold.Seconds(), pools[q.Name]})
	}
	return p
}

func jobsOf(name string, o *world.Outcome) jobsJSON {
	return jobsJSON{name, o.Jobs, o.LateRatio(), o.Wait(0.95).Round(time.Millisecond).Seconds()}
}

func figuresOf(name string, o *world.Outcome) figuresJSON {
	return figuresJSON{
		jobsOf(name, o), o.WorkerHours, o.Cost, o.Changes, o.Interrupted, o.Scored.Seconds(),
		o.DrainHours, o.DrainCost, o.Refused, o.HeldByBudget.Seconds(),
	}
}

func actionsOf(o *world.Outcome) []actionJSON {
	actions := []actionJSON{}
	for _, a := range o.Actions {
		actions = append(actions, actionJSON{a.At.Seconds(), a.Workers})
	}
	return actions
}
