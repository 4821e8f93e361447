package app

import (
	"slices"

	"github.com/spillway/spillway/internal/service/notify"
	"github.com/spillway/spillway/internal/service/store"
	"github.com/spillway/spillway/rules"
	"github.com/spillway/spillway/scaler"
)

// openNotifier gives every process a notifier. It has receivers only in one that acts.
func (a *App) openNotifier() (err error) {
	opts := notify.Options{Transport: a.opts.NotifyTransport, Logger: a.opts.Logger, Now: a.opts.Now}
	if a.scaler != nil {
		a.notifications, err = store.Open(store.Notifications(a.state))
		opts.Store, opts.Targets = a.notifications, a.scaler.Status
	}
	a.notifier = notify.New(opts)
	return err
}

func (a *App) notifies() bool { return a.scaler != nil && a.mode == scaler.Active && !a.opts.Rehearsal }

// notificationNotices says why messages do not arrive.
func (a *App) notificationNotices() []string {
	if len(a.parts.Load().receivers) > 0 && (a.mode == scaler.Disabled || a.mode == scaler.DryRun) {
		return []string{"No notifications are sent, because only a process that scales sends them"}
	}
	return a.notifier.Problems()
}

// judgedHere leaves out the alert that a target has no data, if only Prometheus sees that data.
func (a *App) judgedHere(alerts []rules.Alert) []rules.Alert {
	if a.opts.Evaluator == Embedded {
		return alerts
	}
	measuredHere := map[string]bool{}
	for _, t := range a.parts.Load().cfg.Targets {
		measuredHere[t.Name] = a.opts.Exporter && t.Source != ""
	}
	return slices.DeleteFunc(alerts, func(alert rules.Alert) bool {
		return alert.Labels["alertname"] == "SpillwayNoData" && !measuredHere[alert.Labels["target"]]
	})
}
