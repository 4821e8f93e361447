package e2e_test

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
)

// onReleasedRules runs the present binary under a Prometheus that still has the last
// release's rule file, and waits for that file's heartbeat.
func (r *rig) onReleasedRules(policy string) {
	r.t.Helper()
	s := r.start("run", "--evaluator=external", r.config("", policy))
	r.prometheusOn(testenv.ReadFile(r.t, "rules/testdata/released/spillway.rules.yml"), []*testenv.Server{r.alertmanager(s)}, []*spillway{s})
	s.awaitMetric("spillway_pipeline_up", 1)
}

func releasedRulesStep(_ *testing.T, r *rig) {
	r.onReleasedRules("kind: step, alert_interval: 2s")
	r.breach()
	r.awaitWrites(2, 3)
	r.drain()
	r.awaitWrites(2, 3, 1)
}

func releasedRulesRate(_ *testing.T, r *rig) {
	r.startDyno(2)
	r.onReleasedRules("kind: rate, max_workers: 5")
	r.growsUnderBacklog()
}

// growsUnderBacklog gives one dyno of two threads more than the maximum of five could
// do in time. Latency alone would at most double the count, so a larger step is an estimate's.
func (r *rig) growsUnderBacklog() {
	r.t.Helper()
	r.feed("default", 1)
	r.awaitJobs(15)
	r.expectWrites()
	burst := time.Now()
	r.push("default", 1000, burst)
	r.awaitWrites(5)
	r.t.Logf("the formation grew after %s", r.heroku.Writes()[0].At.Sub(burst).Round(time.Millisecond))
}

// The model runs in the exporter, which has no credentials and so no count.
func rateApart(t *testing.T, r *rig) {
	r.startDyno(2)
	config := r.config("poll_interval: 1s", "kind: rate, max_workers: 5")
	exporter, scaler := r.start("WEBHOOKDB_HEROKU_OAUTH_TOKEN=", "exporter", config), r.start("scaler", config)
	prometheus := r.prometheus([]*testenv.Server{r.alertmanager(scaler)}, []*spillway{exporter, scaler}, "")
	scaler.awaitMetric("spillway_pipeline_up", 1)
	began := time.Now()
	r.growsUnderBacklog()

	// A heartbeat is due every 10 seconds, and its label comes round after 40. Alertmanager
	// must not hold it back then, as a repeat or as a late member of the old group.
	const heard = "spillway_pipeline_heartbeat_timestamp_seconds"
	for last := scaler.metric(heard); last < float64(began.Unix()+85); last = scaler.metric(heard) {
		testenv.Eventually(t, 30*time.Second, "the next heartbeat", func() bool {
			time.Sleep(250 * time.Millisecond)
			return scaler.metric(heard) > last
		})
	}
	var values struct{ Data []string }
	_, body := testenv.Get(t, prometheus.URL+"/api/v1/label/spillway_heartbeat/values?match[]=ALERTS")
	if err := json.Unmarshal([]byte(body), &values); err != nil || !slices.Equal(values.Data, []string{"1", "2", "3", "4"}) {
		t.Errorf("the heartbeat's label has had the values %s, want 1 to 4", body)
	}
}
