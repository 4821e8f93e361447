package scaler_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/scaler"
)

// releasedMidEvent is a record of the first release, two steps above its baseline.
const releasedMidEvent = `{"format":1,"serial":5,"revision":3,"seen":true,"workers":3,"baseline":1,"depth":2}`

type identifiedPool struct {
	*pool
	identity string
}

func (p identifiedPool) Identity() string { return p.identity }

// pointAt makes p the target's pool, from the next restart or reload.
func (f *fixture) pointAt(p *pool, identity string) {
	f.pool, f.target.Provider = p, identifiedPool{p, identity}
}

func (f *fixture) reload() {
	f.t.Helper()
	if err := f.SetTargets([]scaler.Target{f.target}); err != nil {
		f.t.Fatal(err)
	}
	f.wait(0)
}

func (f *fixture) records() string {
	records, _ := f.store.LoadAll(f.t.Context())
	return fmt.Sprintf("%s", records)
}

// upgraded is a fixture that starts on the first release's state, in mid-event.
func upgraded(t *testing.T, tweaks ...func(*fixture)) *fixture {
	return newFixture(t, 3, append(tweaks, func(f *fixture) {
		f.overwrite([]byte(releasedMidEvent))
		f.pointAt(f.pool, "first-pool")
	})...)
}

// dropIdentity rewrites the record as the first release does, which drops the field.
func (f *fixture) dropIdentity() {
	raw, _ := f.store.Load(f.t.Context(), stateKey)
	var record map[string]json.RawMessage
	if err := json.Unmarshal(raw, &record); err != nil || record["identity"] == nil {
		f.t.Fatalf("the record %s has no identity: %v", raw, err)
	}
	delete(record, "identity")
	raw, _ = json.Marshal(record)
	f.overwrite(raw)
}

func TestAnUpgradeGoesOnWithTheEvent(t *testing.T) {
	f := upgraded(t)
	if s := f.status(); s.Revision != 3 || s.Baseline != 1 || len(f.Abandoned()) > 0 || strings.Contains(f.records(), "first-pool") {
		t.Errorf("status %+v, abandoned %v, records %s", s, f.Abandoned(), f.records())
	}
	f.restart()
	f.down("applied", 1)
}

func TestAnotherPoolDoesNotGetTheBaseline(t *testing.T) {
	for name, apply := range map[string]func(*fixture){"reload": (*fixture).reload, "restart": (*fixture).restart} {
		t.Run(name, func(t *testing.T) {
			// The first pool's record is its own even if its provider never answered.
			f := upgraded(t, func(f *fixture) { f.pool.readErr = errors.New("timeout") })
			first, second := f.pool, &pool{count: 3}
			first.readErr = nil
			f.pointAt(second, "second-pool")
			apply(f)
			f.down("at_minimum", 3)
			f.up("applied", 4)
			if f.Abandoned()["w"] != 2 {
				t.Errorf("abandoned %v, want the first pool's 2", f.Abandoned())
			}

			f.pointAt(first, "first-pool")
			apply(f)
			f.down("applied", 1)
			if f.Abandoned()["w"] != 1 {
				t.Errorf("abandoned %v, want the second pool's 1", f.Abandoned())
			}

			f.pointAt(second, "second-pool")
			apply(f)
			f.down("applied", 3)
		})
	}
}

func TestTheFallbackIdentityKeepsPoolsApart(t *testing.T) {
	f := newFixture(t, 1, func(f *fixture) { f.target.Identity = "first" })
	f.up("applied", 2)
	f.target.Identity = "second"
	f.reload()
	f.down("at_minimum", 2)
}

func TestOldAndNewReplicasShareOneRecord(t *testing.T) {
	f := upgraded(t)
	f.dropIdentity()
	f.wait(time.Second)
	f.dropIdentity() // It was claimed again.

	// A target without an identity looks for its record where the first release does.
	f.target.Provider = f.pool
	old, alert := f.replica(), f.alert(scaleDown)
	f.send(alert, nil, "applied", 1)
	if got := old.Handle(t.Context(), alert, nil); got.Outcome != "stale_revision" {
		t.Errorf("the old replica said %+v", got)
	}
}

func TestASecondPoolFollowsADowngrade(t *testing.T) {
	f := upgraded(t)
	f.pointAt(&pool{count: 5}, "second-pool")
	f.reload()
	for range 5 { // The serial of its own record passes that of the primary one.
		f.up("applied", 6)
		f.down("applied", 5)
	}
	// The first release takes over with the same configuration, and begins an event.
	f.overwrite([]byte(`{"format":1,"serial":9,"revision":5,"seen":true,"workers":7,"baseline":5,"depth":2}`))
	f.pool.count = 7
	f.wait(time.Second)
	f.down("applied", 5)
}

func TestASecondPoolsLostStateIsPutBack(t *testing.T) {
	for _, newReplicaFirst := range []bool{false, true} {
		f := upgraded(t)
		f.pointAt(&pool{count: 5}, "second-pool")
		f.reload()
		f.up("applied", 6)
		records, _ := f.store.LoadAll(t.Context())
		for key, raw := range records {
			_, _ = f.store.Swap(t.Context(), key, raw, nil)
		}
		if newReplicaFirst {
			f.replica()
		}
		f.wait(time.Second)
		f.restart()
		f.down("applied", 5)
	}
}

func TestModesThatDoNotActClaimNothing(t *testing.T) {
	for _, mode := range []scaler.Mode{scaler.Disabled, scaler.WrongHost, scaler.DryRun} {
		f := upgraded(t, func(f *fixture) { f.opts.Mode = mode })
		f.wait(time.Minute)
		if got := f.records(); got != "map[w@test:"+releasedMidEvent+"]" || f.status().Baseline != 1 {
			t.Errorf("%s left %s, and shows %+v", mode, got, f.status())
		}
	}
}

func TestTwoTargetsCannotShareAPool(t *testing.T) {
	f := newFixture(t, 1)
	set := func(a, b scaler.Provider) error {
		return f.SetTargets([]scaler.Target{
			{Name: "a", Pool: "http", Identity: "same settings", Provider: a, Policy: f.target.Policy},
			{Name: "b", Pool: "http", Identity: "same settings", Provider: b, Policy: f.target.Policy},
		})
	}
	const want = "target b: the target a scales this http pool too, and each would undo the other's changes"
	if err := set(identifiedPool{f.pool, "one"}, identifiedPool{f.pool, "one"}); err == nil || err.Error() != want || f.status().Name != "w" {
		t.Errorf("got %v and %+v", err, f.Status())
	}
	if err := errors.Join(set(identifiedPool{f.pool, "one"}, identifiedPool{f.pool, "two"}), set(f.pool, f.pool), set(nil, nil)); err != nil {
		t.Error(err)
	}
}
