package scaler_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/service/store"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/scaler"
)

const stateKey = "w@test"

func failing(lands bool, err error) func(scaler.Change) (bool, error) {
	return func(scaler.Change) (bool, error) { return lands, err }
}

func (f *fixture) overwrite(record []byte) {
	old, _ := f.store.Load(f.t.Context(), stateKey)
	_, _ = f.store.Swap(f.t.Context(), stateKey, old, record)
}

func TestALostReplyIsNotAPersonsChange(t *testing.T) {
	f := newFixture(t, 1)
	f.pool.onWrite = failing(true, context.DeadlineExceeded)
	f.up("applied", 2)

	f.pool.onWrite = failing(false, context.DeadlineExceeded)
	f.up("provider_failed", 2)
	f.pool.count, f.pool.onWrite = 3, nil // It lands late.
	f.wait(time.Hour)
	f.down("applied", 1)
}

func TestAWriteThatCertainlyFailedIsNotInDoubt(t *testing.T) {
	f := newFixture(t, 1)
	f.pool.onWrite = failing(false, scaler.ErrNotApplied)
	f.up("provider_failed", 1)
	f.pool.count, f.pool.onWrite = 2, nil
	f.wait(time.Minute)
	f.down("at_minimum", 2)
}

func TestALocalPoolStartsAnew(t *testing.T) {
	f := newFixture(t, 0, ratePolicy(0, 5), func(f *fixture) { f.target.Local = true })
	f.up("applied", 1)
	f.pool.count = 0
	f.restart()
	f.up("applied", 1)
}

func TestAFailedDecisionCanBeSentAgain(t *testing.T) {
	f := newFixture(t, 1)
	f.up("applied", 2)
	alert := f.alert(scaleDown)
	f.pool.onWrite = failing(false, errors.New("429"))
	for range 3600 {
		f.send(alert, nil, "provider_failed", 2)
		f.wait(time.Second)
	}
	if n := len(f.pool.writes); n > 70 || f.status().ProviderError != "429" {
		t.Errorf("%d tries in an hour; the status is %+v", n, f.status())
	}
	f.pool.onWrite = nil
	f.wait(time.Minute)
	f.send(alert, nil, "applied", 1)
}

type readOnly struct{ scaler.Store }

func (readOnly) Swap(context.Context, string, []byte, []byte) (bool, error) {
	return false, errors.New("READONLY")
}

func TestFewCallsHoweverManyAlerts(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(*fixture)
		outcome scaler.Outcome
	}{
		"capped":          {func(f *fixture) { f.up("applied", 2); f.up("applied", 3) }, "at_maximum"},
		"maintenance":     {func(f *fixture) { f.pool.onWrite = failing(false, scaler.ErrMaintenance) }, "maintenance"},
		"read-only store": {func(f *fixture) { f.opts.Store = readOnly{f.store}; f.restart() }, "state_unavailable"},
		"bad token":       {func(f *fixture) { f.pool.readErr = scaler.ErrRejected }, "provider_rejected"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 1)
			c.prepare(f)
			for range 3600 {
				f.wait(time.Second)
				f.up(c.outcome, f.pool.count)
			}
			if calls := f.pool.reads + len(f.pool.writes); calls > 260 {
				t.Errorf("%d calls in an hour", calls)
			}
		})
	}
}

func TestAPlansCeiling(t *testing.T) {
	f := newFixture(t, 8, ratePolicy(1, 20))
	f.pool.onWrite = func(c scaler.Change) (bool, error) {
		if c.Workers > 10 {
			return false, fmt.Errorf("422: %w", &scaler.LimitError{Workers: 10})
		}
		return true, nil
	}
	f.send(f.alert(scaleUp), workers(14), "applied", 10)
	f.send(f.alert(scaleUp), workers(14), "at_maximum", 10)
	if !slices.Equal(f.pool.writes, []int{14, 10}) || !strings.Contains(f.log.String(), "level=WARN") {
		t.Errorf("the writes were %v, and the log:\n%s", f.pool.writes, f.log)
	}
	f.pool.onWrite = nil // The plan is upgraded.
	f.wait(16 * time.Minute)
	f.send(f.alert(scaleUp), workers(14), "applied", 14)
}

