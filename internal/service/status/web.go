package status

import (
	"fmt"
	"slices"

	"github.com/spillway/spillway/internal/model"
)

// webSizing is sizing for a limiter's target.
func (s situation) webSizing(mayShrink bool) string {
	m := s.measured
	switch kept := value(s.rules.queuedLeast); {
	case s.limiter == nil:
		return ""
	case mayShrink && kept > value(m.needed):
		return fmt.Sprintf("requests queued at this traffic within the last hour, so it keeps %d", min(int(kept), s.status.Workers))
	case m.basis == model.NoCount:
		return "the exporter does not know the count, so the rules alone size it"
	case m.needed == nil || m.requestsPerWorker == nil:
		return m.sizing(mayShrink)
	}
	needs := "it needs " + Count(int(*m.needed), "worker")
	if why := m.promise.headroom(m.basis); why != "" {
		return needs + why
	}
	rising := ""
	if m.basis == model.Rising {
		rising = " and rising"
	}
	return fmt.Sprintf("%s for %.1f requests a second%s, and one is known to serve %.1f", needs, value(m.requests), rising, *m.requestsPerWorker)
}

// queueTimeCautions says so if the replicas' median queue time is above the target's threshold.
func (s situation) queueTimeCautions() []string {
	waits, threshold := slices.Sorted(slices.Values(s.Reading.queueTimes[s.config.Limiter])), s.config.Policy.QueueTimeThreshold.Seconds()
	if len(waits) == 0 || threshold == 0 {
		return nil
	}
	median := (waits[(len(waits)-1)/2] + waits[len(waits)/2]) / 2
	if median <= threshold {
		return nil
	}
	found := []string{fmt.Sprintf("requests wait %s before they reach the app, above the threshold of %s", seconds(median), seconds(threshold))}
	if most := s.rules.queuedMost; most != nil && s.status.Workers >= int(*most) {
		found = append(found, fmt.Sprintf("at this traffic, queue time grows it no further than %.0f: check the router's clock, and that the router sets the header", *most))
	}
	return found
}
