package check

import (
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/internal/service/status"
	"github.com/spillway/spillway/scaler"
)

func TestAMeasuredBootTimeCounts(t *testing.T) {
	missed := status.Promise{BootSeconds: new(75.0), Limit: "boot_time", NeedsWorkers: new(6.0)}
	for _, c := range []struct {
		minWorkers int
		promise    status.Promise
		want       string
	}{
		{0, status.Promise{}, "0 warnings"},
		{0, status.Promise{BootSeconds: new(75.0)}, "cannot be met from 0 workers, as a boot takes 1 min 15 s (measured)"},
		{2, missed, "fix: set min_workers to 6"},
		{6, missed, "0 warnings"},
	} {
		var check checker
		policy := scaler.Policy{LatencyThreshold: time.Minute, MinWorkers: c.minWorkers, MaxWorkers: 9}
		check.compareWithBoot(&pool{Target: config.Target{Name: "worker", Policy: policy}}, c.promise)
		if !strings.Contains(check.Text(), c.want) {
			t.Errorf("with min_workers %d, want %q in:\n%s", c.minWorkers, c.want, check.Text())
		}
	}
}