func TestUnreadableStateIsLeftAlone(t *testing.T) {
	for _, record := range []string{`garbage`, `{"format":2,"revision":9}`, `{"format":1}`} {
		f := newFixture(t, 1)
		f.overwrite([]byte(record))
		for range 2 {
			f.up("state_unreadable", 1)
			f.restart()
		}
		err := f.Pause(t.Context(), "w", 0)
		if kept, _ := f.store.Load(t.Context(), stateKey); string(kept) != record || err == nil || f.status().StateError == "" {
			t.Errorf("%s became %s; Pause said %v", record, kept, err)
		}
	}
}

// Every release must open this file, which holds every field of format 1.
func TestFormat1(t *testing.T) {
	path := testenv.WriteFile(t, t.TempDir(), "state.json", testenv.ReadFile(t, "scaler/testdata/state-format-1.json"))
	file, err := store.Open(store.Config{URL: "file:" + path})
	if err != nil {
		t.Fatal(err)
	}
	f := newFixture(t, 4, func(f *fixture) { f.opts.Store, f.opts.HeartbeatTimeout = file, time.Minute })
	s := f.status()
	if _, alive := f.Heartbeat(); !alive || s.Revision != 13 || s.Workers != 4 || s.Baseline != 2 || s.Depth != 2 || s.Hold.Outcome != "paused" || len(s.History) != 2 {
		t.Errorf("heartbeat %t, status %+v", alive, s)
	}
	f.wait(time.Hour)
	f.down("applied", 2)
}

func TestAStoreThatLostTheStateIsGivenItBack(t *testing.T) {
	f := newFixture(t, 1)
	older, _ := f.store.Load(t.Context(), stateKey)
	f.up("applied", 2)
	for _, lost := range [][]byte{nil, older} {
		f.overwrite(lost)
		f.wait(time.Second)
		f.restart()
	}
	f.down("applied", 1)
}

func TestAnInheritedEventIsAdoptedOnce(t *testing.T) {
	asked, fault := 0, errors.New("no Redis")
	f := newFixture(t, 4, func(f *fixture) {
		f.target.Inherit = func(context.Context) (*scaler.Inherited, error) {
			asked++
			return &scaler.Inherited{Baseline: 2, Depth: 2, LastScaleUp: f.now.Add(-time.Minute)}, fault
		}
	})
	f.up("state_unavailable", 4)
	fault = nil
	f.wait(time.Second)
	if s := f.status(); s.Depth != 2 || s.LastScaleUp != f.now.Add(-time.Minute) {
		t.Fatalf("the status is %+v", s)
	}
	f.up("at_maximum", 4)
	f.down("applied", 2)
	f.pool.count, asked = 4, 0
	f.restart()
	if f.down("at_minimum", 4); asked > 0 {
		t.Error("it asked again")
	}

	f.target.Name = "renamed"
	if f.restart(); f.status().Baseline != 4 {
		t.Errorf("it was adopted again under another name: %+v", f.status())
	}
}

func TestAnOldInheritedEventMustFitTheCount(t *testing.T) {
	for count, baseline := range map[int]int{3: 1, 8: 8} {
		f := newFixture(t, count, func(f *fixture) {
			f.target.Inherit = func(context.Context) (*scaler.Inherited, error) {
				return &scaler.Inherited{Baseline: 1, Depth: 7, LastScaleUp: f.now.Add(-2 * time.Hour)}, nil
			}
		})
		if got := f.status().Baseline; got != baseline {
			t.Errorf("at %d the baseline is %d, want %d", count, got, baseline)
		}
	}
}

func TestARemovedTargetIsReportedUntilForgotten(t *testing.T) {
	f := newFixture(t, 1)
	f.up("applied", 2)
	f.target.Pool = "another"
	f.restart()
	f.wait(time.Minute)
	if f.Abandoned()["w"] != 1 || strings.Count(f.log.String(), "removed in mid-event") != 1 || f.status().Baseline != 2 {
		t.Fatalf("abandoned %v, status %+v, log:\n%s", f.Abandoned(), f.status(), f.log)
	}
	err := f.Forget(t.Context(), "w")
	if f.wait(time.Second); err != nil || len(f.Abandoned()) > 0 {
		t.Errorf("after Forget: %v, %v", err, f.Abandoned())
	}
	f.target.Pool = "test"
	f.restart()
	f.down("applied", 1)
}

func withPipeline(floor int) func(*fixture) {
	return func(f *fixture) {
		f.opts.HeartbeatTimeout, f.opts.NoOtherEvaluator, f.target.Policy.NoDataWorkers = time.Minute, true, floor
	}
}

