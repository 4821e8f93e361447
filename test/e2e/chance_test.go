package e2e_test

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/testenv"
)

// A test that says that no step is taken must first give that step its chance.
// These helpers wait for the signs that it has had one, on a machine of any speed.

// awaitReads waits for n scrapes or ticks that began after since. A tick begins
// only when the one before has been through the rules.
func (s *spillway) awaitReads(since time.Time, n int) {
	s.rig.t.Helper()
	testenv.Eventually(s.rig.t, patience, "the sources to be read", func() bool {
		var report struct {
			MeasuredAt time.Time `json:"measured_at"`
		}
		asked := time.Now().Truncate(time.Millisecond)
		_, body := testenv.Get(s.rig.t, s.url("/api/v1/targets"))
		if json.Unmarshal([]byte(body), &report) == nil && report.MeasuredAt.After(since) {
			if since = report.MeasuredAt; since.Before(asked) { // Or this very request made the read.
				n--
			}
		}
		return n == 0
	})
}

// awaitEvaluations waits until Prometheus has scraped s after since, and has then
// run the scaling rules twice. By the second time it has sent the first's alerts.
func (s *spillway) awaitEvaluations(prometheus *testenv.Server, since time.Time) {
	s.rig.t.Helper()
	s.awaitReads(since, 1)
	since, left := time.Now(), 2
	testenv.Eventually(s.rig.t, patience, "the rules to be evaluated", func() bool {
		time.Sleep(100 * time.Millisecond)
		var reply struct {
			Data struct {
				Groups []struct {
					Name           string
					LastEvaluation time.Time
				}
			}
		}
		_, body := testenv.Get(s.rig.t, prometheus.URL+"/api/v1/rules?type=alert")
		_ = json.Unmarshal([]byte(body), &reply) // Without an answer there are no groups.
		for _, group := range reply.Data.Groups {
			if group.Name == "spillway.scaling" && group.LastEvaluation.After(since) {
				since, left = group.LastEvaluation, left-1
			}
		}
		return left == 0
	})
}

// awaitRepeats waits until s has had two more webhooks after since. They do not
// come if the Alertmanagers hold no decision, and then there is nothing to wait for.
func (s *spillway) awaitRepeats(managers []*testenv.Server, since time.Time) {
	s.rig.t.Helper()
	const webhooks = `spillway_scaler_webhooks_total{code="200"}`
	time.Sleep(time.Until(since))
	before := s.metric(webhooks)
	testenv.Eventually(s.rig.t, patience, "a decision to be repeated", func() bool {
		time.Sleep(100 * time.Millisecond)
		for _, m := range managers {
			if _, alerts := testenv.Get(s.rig.t, m.URL+"/api/v2/alerts"); strings.Contains(alerts, `"spillway_action"`) {
				return s.metric(webhooks) >= max(before, 0)+2
			}
		}
		return true
	})
}

// stepDue returns when the alert interval after the last write ends.
func (r *rig) stepDue(interval time.Duration) time.Time {
	writes := r.heroku.Writes()
	return writes[len(writes)-1].At.Add(interval)
}
