package platform_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/service/platform"
	"github.com/spillway/spillway/scaler"
)

type reporter struct {
	health scaler.Health
	err    error
	calls  int
}

func (r *reporter) Health(context.Context) (scaler.Health, error) {
	r.calls++
	return r.health, r.err
}

// A rig is a Monitor of pools that are each set to two workers, and share a rate limit.
type rig struct {
	*platform.Monitor
	now       time.Time
	reporters []*reporter
	counts    map[string]int
}

func newRig(pools int) *rig {
	r := &rig{now: time.Unix(1e9, 0), counts: map[string]int{}}
	r.Monitor = platform.New(slog.New(slog.DiscardHandler), func() time.Time { return r.now })
	var all []platform.Pool
	for i := range pools {
		r.reporters, r.counts[fmt.Sprint(i)] = append(r.reporters, &reporter{health: scaler.Health{Alive: 2}}), 2
		all = append(all, platform.Pool{Target: fmt.Sprint(i), Reporter: r.reporters[i], Limit: kind.RateLimit{Scope: "s", Interval: 8 * time.Second}})
	}
	r.SetPools(all)
	return r
}

// pass returns the calls made in that time.
func (r *rig) pass(t *testing.T, d time.Duration) (calls int) {
	for _, p := range r.reporters {
		p.calls = 0
	}
	for end := r.now.Add(d); r.now.Before(end); r.now = r.now.Add(2 * time.Second) {
		r.Poll(t.Context(), r.counts)
	}
	for _, p := range r.reporters {
		calls += p.calls
	}
	return calls
}

func (r *rig) published() int {
	return testutil.CollectAndCount(r, "spillway_target_platform_alive_workers")
}

func TestAPoolIsAskedMoreOftenWhileItIsShort(t *testing.T) {
	r := newRig(1)
	for _, c := range []struct{ count, calls int }{{2, 60}, {3, 225}, {0, 0}} {
		if r.counts["0"] = c.count; r.pass(t, time.Hour) != c.calls {
			t.Errorf("with 2 alive of %d: %d calls an hour, want %d", c.count, r.reporters[0].calls, c.calls)
		}
	}
}

func TestManyPoolsKeepToTheLimitAndAShortOneComesFirst(t *testing.T) {
	r := newRig(100)
	if calls := r.pass(t, time.Hour); calls != 450 || r.published() != 100 {
		t.Errorf("%d calls an hour for %d answers, want 450 for 100", calls, r.published())
	}
	r.counts["7"] = 5
	if calls := r.pass(t, time.Hour); calls != 450 || r.reporters[7].calls < 200 || r.reporters[8].calls < 2 {
		t.Errorf("of %d calls, %d were for the short pool and %d for another", calls, r.reporters[7].calls, r.reporters[8].calls)
	}
}

func TestAnOldAnswerIsNoEvidenceOfMissingWorkers(t *testing.T) {
	r := newRig(100)
	r.pass(t, time.Hour)
	for name := range r.counts {
		r.counts[name] = 3
	}
	if r.pass(t, 2*time.Minute); r.published() > 10 {
		t.Errorf("%d pools are said to be short, though only 10 can have been asked of late", r.published())
	}
}

func TestErrors(t *testing.T) {
	for err, calls := range map[error]int{errors.New("timeout"): 60, scaler.ErrRejected: 6} {
		r := newRig(1)
		r.pass(t, time.Minute)
		r.reporters[0].err = err
		if got := r.pass(t, time.Hour); got != calls || r.published() != 0 {
			t.Errorf("%v: %d calls an hour and %d answers, want %d and none", err, got, r.published(), calls)
		}
	}
}
