// Package notify tells people of alerts and scaling events, through Slack, Sentry, a
// webhook or Alertmanager.
//
// It runs beside the scaler and only looks on, so it can never hold a change up. Replicas
// share a record for each receiver, and the one that claims a message in it sends it.
package notify

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/spillway/spillway/rules"
	"github.com/spillway/spillway/scaler"
)

const (
	// stepInterval is the time between two looks for news.
	stepInterval = 2 * time.Second
	// shutdownGrace lets a message that is under way arrive, so that it is not sent again.
	shutdownGrace = 3 * time.Second

	// A process that has just started may not yet have found an alert that fired before. It
	// takes none to have ended within warmUp, nor within longWarmUp while it is pending.
	warmUp     = 150 * time.Second
	longWarmUp = 10 * time.Minute
)

// Options are what a Notifier keeps for its whole life.
type Options struct {
	// Store holds the receivers' records, and nothing else.
	Store scaler.Store
	// Targets must not block.
	Targets func() []scaler.Status
	// Transport is nil for the default one.
	Transport http.RoundTripper
	Logger    *slog.Logger
	Now       func() time.Time
}

// A Notifier is safe for concurrent use. It is a prometheus.Collector.
type Notifier struct {
	opts    Options
	metrics metrics

	// mu is never held during a call to the store or a receiver.
	mu      sync.Mutex
	senders []*sender
	alerts  evaluation
}

// An evaluation is what this replica's rules last found.
type evaluation struct {
	// firing is by fingerprint, and pending holds names.
	firing  map[string]rules.Alert
	pending []string
	// firstAt is the time of the first evaluation.
	firstAt time.Time
}

// New returns a Notifier with no receivers.
func New(opts Options) *Notifier { return &Notifier{opts: opts, metrics: newMetrics()} }

// SetReceivers replaces the receivers.
func (n *Notifier) SetReceivers(receivers []*Receiver) {
	n.mu.Lock()
	defer n.mu.Unlock()
	senders := make([]*sender, len(receivers))
	for i, r := range receivers {
		key := r.key()
		if old := slices.IndexFunc(n.senders, func(s *sender) bool { return s.record.key == key }); old >= 0 {
			senders[i] = n.senders[old]
		} else {
			senders[i] = newSender(r, n.opts)
		}
		senders[i].configured.Store(&configured{r, n.opts.Now().UTC()})
	}
	n.senders = senders
}

// SetAlerts takes the alerts for people that fire after an evaluation, and the names of
// those that hold but have not yet lasted long enough.
func (n *Notifier) SetAlerts(firing []rules.Alert, pending []string) {
	byID := make(map[string]rules.Alert, len(firing))
	for _, a := range firing {
		byID[fingerprint(a.Labels)] = a
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.alerts.firing, n.alerts.pending = byID, pending; n.alerts.firstAt.IsZero() {
		n.alerts.firstAt = n.opts.Now()
	}
}

func (n *Notifier) current() ([]*sender, evaluation) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.senders, n.alerts
}

// Run sends messages until ctx ends. A slow receiver delays no other.
func (n *Notifier) Run(ctx context.Context) {
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	ticker := time.NewTicker(stepInterval)
	defer ticker.Stop()
	var steps sync.WaitGroup
	for {
		select {
		case <-ctx.Done():
			defer time.AfterFunc(shutdownGrace, cancel).Stop()
			steps.Wait()
			return
		case <-ticker.C:
		}
		senders, alerts := n.current()
		targets := sync.OnceValue(n.opts.Targets)
		for _, s := range senders {
			if s.busy.TryLock() {
				steps.Go(func() {
					defer s.busy.Unlock()
					s.step(lingering, alerts, targets)
				})
			}
		}
	}
}

// Problems has a sentence for each receiver whose last message failed, on any replica.
func (n *Notifier) Problems() (problems []string) {
	senders, _ := n.current()
	for _, s := range senders {
		if err := s.lastError(); err != "" {
			problems = append(problems, fmt.Sprintf("Notifications do not reach the receiver %s: %s", s.configured.Load().Name, err))
		}
	}
	return problems
}

// warm says whether the rules have run long enough to have found an alert of that name.
func (e evaluation) warm(name string, now time.Time) bool {
	ran := now.Sub(e.firstAt)
	return !e.firstAt.IsZero() && (ran >= longWarmUp || ran >= warmUp && !slices.Contains(e.pending, name))
}
