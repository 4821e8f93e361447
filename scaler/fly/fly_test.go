package fly

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"

	"github.com/spillway/spillway/internal/base/pace"
	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/internal/providertest"
)

const started, stopped = "started", "stopped"

func TestContract(t *testing.T) {
	providertest.Run(t, func(t *testing.T) providertest.Pool {
		s := newStandIn(t, append([]string{started}, slices.Repeat([]string{stopped}, 7)...)...)
		server := httptest.NewServer(s)
		t.Cleanup(server.Close)
		p, err := New(Config{App: "my-app", Token: token, APIURL: server.URL}, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		p.(pace.Sharer).SharePacer(nil) // This runs in real time.
		workers := s.vms[2:]
		return providertest.Pool{
			Provider: p, Secret: token,
			Count: func() (n int) { s.locked(func() { n = len(s.started()) }); return n },
			Set: func(n int) {
				s.locked(func() {
					for i, m := range workers {
						if s.exit(m, object{"requested_stop": true}); i < n {
							s.start(m)
						}
					}
				})
			},
			Break:  func() { s.locked(func() { s.fail = http.StatusBadGateway }) },
			Refuse: func() { s.locked(func() { s.fail = http.StatusUnauthorized }) },
			Hang:   func() { s.locked(func() { s.hang = true }) },
			Limit:  func(n int) { s.locked(func() { s.vms = s.vms[:2+n] }) },
			// The deploy has not yet touched a Machine, so the count can still be read.
			Maintenance: func() {
				if _, err := p.Workers(t.Context()); err != nil {
					t.Fatal(err)
				}
				s.locked(s.leaseAll)
			},
		}
	})
}

func (s *standIn) leaseAll() {
	for _, m := range s.vms {
		m.leased = true
	}
}

// A rig is a provider and its stand-in, on a virtual clock.
type rig struct {
	*standIn
	p *provider
}

func run(t *testing.T, name, states string, test func(*testing.T, rig)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			s := newStandIn(t, strings.Fields(states)...)
			test(t, rig{s, s.open("worker")})
		})
	})
}

func (r rig) scale(from, to int, remove ...string) error {
	ctx, cancel := context.WithTimeout(r.t.Context(), r.p.Timeout())
	defer cancel()
	if to > from {
		return r.p.ScaleUp(ctx, providertest.Move(from, to))
	}
	return r.p.RemoveWorkers(ctx, providertest.Move(from, to), remove)
}

func (r rig) mustScale(from, to int, remove ...string) {
	r.t.Helper()
	if err := r.scale(from, to, remove...); err != nil {
		r.t.Fatal(err)
	}
	r.wantCount(to)
}

func (r rig) wantCount(want int) {
	r.t.Helper()
	if got, err := r.p.Workers(r.t.Context()); got != want || err != nil {
		r.t.Fatalf("Workers() = %d, %v; want %d", got, err, want)
	}
}

func (r rig) wantReadError(mark error, words ...string) {
	r.t.Helper()
	_, err := r.p.Workers(r.t.Context())
	if providertest.WantError(r.t, err, words...); mark != nil && !errors.Is(err, mark) {
		r.t.Errorf("got %v, want %v", err, mark)
	}
}

func (r rig) wantWrites(want ...string) {
	r.t.Helper()
	if slices.Sort(r.writes); !slices.Equal(r.writes, want) {
		r.t.Errorf("got the writes %q, want %q", r.writes, want)
	}
	r.writes = nil
}

func (r rig) wantHealth(want scaler.Health) {
	r.t.Helper()
	time.Sleep(reuseListFor)
	if got, err := r.p.Health(r.t.Context()); got != want || err != nil {
		r.t.Errorf("Health() = %+v, %v; want %+v", got, err, want)
	}
}

func wantOpenOutcome(t *testing.T, err error, words ...string) {
	t.Helper()
	if providertest.WantError(t, err, words...); providertest.Certain(err) || errors.Is(err, scaler.ErrNotApplied) {
		t.Errorf("%v promises that nothing has changed", err)
	}
}

