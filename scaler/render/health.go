package render

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/spillway/spillway/scaler"
)

// An instance is failing if it has failed twice within crashWindow. The pause before a
// restart grows to some minutes, so a shorter time would lose sight of a crash loop.
const crashWindow = 12 * time.Minute

// A failure is an event of the type server_failed.
type failure struct {
	Event struct {
		Timestamp time.Time
		Details   struct {
			InstanceID string
			Reason     struct{ OOMKilled *struct{} }
		}
	}
}

// Health counts the service's instances, less those that keep failing. Render lists
// an instance without a state, so one that is starting passes for alive.
func (p *provider) Health(ctx context.Context) (scaler.Health, error) {
	var instances []struct{ ID string }
	var failures []failure
	err := p.get(ctx, "/instances", nil, &instances)
	if err == nil && len(instances) > 0 {
		since := p.now().Add(-crashWindow).UTC().Format(time.RFC3339)
		err = p.get(ctx, "/events", url.Values{"type": {"server_failed"}, "startTime": {since}, "limit": {"100"}}, &failures)
	}
	if err != nil {
		return scaler.Health{}, fmt.Errorf("list the instances of the Render service %s: %w", p.id, err)
	}
	var health scaler.Health
	for _, instance := range instances {
		if reason := p.whyFailing(instance.ID, failures); reason != "" {
			health.Failing, health.Reason = health.Failing+1, reason
		} else {
			health.Alive++
		}
	}
	return health, nil
}

// whyFailing returns "" for an instance that has failed at most once, or has stayed up since.
func (p *provider) whyFailing(id string, failures []failure) string {
	var last failure
	count := 0
	for _, f := range failures {
		if f.Event.Details.InstanceID != id {
			continue
		}
		if count++; f.Event.Timestamp.After(last.Event.Timestamp) {
			last = f
		}
	}
	switch {
	case count < 2 || p.now().Sub(last.Event.Timestamp) > crashWindow/2:
		return ""
	case last.Event.Details.Reason.OOMKilled != nil:
		return "out of memory"
	}
	return "crashed"
}
