package app

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/spillway/spillway/internal/service/loop"
	"github.com/spillway/spillway/internal/service/status"
	"github.com/spillway/spillway/rules"
	"github.com/spillway/spillway/scaler"
)

const (
	syncInterval = 2 * time.Second
	// firstSyncWait is how long a slow provider may keep the routes from opening.
	firstSyncWait = 3 * time.Second
)

// Start begins the background work, which goes on until ctx ends.
func (a *App) Start(ctx context.Context) error {
	a.announce(a.parts.Load().cfg)
	if err := a.startProviders(a.parts.Load()); err != nil {
		return err
	}
	var restoring sync.WaitGroup
	restoring.Go(func() { a.loop.Restore(ctx) })
	if a.scaler != nil {
		a.startSyncing(ctx)
	}
	restoring.Wait()

	if a.notifies() {
		a.work.Go(func() { a.notifier.Run(ctx) })
	}
	a.startJournal(ctx)
	a.work.Go(func() {
		for wait := time.Duration(0); sleep(ctx, wait); wait = syncInterval {
			a.loop.Persist(ctx)
		}
	})
	a.work.Go(func() {
		for wait := time.Duration(0); sleep(ctx, wait); {
			began := a.opts.Now()
			a.tick(ctx)
			wait = a.parts.Load().cfg.PollInterval - a.opts.Now().Sub(began)
		}
	})
	return nil
}

func (a *App) startSyncing(ctx context.Context) {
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
			a.work.Go(func() { a.askPlatforms(ctx) })
		}
	})
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// scrape reads the sources for a scraper or the page, within the timeout.
func (a *App) scrape(ctx context.Context, timeout time.Duration) loop.Reading {
	r := a.loop.Scrape(ctx, timeout)
	a.record(ctx, r)
	return r
}

func (a *App) record(ctx context.Context, r loop.Reading) {
	if ctx.Err() != nil {
		return // A scraper that hung up says nothing about the sources.
	}
	var statuses []scaler.Status
	if a.scaler != nil {
		statuses = a.scaler.Status()
	}
	a.history.Record(status.NewReading(r.At, r.Families, r.SourceErrs), a.parts.Load().cfg.Targets, statuses)
}

// tick turns the loop once. Under failover the rules run even while the pipeline
// decides, so that they have their history when it stops.
func (a *App) tick(ctx context.Context) {
	if a.opts.Evaluator == Failover {
		a.followPipeline()
	}
	r, alerts, err := a.loop.Tick(ctx, min(max(a.parts.Load().cfg.PollInterval*4/5, time.Second), readTimeout))
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		a.opts.Logger.Error("A rule failed", "err", err)
	}
	alerts = a.judgedHere(alerts)
	a.linkRunbooks(alerts)
	a.notifier.SetAlerts(alerts, a.loop.Pending())
	a.record(ctx, r)
	a.logAlerts(alerts)
	a.observeTick()
}

// logAlerts logs each alert for people as it starts and ends.
func (a *App) logAlerts(firing []rules.Alert) {
	type identity struct{ name, about string }
	index := func(alerts []rules.Alert) map[identity]rules.Alert {
		byID := map[identity]rules.Alert{}
		for _, alert := range alerts {
			var about []string
			for _, label := range []string{"target", "source", "queue", "budget", "receiver"} {
				if value := alert.Labels[label]; value != "" {
					about = append(about, value)
				}
			}
			byID[identity{alert.Labels["alertname"], strings.Join(about, " ")}] = alert
		}
		return byID
	}
	before := index(*a.firing.Swap(&firing))
	for id, alert := range index(firing) {
		if _, known := before[id]; !known {
			a.opts.Logger.Warn(alert.Annotations["description"], "alert", id.name, "runbook", alert.Annotations["runbook_url"])
		}
		delete(before, id)
	}
	for id := range before {
		a.opts.Logger.Info("An alert has ended", "alert", id.name, "about", id.about)
	}
}
