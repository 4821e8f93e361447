package app

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/spillway/spillway/internal/service/status"
	"github.com/spillway/spillway/rules"
)

const (
	syncInterval = 2 * time.Second
	// firstSyncWait is how long a slow provider may keep the routes from opening.
	firstSyncWait = 3 * time.Second
)

// Start begins the background work, which goes on until ctx ends.
func (a *App) Start(ctx context.Context) error {
	a.announce(a.parts.Load().cfg)
	if a.scaler == nil {
		return nil
	}
	if err := a.startProviders(); err != nil {
		return err
	}

	synced := make(chan struct{})
	a.work.Go(func() {
		a.scaler.Sync(ctx)
		close(synced)
	})
	select {
	case <-synced:
	case <-time.After(firstSyncWait):
	}
	a.work.Go(func() {
		for sleep(ctx, syncInterval) {
			a.work.Go(func() { a.scaler.Sync(ctx) })
		}
	})
	if a.opts.Evaluator != External {
		a.work.Go(func() { a.evaluate(ctx) })
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// A reading is the product's metrics at one moment.
type reading struct {
	at         time.Time
	families   []*dto.MetricFamily
	sourceErrs map[string]error
}

// gather reads the sources, within the timeout, and adds the scaler's metrics.
func (a *App) gather(ctx context.Context, timeout time.Duration) reading {
	r := reading{at: a.opts.Now()}
	registry := prometheus.NewRegistry()
	registry.MustRegister(a.reloadOK, a.reloadedAt)
	if a.scaler != nil {
		registry.MustRegister(a.scaler)
	}
	p := a.parts.Load()
	if e := p.exporter; e != nil {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		var measured prometheus.Collector
		measured, r.sourceErrs = e.Read(ctx)
		registry.MustRegister(measured)
	}
	var err error
	if r.families, err = registry.Gather(); err != nil {
		a.opts.Logger.Error("Some metrics were dropped", "err", err)
	}
	if ctx.Err() == nil { // A scraper that hung up says nothing about the sources.
		a.history.Record(status.NewReading(r.at, r.families, r.sourceErrs), p.cfg.Targets)
	}
	return r
}

// evaluate is the embedded evaluator's loop.
func (a *App) evaluate(ctx context.Context) {
	var loop embedded
	for wait := time.Duration(0); sleep(ctx, wait); {
		began := a.opts.Now()
		a.tick(ctx, &loop)
		wait = a.parts.Load().cfg.PollInterval - a.opts.Now().Sub(began)
	}
}

// embedded is what the evaluator's loop remembers between ticks.
type embedded struct {
	deciding bool
	// busy holds the targets whose last decisions are still being carried out.
	busy sync.Map
}

func (a *App) tick(ctx context.Context, loop *embedded) {
	p := a.parts.Load()
	r := a.gather(ctx, min(max(p.cfg.PollInterval*4/5, time.Second), readTimeout))
	if ctx.Err() != nil {
		return
	}
	// The rules run even while the pipeline decides, so that they have their
	// history when it stops.
	alerts, err := p.evaluator.Tick(ctx, a.opts.Now(), r.families)
	if err != nil && ctx.Err() == nil {
		a.opts.Logger.Error("A rule failed", "err", err)
	}

	decisions := map[string][]rules.Alert{}
	var forPeople []rules.Alert
	for _, alert := range alerts {
		if alert.Labels["spillway_action"] != "" {
			decisions[alert.Labels["target"]] = append(decisions[alert.Labels["target"]], alert)
		} else if alert.Labels["severity"] != "" {
			forPeople = append(forPeople, alert)
		}
	}
	a.logAlerts(forPeople)
	if !a.inCharge(loop) {
		return
	}
	for target, alerts := range decisions {
		if _, busy := loop.busy.LoadOrStore(target, true); busy {
			continue
		}
		a.work.Go(func() {
			defer loop.busy.Delete(target)
			for _, alert := range alerts {
				a.scaler.Handle(ctx, alert.Labels, alert.Annotations)
			}
		})
	}
}

// inCharge says whether the embedded evaluator's decisions count. Should both it
// and the pipeline decide for a moment, the revision lets only one through.
func (a *App) inCharge(loop *embedded) bool {
	if a.opts.Evaluator == Embedded {
		return true
	}
	_, alive := a.scaler.Heartbeat()
	if !alive && !loop.deciding {
		a.opts.Logger.Warn("The embedded evaluator takes over, as there is no heartbeat")
	} else if alive && loop.deciding {
		a.opts.Logger.Info("The embedded evaluator hands back to the alert pipeline")
	}
	loop.deciding = !alive
	return loop.deciding
}

// logAlerts logs each alert for people as it starts and ends, since the embedded
// evaluator has nobody to send it to.
func (a *App) logAlerts(firing []rules.Alert) {
	index := func(alerts []rules.Alert) map[[3]string]rules.Alert {
		byName := map[[3]string]rules.Alert{}
		for _, alert := range alerts {
			byName[[3]string{alert.Labels["alertname"], alert.Labels["target"], alert.Labels["source"]}] = alert
		}
		return byName
	}
	before := index(*a.firing.Swap(&firing))
	for id, alert := range index(firing) {
		if _, known := before[id]; !known {
			a.opts.Logger.Warn(alert.Annotations["description"], "alert", id[0], "runbook", alert.Annotations["runbook_url"])
		}
		delete(before, id)
	}
	for id := range before {
		a.opts.Logger.Info("An alert has ended", "alert", id[0], "about", id[1]+id[2])
	}
}
