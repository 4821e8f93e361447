package render

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway/spillway/internal/base/pace"
	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/internal/providertest"
)

func TestContract(t *testing.T) {
	providertest.Run(t, func(t *testing.T) providertest.Pool {
		s := newStandIn(t, 1)
		server := httptest.NewServer(s)
		t.Cleanup(server.Close)
		p, err := New(Config{Service: id, Token: token, APIURL: server.URL + "/v1/"}, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		p.(pace.Sharer).SharePacer(nil) // This runs in real time.
		return providertest.Pool{
			Provider: p, Secret: token, NeverEmpty: true,
			Count: func() (n int) {
				s.locked(func() {
					if len(s.suspenders) == 0 {
						n = s.counts[id]
					}
				})
				return n
			},
			Set: func(n int) {
				s.locked(func() {
					if s.counts[id] = max(n, 1); n == 0 {
						s.suspenders = []string{"user"}
					}
				})
			},
			Break:  func() { s.locked(func() { s.fail = http.StatusServiceUnavailable }) },
			Refuse: func() { s.locked(func() { s.fail = http.StatusUnauthorized }) },
			Hang:   func() { s.locked(func() { s.hang = true }) },
		}
	})
}

func run(t *testing.T, name string, test func(*testing.T, *standIn)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, newStandIn(t, 1)) }) })
}

// promise says what an error tells the scaler.
func promise(err error) string {
	if limit, ok := errors.AsType[*scaler.LimitError](err); ok {
		return fmt.Sprint("limit ", limit.Workers)
	}
	for _, mark := range []error{scaler.ErrRejected, scaler.ErrMaintenance, scaler.ErrNotApplied} {
		if errors.Is(err, mark) {
			return mark.Error()
		}
	}
	if err != nil {
		return "open"
	}
	return "done"
}

func TestWhatAServiceAllows(t *testing.T) {
	const rejected, notApplied = "rejected", "not applied"
	for _, c := range []struct {
		name  string
		setUp func(*standIn)
		to    int
		// read is the count after the write, or -1 for a rejection.
		read, writes  int
		outcome, says string
	}{
		{"the most", func(*standIn) {}, 100, 100, 1, "done", ""},
		{"over the most", func(*standIn) {}, 101, 1, 0, "limit 100", ""},
		{"autoscaling on", func(s *standIn) { s.setAutoscaling(true) }, 2, -1, 0, rejected, "own autoscaling"},
		{"autoscaling off", func(s *standIn) { s.setAutoscaling(false) }, 2, 2, 1, "done", ""},
		{"a disk", (*standIn).addDisk, 2, 1, 0, "limit 1", "disk"},
		{"the free type", func(s *standIn) { s.kind, s.details["plan"] = "web_service", "free" }, 2, 1, 0, "limit 1", "free"},
		{"a cron job", func(s *standIn) { s.kind = "cron_job" }, 2, -1, 0, rejected, "cron_job"},
		{"suspended by a person", func(s *standIn) { s.suspenders = []string{"user"} }, 2, 0, 0, "in maintenance mode", "suspended"},
		{"suspended by Render", func(s *standIn) { s.suspenders = []string{"user", "stuck_crashlooping"} }, 2, -1, 0, rejected, "stuck_crashlooping"},
		{"deleted", func(s *standIn) { s.fail = http.StatusGone }, 2, -1, 0, rejected, "deleted"},
		{"changed by a person", func(s *standIn) { s.counts[id] = 7 }, 2, 7, 0, notApplied, "someone else"},
		{"a write that is forbidden", func(s *standIn) { s.failWrites = http.StatusForbidden }, 2, 1, 0, rejected, "role"},
		{"a write over the rate limit", func(s *standIn) { s.failWrites = http.StatusTooManyRequests }, 2, 1, 0, notApplied, "429"},
		{"a write whose reply is lost", func(s *standIn) { s.failWrites, s.lands = http.StatusBadGateway, true }, 2, 2, 1, "open", "502"},
		{"a write that shows late", func(s *standIn) { s.lag = 5 * time.Second }, 2, 2, 1, "done", ""},
		{"a write that never shows", func(s *standIn) { s.lag = time.Hour }, 2, 1, 1, "open", "not confirmed"},
	} {
		run(t, c.name, func(t *testing.T, s *standIn) {
			c.setUp(s)
			p := s.open(id)
			ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
			defer cancel()
			err := p.ScaleUp(ctx, providertest.Move(1, c.to))
			if promise(err) != c.outcome || s.writes != c.writes {
				t.Errorf("got %v after %d writes, want %q after %d", err, s.writes, c.outcome, c.writes)
			}
			if c.says != "" {
				providertest.WantError(t, err, c.says)
			}
			got, err := p.Workers(t.Context())
			if errors.Is(err, scaler.ErrRejected) {
				got, err = -1, nil
			}
			if got != c.read || err != nil {
				t.Errorf("Workers() = %d, %v; want %d", got, err, c.read)
			}
		})
	}
}