func TestWhichMachines(t *testing.T) {
	run(t, "none that Fly starts or would destroy", "started stopped", func(t *testing.T, r rig) {
		r.vm("standby").state = started
		r.add("once", "worker", started).config["auto_destroy"] = true
		r.add("nightly", "worker", stopped).config["schedule"] = "daily"
		r.add("old", "worker", "destroyed")
		r.add("legacy", "", "suspended").config["metadata"] = object{"process_group": "worker"}
		r.wantCount(1)
		err := r.scale(1, 4)
		if limit, ok := errors.AsType[*scaler.LimitError](err); !ok || limit.Workers != 3 {
			t.Fatalf("got %v, want a limit of 3", err)
		}
		r.mustScale(1, 3)
		r.mustScale(3, 0)
		r.wantWrites("start legacy", "start w1", "stop legacy", "stop w0", "stop w1")
	})
	run(t, "each is stopped with its own signal and timeout", "started started started", func(_ *testing.T, r rig) {
		r.vm("w0").config["stop_config"] = object{"signal": "SIGTERM", "timeout": "2m0s"}
		r.vm("w1").config["stop_config"] = object{"timeout": 300 * time.Second}
		r.mustScale(3, 0)
		r.wantWrites("stop w0 SIGTERM 2m0s", "stop w1  5m0s", "stop w2")
	})
	run(t, "the named go first, then those not up, then the newest", "started starting started started stopped", func(_ *testing.T, r rig) {
		r.mustScale(4, 1, "w2", "w4", "web", "standby", "../x")
		r.wantWrites("stop w1", "stop w2", "stop w3")
	})
	run(t, "a mistyped group or app is no empty pool", "started", func(_ *testing.T, r rig) {
		r.p = r.open("wroker")
		r.wantReadError(scaler.ErrRejected, `["app" "worker"]`)
		r.p.app = "other"
		r.wantReadError(scaler.ErrRejected, "no such app")
	})
	for _, autostop := range []any{true, "suspend", false, "off"} {
		run(t, fmt.Sprint("autostop ", autostop), "started", func(_ *testing.T, r rig) {
			if r.vm("w0").config["services"] = []object{{"autostop": autostop}}; autostop == false || autostop == "off" {
				r.wantCount(1)
			} else {
				r.wantReadError(scaler.ErrRejected, "auto_stop_machines")
			}
		})
	}
}

func TestWritesThatFail(t *testing.T) {
	run(t, "another starts in place of one that refuses", "started stopped stopped stopped", func(_ *testing.T, r rig) {
		r.vm("w1").fail = http.StatusPreconditionFailed
		r.mustScale(1, 3)
		r.wantWrites("start w2", "start w3")
	})
	run(t, "none starts in place of one that may have", "started stopped stopped", func(t *testing.T, r rig) {
		r.vm("w1").fail, r.vm("w1").lands = http.StatusBadGateway, true
		wantOpenOutcome(t, r.scale(1, 2), "w1", "502")
		r.mustScale(1, 2)
		r.wantWrites("start w1")
	})
	run(t, "one that keeps failing does not block the others", "started stopped stopped", func(t *testing.T, r rig) {
		r.vm("w1").fail = http.StatusInternalServerError
		for range 3 {
			wantOpenOutcome(t, r.scale(1, 2), "insufficient memory")
			time.Sleep(10 * time.Second)
		}
		r.mustScale(1, 2)
	})
	run(t, "the next try starts no other while the list lags", "started stopped stopped", func(t *testing.T, r rig) {
		r.lag, r.vm("w1").fail, r.vm("w1").lands = 5*time.Second, http.StatusGatewayTimeout, true
		wantOpenOutcome(t, r.scale(1, 2), "504")
		r.vm("w1").fail = 0
		r.mustScale(1, 2)
		r.wantWrites("start w1")
	})
	run(t, "none starts in place of one that is on its way", "started stopped stopped", func(t *testing.T, r rig) {
		r.vm("w1").fail, r.vm("w1").says = http.StatusConflict, "aborted: machine still attempting to start"
		wantOpenOutcome(t, r.scale(1, 2), "not confirmed")
		r.wantWrites()
	})
	run(t, "a lease is a deploy", "started stopped", func(t *testing.T, r rig) {
		r.wantCount(1)
		if r.vm("w1").leased = true; !errors.Is(r.scale(1, 2), scaler.ErrMaintenance) {
			t.Errorf("got %v, want ErrMaintenance", r.scale(1, 2))
		}
	})
	for _, status := range []int{http.StatusPreconditionFailed, http.StatusTooManyRequests, http.StatusConflict, http.StatusForbidden} {
		run(t, fmt.Sprint("status ", status), "started stopped stopped", func(t *testing.T, r rig) {
			r.vm("w1").fail, r.vm("w2").fail = status, status
			want := scaler.ErrNotApplied // Also for 409, which a full host gives.
			if status == http.StatusForbidden {
				want = scaler.ErrRejected
			}
			if err := r.scale(1, 3); !errors.Is(err, want) {
				t.Errorf("with none started, got %v, want %v", err, want)
			}
			r.vm("w2").fail = 0
			wantOpenOutcome(t, r.scale(1, 3), "only 1 of 2")
		})
	}
	run(t, "one that is still stopping is no ceiling", "started stopping", func(t *testing.T, r rig) {
		if err := r.scale(1, 2); !errors.Is(err, scaler.ErrNotApplied) || providertest.Certain(err) {
			t.Errorf("got %v, want ErrNotApplied", err)
		}
	})
	run(t, "no other stops in place of a drained one", "started started", func(t *testing.T, r rig) {
		r.vm("w0").fail = http.StatusUnprocessableEntity
		providertest.WantError(t, r.scale(2, 1, "w0"), "not applied")
		r.wantWrites()
	})
	run(t, "a person's change stays", "started started started started", func(t *testing.T, r rig) {
		providertest.WantError(t, r.scale(1, 2), "not applied", "someone else")
		r.wantWrites()
	})
	run(t, "a write ends only once the list shows it", "started stopped", func(t *testing.T, r rig) {
		r.lag = 4 * time.Second
		r.mustScale(1, 2)
		r.lag = time.Hour
		wantOpenOutcome(t, r.scale(2, 1), "not confirmed")
	})
}