func TestOnlyANewHeartbeatCounts(t *testing.T) {
	f := newFixture(t, 1, withPipeline(0))
	beat := map[string]string{"spillway_heartbeat": strconv.FormatInt(f.now.Unix(), 10)}
	f.replica().Handle(t.Context(), beat, nil)
	f.wait(59 * time.Second)
	f.send(beat, nil, "heartbeat", 1)
	if _, alive := f.Heartbeat(); !alive {
		t.Error("another replica's heartbeat does not count")
	}
	f.wait(time.Second)
	if _, alive := f.Heartbeat(); alive {
		t.Error("a repeat counts")
	}
	f.send(map[string]string{"spillway_heartbeat": "1e12"}, nil, "invalid", 1)
}

func TestAHeartbeatsTimeComesFromItsAnnotation(t *testing.T) {
	f := newFixture(t, 1, withPipeline(0))
	sentNow := func() map[string]string { return map[string]string{"sent_at": strconv.FormatInt(f.now.Unix(), 10)} }
	// The first is from a rule file that has the time in the label.
	f.send(map[string]string{"spillway_heartbeat": sentNow()["sent_at"]}, nil, "heartbeat", 1)
	for _, label := range []string{"7", "8", "1", "1"} {
		f.wait(time.Minute)
		f.send(map[string]string{"spillway_heartbeat": label}, sentNow(), "heartbeat", 1)
		if _, alive := f.Heartbeat(); !alive {
			t.Errorf("a new heartbeat with the label %s does not count", label)
		}
	}
	repeat := sentNow()
	f.wait(time.Minute)
	f.send(map[string]string{"spillway_heartbeat": "2"}, repeat, "heartbeat", 1)
	if _, alive := f.Heartbeat(); alive {
		t.Error("a repeat under another label counts")
	}
	for _, bad := range []string{"1e12", "soon"} {
		f.send(map[string]string{"spillway_heartbeat": "3"}, map[string]string{"sent_at": bad}, "invalid", 1)
	}
}

func TestTheFloorAppliesWhileThePipelineIsSilent(t *testing.T) {
	for _, c := range []struct{ count, floor, want int }{{12, 3, 12}, {0, 1, 1}, {1, 3, 3}, {1, 0, 1}} {
		f := newFixture(t, c.count, ratePolicy(0, 20), withPipeline(c.floor))
		f.wait(59 * time.Second)
		early := f.pool.count
		if f.wait(time.Second); early != c.count || f.pool.count != c.want {
			t.Errorf("%+v: the count went to %d, then %d", c, early, f.pool.count)
		}
	}
}

func TestTheFloorAppliesHoweverOftenTheScalerRestarts(t *testing.T) {
	for name, c := range map[string]struct {
		downtime time.Duration
		replicas int
	}{"alone": {0, 0}, "downtime does not count": {time.Hour, 0}, "replicas do not count twice": {0, 2}} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 1, ratePolicy(0, 20), withPipeline(3))
			var others []*scaler.Scaler
			// listen runs for some seconds, in processes that last 10 each.
			listen := func(seconds, want int) {
				t.Helper()
				for i := range seconds {
					if i%10 == 0 {
						f.now, others = f.now.Add(c.downtime), nil
						f.restart()
						for range c.replicas {
							others = append(others, f.replica())
						}
					}
					f.wait(time.Second)
					for _, other := range others {
						other.Sync(t.Context())
					}
				}
				if f.pool.count != want {
					t.Fatalf("after %d s the count is %d, want %d", seconds, f.pool.count, want)
				}
			}
			listen(50, 1)
			f.send(map[string]string{"spillway_heartbeat": strconv.FormatInt(f.now.Unix(), 10)}, nil, "heartbeat", 1)
			listen(59, 1) // The heartbeat began the wait anew.
			listen(21, 3) // The first 20 s after a heartbeat are not stored.
		})
	}
}

func TestALivePipelineCostsNoWritesButItsHeartbeats(t *testing.T) {
	f := newFixture(t, 1, withPipeline(3))
	for range 20 {
		f.send(map[string]string{"spillway_heartbeat": strconv.FormatInt(f.now.Unix(), 10)}, nil, "heartbeat", 1)
		before := f.records()
		if f.wait(10 * time.Second); f.records() != before {
			t.Fatalf("%s became %s", before, f.records())
		}
	}
}
