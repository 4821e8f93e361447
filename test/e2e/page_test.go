package e2e_test

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/service/status"
	"github.com/spillway/spillway/internal/testenv"
)

// These helpers read the report that the status page shows.

func (s *spillway) report() status.Report {
	s.rig.t.Helper()
	var report status.Report
	if code, body := testenv.Get(s.rig.t, s.url("/api/v1/targets")); json.Unmarshal([]byte(body), &report) != nil {
		s.rig.t.Fatalf("the report is %d %s", code, body)
	}
	return report
}

func (s *spillway) target(name string) status.Target {
	s.rig.t.Helper()
	targets := s.report().Targets
	i := slices.IndexFunc(targets, func(t status.Target) bool { return t.Name == name })
	if i < 0 {
		s.rig.t.Fatalf("the report has no target %s", name)
	}
	return targets[i]
}

// awaitSummary waits until the page says text of the target worker, and logs what it says if it never does.
func (s *spillway) awaitSummary(text string) {
	s.rig.t.Helper()
	var summary string
	defer func() {
		if !strings.Contains(summary, text) {
			s.rig.t.Log("The page says:", summary)
		}
	}()
	s.rig.await("the page to say "+text, func() bool {
		summary = s.target("worker").Summary
		return strings.Contains(summary, text)
	})
}

// changes returns the changes of a target's count, oldest first.
func (s *spillway) changes(target string) []status.Event {
	s.rig.t.Helper()
	events := slices.DeleteFunc(s.target(target).Events, func(e status.Event) bool { return e.From == e.To })
	slices.Reverse(events)
	return events
}

func (s *spillway) expectNoChange(target string) {
	s.rig.t.Helper()
	if changes := s.changes(target); len(changes) > 0 {
		s.rig.t.Fatalf("the count of %s changed: %v", target, changes)
	}
}

// awaitGrowth expects a target's first change to add workers, within a limit after since.
func (s *spillway) awaitGrowth(target string, since time.Time, limit time.Duration) {
	s.rig.t.Helper()
	s.rig.await(target+" to grow", func() bool { return len(s.changes(target)) > 0 })
	first := s.changes(target)[0]
	took := first.At.Sub(since).Round(time.Millisecond)
	s.rig.t.Logf("%s went from %d to %d after %s", target, first.From, first.To, took)
	if first.To < first.From || took < 0 || took > limit {
		s.rig.t.Fatalf("want it to grow within %s", limit)
	}
}