func TestDeploys(t *testing.T) {
	run(t, "a Machine that is being replaced", "started replacing", func(_ *testing.T, r rig) {
		r.wantReadError(scaler.ErrMaintenance, "w1")
		time.Sleep(11 * time.Minute) // It is stuck.
		r.wantCount(1)
	})
	run(t, "a lease that the list shows", "started stopped", func(_ *testing.T, r rig) {
		r.wantCount(1)
		r.showsNonce, r.vm("w1").leased = true, true
		r.wantReadError(scaler.ErrMaintenance, "w1")
	})
	run(t, "new Machines beside the leased ones", "started stopped", func(_ *testing.T, r rig) {
		r.wantCount(1)
		r.leaseAll()
		r.add("green", "worker", started)
		r.wantReadError(scaler.ErrMaintenance, "deploy")
		r.vm("w0").state, r.vm("w1").state = "destroyed", "destroyed"
		r.wantCount(1)
	})
	run(t, "a host of which Fly knows nothing is not asked", "started started", func(_ *testing.T, r rig) {
		r.vm("w0").host = "unknown"
		r.wantCount(2)
	})
	run(t, "a restart without a lease", "started started", func(_ *testing.T, r rig) {
		m := r.vm("w1")
		m.state = "stopping"
		r.record(m, "restart", "stopping", nil)
		r.wantReadError(scaler.ErrMaintenance, "w1")
		r.exit(m, object{"requested_stop": true})
		r.wantReadError(scaler.ErrMaintenance, "w1")
		r.start(m)
		r.mustScale(2, 1)
	})
	run(t, "one Machine that is stopped under a lease", "started started", func(_ *testing.T, r rig) {
		r.wantCount(2)
		r.vm("w1").state, r.vm("w1").leased = "stopping", true
		r.wantReadError(scaler.ErrMaintenance, "w1")
		r.vm("w1").leased = false
		r.wantCount(1)
	})
}