func TestAReplyWithoutACountIsAnError(t *testing.T) {
	for _, reply := range []string{"{}", "null", "[]", "<html>", ""} {
		p := newStandIn(t, 1).open(id)
		p.api.Transport = providertest.InMemory{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, reply) })}
		_, err := p.Workers(t.Context())
		providertest.WantError(t, err, "api_url")
	}
}

func TestHealth(t *testing.T) {
	run(t, "crashes", func(t *testing.T, s *standIn) {
		s.counts[id] = 3
		want := func(want scaler.Health) {
			t.Helper()
			time.Sleep(time.Minute)
			if got, err := s.open(id).Health(t.Context()); got != want || err != nil {
				t.Errorf("got %+v, %v; want %+v", got, err, want)
			}
		}
		for _, instance := range []int{0, 1, 9, 9} { // The last is gone.
			s.failInstance(instance, object{"nonZeroExit": 1})
		}
		want(scaler.Health{Alive: 3})
		s.failInstance(0, object{"nonZeroExit": 1})
		want(scaler.Health{Alive: 2, Failing: 1, Reason: "crashed"})
		s.failInstance(1, object{"oomKilled": object{"memoryLimit": "512Mi"}})
		want(scaler.Health{Alive: 1, Failing: 2, Reason: "out of memory"})
		time.Sleep(5 * time.Minute)
		want(scaler.Health{Alive: 3})
	})
}

func TestRateLimits(t *testing.T) {
	for _, shared := range []bool{true, false} {
		run(t, fmt.Sprint("shared ", shared), func(t *testing.T, s *standIn) {
			var providers []scaler.Provider
			pacer := &pace.Pacer{}
			for i := range 4 {
				s.counts[fmt.Sprint(id, i)] = 1
				p := s.open(fmt.Sprint(id, i))
				if providers = append(providers, p); shared {
					p.SharePacer(pacer)
				}
			}
			// Each on its own goes over the limit, which shows that the stand-in enforces it.
			if landed := providertest.Strain(t, providers); (s.limited == 0) != shared || shared && slices.Min(landed) < 10 {
				t.Errorf("%d calls were over the limit, and the writes that landed are %v", s.limited, landed)
			}
		})
	}
	pool := providertest.Describe(t, Kind(), "{service: "+id+", token: t}")
	if perMinute := 1/pool.RateLimits[1].Interval.Minutes() + 2/pool.HealthLimit.Interval.Minutes(); perMinute > 100 || pool.RateLimits[1].Scope != "render" {
		t.Errorf("at rest, %+v takes %.0f reads a minute", pool, perMinute)
	}
}

func TestInstancesAreToldByName(t *testing.T) {
	pool := providertest.Describe(t, Kind(), "{service: "+id+"}")
	for name, want := range map[string][2]bool{
		id + "-5f9d8c7b6-xk2lp": {true, true}, "srv-d0cjkelq67qs70c2pugg-sbpkm": {false, true}, "laptop": {},
	} {
		if got := [2]bool{pool.OwnNames.MatchString(name), pool.PlatformNames.MatchString(name)}; got != want {
			t.Errorf("%s: own and on Render are %v, want %v", name, got, want)
		}
	}
}

func TestSettings(t *testing.T) {
	open := func(service, token, path string) (scaler.Provider, error) {
		return New(Config{Service: service, Token: token, APIURL: "http://127.0.0.1:9" + path}, slog.New(slog.DiscardHandler))
	}
	for word, c := range map[string][3]string{
		"begins with srv-": {"my-worker", "t"}, "service is": {id + "/scale", "t"}, "token is empty": {id}, "api_url": {id, "t", "?x"},
	} {
		_, err := open(c[0], c[1], c[2])
		providertest.WantError(t, err, word)
	}
	must := func(service, token, path string) scaler.Provider { p, _ := open(service, token, path); return p }
	providertest.WantIdentities(t,
		[]scaler.Provider{must(id, "t", "/v1"), must(" "+id+"\n", "u", "/v1/")},
		[]scaler.Provider{must(id+"2", "t", "/v1")})
}
