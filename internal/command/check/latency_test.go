package check

import (
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/internal/service/status"
	"github.com/spillway/spillway/scaler"
)

func TestLatencyCaveats(t *testing.T) {
	const estimate, uncommitted = "their wait is an estimate", "an event may never end"
	for _, c := range []struct {
		queue      exporter.Queue
		partitions *float64
		restored   time.Duration
		want       string
	}{
		{exporter.Queue{Name: "mail", EstimateLatency: true}, nil, 0, estimate},
		{exporter.Queue{Name: "unwatched", EstimateLatency: true}, nil, 0, ""},
		{exporter.Queue{Name: "mail"}, new(3.0), 0, uncommitted},
		{exporter.Queue{Name: "mail"}, new(3.0), 6 * time.Second, ""},
	} {
		target := config.Target{Name: "worker", Source: "jobs", Queues: []string{"mail"}, Policy: scaler.Policy{Kind: "step", RestoredThreshold: c.restored}}
		var check checker
		check.Watchers = status.NewWatchers([]config.Target{target})
		check.Snapshots = map[string]exporter.Snapshot{"jobs": {Queues: []exporter.Queue{c.queue}}}
		check.latencyCaveats(target, status.Target{MaxUsefulWorkers: c.partitions})
		for _, caveat := range []string{estimate, uncommitted} {
			if strings.Contains(check.Text(), caveat) != (caveat == c.want) {
				t.Errorf("for %+v, want only %q in:\n%s", c, c.want, check.Text())
			}
		}
	}
}