func TestMachinesThatFail(t *testing.T) {
	for reason, how := range map[string]object{"crashed": {"exit_code": 1}, "out of memory": {"exit_code": 137, "oom_killed": true}, "exited": {}} {
		run(t, reason, "started started", func(_ *testing.T, r rig) {
			r.exit(r.vm("w0"), how)
			r.wantCount(2)
			r.wantHealth(scaler.Health{Alive: 1, Failing: 1, Reason: reason})
			r.mustScale(2, 1)
			r.wantWrites("metadata w0")
			r.p = r.open("worker") // Another replica must see the same.
			r.wantHealth(scaler.Health{Alive: 1})
			r.mustScale(1, 2)
			r.exit(r.vm("w0"), how)
			r.wantCount(2)
		})
	}
	run(t, "a scale-up starts the crashed ones too", "started failed stopped", func(_ *testing.T, r rig) {
		r.exit(r.vm("w0"), object{"exit_code": 1})
		r.mustScale(2, 3)
		r.wantHealth(scaler.Health{Alive: 3})
	})
	run(t, "a crash of the whole Machine", "started stopped", func(_ *testing.T, r rig) {
		r.mustScale(1, 2)
		r.vm("w1").state = stopped
		r.record(r.vm("w1"), "crash", stopped, object{"exit_code": -1})
		r.wantHealth(scaler.Health{Alive: 1, Failing: 1, Reason: "crashed"})
	})
	run(t, "a crash loop", "started started", func(_ *testing.T, r rig) {
		crash := object{"exit_code": 1, "restarting": true}
		for _, want := range []scaler.Health{{Alive: 2}, {Alive: 1, Failing: 1, Reason: "crashed"}} {
			r.exit(r.vm("w0"), crash)
			r.start(r.vm("w0"))
			r.wantHealth(want)
		}
		time.Sleep(2 * time.Minute)
		r.wantHealth(scaler.Health{Alive: 2})
		r.exit(r.vm("w0"), crash)
		r.mustScale(2, 1)
		r.wantWrites("metadata w0", "stop w0")
	})
	run(t, "a host that is away", "started started starting stopped", func(t *testing.T, r rig) {
		r.vm("w0").host, r.vm("w3").host = "unreachable", "unreachable"
		r.wantHealth(scaler.Health{Alive: 1, Failing: 1, Reason: "host unreachable"})
		r.vm("standby").state = started
		r.wantHealth(scaler.Health{Alive: 2, Reason: "starting"})
		r.wantCount(3)
		providertest.WantError(t, r.scale(3, 4), "at most 3")
		r.vm("w0").config = nil
		r.wantReadError(nil, "not known")
	})
}

func TestACrashOutlastsADeploy(t *testing.T) {
	crash := func(r rig, acts bool) {
		if acts && r.p.Start() != nil {
			r.t.Fatal("the provider does not start")
		}
		r.exit(r.vm("w0"), object{"exit_code": 1})
		r.wantCount(2)
	}
	run(t, "for any replica, until it is given up", "started started stopped", func(_ *testing.T, r rig) {
		for range 2 {
			crash(r, true)
			r.wantCount(2)
			r.wantWrites("metadata w0")
			r.deploy()
			r.p = r.open("worker")
			r.wantCount(2)
			r.wantHealth(scaler.Health{Alive: 1, Failing: 1, Reason: "crashed"})
			r.mustScale(2, 1)
			r.deploy()
			r.wantCount(1)
			r.mustScale(1, 2)
			r.wantWrites("metadata w0", "start w0")
		}
	})
	run(t, "not once the Machine has run again", "started started", func(_ *testing.T, r rig) {
		crash(r, true)
		r.start(r.vm("w0"))
		r.exit(r.vm("w0"), object{"requested_stop": true})
		r.wantCount(1)
		r.deploy()
		r.wantCount(1)
	})
	run(t, "a check or a dry run writes nothing", "started started", func(_ *testing.T, r rig) {
		crash(r, false)
		r.wantWrites()
	})
}

