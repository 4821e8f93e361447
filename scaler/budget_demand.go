package scaler

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"strings"
	"time"
)

const (
	// demandAction is the label spillway_action of the alert that reports a demand.
	demandAction = "report_demand"
	// demandPrefix and a target's name make the key of its demand.
	demandPrefix = "budget_demand:"
	// demandRefresh is how often a demand is stored while its counts stay the same.
	demandRefresh = 5 * time.Second
	// demandLifetime allows for Prometheus, which may send a firing alert only every two minutes.
	demandLifetime = 150 * time.Second
)

// A demand is what a target asks of a budget that binds, as the rules report it. It is
// stored, since a load balancer hands each alert to a single replica. Only the fairness
// of the shares depends on it, never the limit.
type demand struct {
	Format int `json:"format"`
	// Wanted is the count that the policy asks for, and Needed the same without headroom.
	Wanted int `json:"wanted"`
	Needed int `json:"needed"`
	// LatencyRatio is above 1 from LateSince on.
	LatencyRatio float64   `json:"latency_ratio"`
	LateSince    time.Time `json:"late_since,omitzero"`
	MeasuredAt   time.Time `json:"measured_at"`
	// Inferred marks one that was taken from a refused scale-up, as no rule reported any.
	Inferred bool `json:"inferred,omitzero"`
}

func (d demand) fresh(now time.Time) bool { return now.Sub(d.MeasuredAt).Abs() <= demandLifetime }

// replaces says whether d is news, given the stored demand.
func (d demand) replaces(stored demand, now time.Time) bool {
	same := d.Wanted == stored.Wanted && d.Needed == stored.Needed && (d.LatencyRatio > 1) == (stored.LatencyRatio > 1)
	switch age := d.MeasuredAt.Sub(stored.MeasuredAt); {
	case !stored.fresh(now):
		return true
	case d.Inferred != stored.Inferred:
		return stored.Inferred
	default:
		return age >= demandRefresh || age >= 0 && !same
	}
}

// decodeDemand takes what it cannot read for no demand.
func decodeDemand(raw []byte) (d demand) {
	if json.Unmarshal(raw, &d) != nil || d.Format != stateFormat {
		return demand{}
	}
	return d
}

func decodeDemands(records map[string][]byte) map[string]demand {
	demands := map[string]demand{}
	for key, raw := range records {
		if name, ok := strings.CutPrefix(key, demandPrefix); ok {
			demands[name] = decodeDemand(raw)
		}
	}
	return demands
}

func parseDemand(labels, annotations map[string]string) (demand, error) {
	var err error
	number := func(where string, fields map[string]string, name string) float64 {
		n, ok := parseNumber(fields[name])
		if (!ok || n > 1<<40) && err == nil {
			err = fmt.Errorf("the %s %s is %s: want a number of 0 or more", where, name, quote(fields[name]))
		}
		return n
	}
	count := func(name string) int { return int(math.Ceil(min(number("label", labels, name), maxCount))) }
	d := demand{
		Wanted: count("wanted"), Needed: count("needed"),
		LatencyRatio: number("annotation", annotations, "latency_ratio"),
		MeasuredAt:   time.UnixMilli(int64(number("annotation", annotations, "measured_at") * 1000)),
	}
	return d, err
}

func (s *Scaler) handleDemand(ctx context.Context, labels, annotations map[string]string) Result {
	t := (*s.targets.Load())[labels["target"]]
	d, err := parseDemand(labels, annotations)
	switch {
	case err != nil:
		return s.report(t, decision{}, refuse(outcomeInvalid, err.Error()))
	case t == nil:
		return s.report(nil, decision{}, refuse(outcomeUnknown, fmt.Sprintf("no target is named %s", quote(labels["target"]))))
	case t.budgetSet == nil:
		return s.report(t, decision{}, refuse(outcomeIgnored, "the target has no budget"))
	case !d.fresh(t.now()):
		return s.report(t, decision{}, refuse(outcomeOldEvidence, "the demand was not measured of late, by this host's clock"))
	case t.mode == Disabled:
		return s.report(t, decision{}, refuse(outcomeDisabled, "scaling is disabled"))
	}
	if err := t.storeDemand(ctx, d); err != nil {
		return s.report(t, decision{}, storeRefusal(err))
	}
	return Result{Target: t.Name, Outcome: outcomeDemand, Reason: "the demand is noted"}
}

// storeDemand needs no lock. If another replica stores one at the same moment, that will do.
func (t *target) storeDemand(ctx context.Context, d demand) error {
	shared, now := t.budgetSet.shared, t.now()
	if !d.replaces(shared.current().demands[t.Name], now) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	old, err := t.store.Load(ctx, demandPrefix+t.Name)
	stored := decodeDemand(old)
	if err != nil || !d.replaces(stored, now) {
		return err
	}
	if d.Format = stateFormat; d.LatencyRatio > 1 {
		if d.LateSince = stored.LateSince; d.LateSince.IsZero() || !stored.fresh(now) {
			d.LateSince = now
		}
	}
	raw, err := json.Marshal(d)
	if err != nil {
		return err
	}
	if _, err := t.store.Swap(ctx, demandPrefix+t.Name, old, raw); err != nil {
		return err
	}
	shared.mu.Lock()
	defer shared.mu.Unlock()
	demands := map[string]demand{}
	maps.Copy(demands, shared.records.demands)
	demands[t.Name], shared.records.demands = d, demands
	return nil
}