func TestDraining(t *testing.T) {
	run(t, "the roster", "started started started stopped", func(t *testing.T, r rig) {
		r.exit(r.vm("w0"), object{"exit_code": 1})
		for range 5 {
			if got, err := r.p.Roster(t.Context(), 3); err != nil || !slices.Equal(got.Choice, []string{"w1", "w2", "w0"}) {
				t.Fatalf("got %+v, %v", got, err)
			}
		}
		if r.calls != 1 {
			t.Errorf("it took %d calls", r.calls)
		}
		r.mustScale(3, 2, "w1")
		if got, _ := r.p.Roster(t.Context(), 2); !slices.Equal(got.Choice, []string{"w2", "w0"}) {
			t.Errorf("after a removal, got %+v", got)
		}
		if got, _ := r.p.Roster(t.Context(), 3); got.Unknown == "" {
			t.Errorf("for another count, got %+v", got)
		}
	})
	run(t, "a restart", "started stopped", func(t *testing.T, r rig) {
		r.vm("w0").config["stop_config"] = object{"signal": "SIGTERM", "timeout": "30s"}
		for _, name := range []string{"w0", "w1", "web", "standby", "../w0"} {
			if err := r.p.RestartWorker(t.Context(), name); (err == nil) != (name == "w0") {
				t.Errorf("%s: got %v", name, err)
			}
		}
		r.wantWrites("restart w0 SIGTERM 30s")
	})
}

func TestRateLimits(t *testing.T) {
	for _, shared := range []bool{true, false} {
		run(t, fmt.Sprint("shared ", shared), "", func(t *testing.T, r rig) {
			r.limits = map[string]*rate.Limiter{}
			var providers []scaler.Provider
			pacer := &pace.Pacer{}
			for _, group := range []string{"a", "b", "c", "d"} {
				for i, state := range []string{started, stopped, stopped} {
					r.add(fmt.Sprint(group, i), group, state)
				}
				p := r.open(group)
				if providers = append(providers, p); shared {
					p.SharePacer(pacer)
				}
			}
			// Each on its own goes over the limit, which shows that the stand-in enforces it.
			if landed := providertest.Strain(t, providers); (r.limited == 0) != shared || shared && slices.Min(landed) < 10 {
				t.Errorf("%d of %d calls were over the limit, and the writes that landed are %v", r.limited, r.calls, landed)
			}
		})
	}
	run(t, "a hundred Machines in one write", "started"+strings.Repeat(" stopped", 99), func(t *testing.T, r rig) {
		r.limits = map[string]*rate.Limiter{}
		r.mustScale(1, 100)
		if r.mustScale(100, 1); r.limited > 0 {
			t.Errorf("%d calls were over the limit", r.limited)
		}
	})
	pool := providertest.Describe(t, Kind(), "{app: My-App, process_group: worker, token: t}")
	if perSecond := 1/pool.RateLimits[0].Interval.Seconds() + 1/pool.HealthLimit.Interval.Seconds(); perSecond > 0.5 || pool.RateLimits[0].Scope != "fly/my-app" {
		t.Errorf("at rest, %+v takes %.2f of an app's one list a second", pool, perSecond)
	}
}

func TestSettings(t *testing.T) {
	open := func(cfg Config) (scaler.Provider, error) {
		cfg.APIURL = "http://127.0.0.1:9" + cfg.APIURL
		return New(cfg, slog.New(slog.DiscardHandler))
	}
	for typed, want := range map[string]string{
		"FlyV1 fm2_a,fm2_b\n": "FlyV1 fm2_a,fm2_b", " Bearer FlyV1 fm2_a": "FlyV1 fm2_a", "fm2_a": "FlyV1 fm2_a", "fo1_a": "Bearer fo1_a",
	} {
		p, err := open(Config{App: "a", Token: typed})
		if err != nil {
			t.Fatal(err)
		}
		if api := p.(*provider).api; api.Scheme+" "+api.Token != want {
			t.Errorf("%q is sent as %s %s", typed, api.Scheme, api.Token)
		}
	}
	for word, cfg := range map[string]Config{
		"app is": {App: "a/b", Token: "t"}, "process_group is": {App: "a", ProcessGroup: "a b", Token: "t"},
		"token is empty": {App: "a", Token: "FlyV1 "}, "api_url": {App: "a", Token: "t", APIURL: "?x"},
	} {
		_, err := open(cfg)
		providertest.WantError(t, err, word)
	}
	must := func(cfg Config) scaler.Provider { p, _ := open(cfg); return p }
	providertest.WantIdentities(t,
		[]scaler.Provider{must(Config{App: "a", Token: "t"}), must(Config{App: " A ", ProcessGroup: "worker", Token: "u", APIURL: "/private"})},
		[]scaler.Provider{must(Config{App: "b", Token: "t"})},
		[]scaler.Provider{must(Config{App: "a", ProcessGroup: "mail", Token: "t"})})
}
