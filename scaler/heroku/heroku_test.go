package heroku_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/herokutest"
	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/heroku"
	"github.com/spillway/spillway/scaler/internal/providertest"
)

func config(url string) heroku.Config {
	return heroku.Config{App: herokutest.App, Token: herokutest.Token, TokenID: "token-7", APIURL: url}
}

func open(t *testing.T, cfg heroku.Config) (scaler.Provider, *testenv.Buffer) {
	t.Helper()
	logs := new(testenv.Buffer)
	p, err := heroku.New(cfg, slog.New(slog.NewTextHandler(logs, nil)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if strings.Contains(logs.String(), herokutest.Token) {
			t.Errorf("the log holds the token:\n%s", logs)
		}
	})
	return p, logs
}

func standIn(t *testing.T) (*herokutest.Server, scaler.Provider) {
	t.Helper()
	api := herokutest.Start(t, 1)
	p, _ := open(t, config(api.URL))
	return api, p
}

// scripted returns a provider whose API gives replies that the stand-in never would.
func scripted(t *testing.T, formation http.HandlerFunc) (scaler.Provider, *testenv.Buffer) {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("/apps/my-app", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"maintenance":false}`) })
	mux.HandleFunc("/apps/my-app/formation", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `[{"type":"worker","quantity":2,"size":"Standard-1X"},{"type":"web","quantity":3,"size":"Standard-1X"},
			{"type":"clock","quantity":1,"size":"Standard-2X"}]`)
	})
	mux.Handle("/", formation)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return open(t, config(server.URL))
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func TestContract(t *testing.T) {
	testenv.Slow(t, "seconds between retries")
	t.Parallel()
	providertest.Run(t, func(t *testing.T) providertest.Pool {
		api, p := standIn(t)
		return providertest.Pool{
			Provider: p, Count: api.Quantity, Set: api.SetQuantity, Limit: api.SetCeiling, Secret: herokutest.Token,
			Break:       func() { api.FailNext(100, http.StatusServiceUnavailable) },
			Refuse:      func() { api.FailNext(100, http.StatusUnauthorized) },
			Hang:        func() { api.BlockWrites() },
			Maintenance: func() { api.SetMaintenance(true) },
		}
	})
}

func TestCallsAndLog(t *testing.T) {
	api := herokutest.Start(t, 1)
	p, logs := open(t, heroku.Config{App: " my-app ", Formation: "worker\n", Token: herokutest.Token + "\r\n", TokenID: "token-7", APIURL: api.URL + "/"})
	if api.Calls() != 0 {
		t.Error("New made a call")
	}
	if n, err := p.Workers(t.Context()); n != 1 || err != nil || api.Calls() != 1 {
		t.Errorf("Workers() = %d, %v in %d calls; want 1 in 1", n, err, api.Calls())
	}
	if err := p.ScaleUp(t.Context(), providertest.Move(1, 2)); err != nil || api.Calls() != 3 {
		t.Errorf("ScaleUp() = %v after %d calls in all, want 3", err, api.Calls())
	}
	if !strings.Contains(logs.String(), "token_id=token-7 from=1 to=2") {
		t.Errorf("the log does not say which token acted:\n%s", logs)
	}
}

func TestRefusalsNameTheFix(t *testing.T) {
	for status, fix := range map[int]string{401: "authorizations:create", 402: "billing", 403: "write scope", 404: "Procfile", 422: "ps:scale"} {
		api, p := standIn(t)
		api.FailNextWrites(1, status)
		err := p.ScaleUp(t.Context(), providertest.Move(1, 2))
		providertest.WantError(t, err, fmt.Sprint(status), "my-app/worker", fix)
		if !errors.Is(err, scaler.ErrRejected) || api.Calls() != 2 {
			t.Errorf("%d: got %v after %d calls, want ErrRejected with no retry", status, err, api.Calls())
		}
	}
}

func TestRetriesAreBounded(t *testing.T) {
	testenv.Slow(t, "seconds between retries")
	t.Parallel()
	for _, status := range []int{429, 500, 502} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			t.Parallel()
			api, p := standIn(t)
			api.FailNextWrites(2, status)
			if err := p.ScaleUp(t.Context(), providertest.Move(1, 2)); err != nil || api.Quantity() != 2 || len(api.Writes()) != 1 {
				t.Fatalf("got %v and the writes %v, want the third try to set 2", err, api.Writes())
			}
			before := api.Calls()
			api.FailNext(100, status)
			_, err := p.Workers(t.Context())
			providertest.WantError(t, err, fmt.Sprint(status))
			if calls := api.Calls() - before; calls != 3 || providertest.Certain(err) {
				t.Errorf("got %v after %d calls, want a passing fault after 3", err, calls)
			}
		})
	}
}

func TestBackoffEndsWithTheContext(t *testing.T) {
	api, p := standIn(t)
	api.FailNext(100, http.StatusTooManyRequests)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := p.Workers(ctx); err == nil || api.Calls() > 1 {
		t.Errorf("got %v after %d calls, want an error and no second try", err, api.Calls())
	}
}

func TestALostReplyLeavesTheOutcomeOpen(t *testing.T) {
	api, p := standIn(t)
	api.LoseNextReply()
	err := p.ScaleUp(t.Context(), providertest.Move(1, 2))
	if err == nil || providertest.Certain(err) || api.Quantity() != 2 {
		t.Errorf("got %v with %d dynos, want an open outcome and 2", err, api.Quantity())
	}
}

func TestALateWriteLeavesTheOutcomeOpen(t *testing.T) {
	api, p := standIn(t)
	arrived, release := api.BlockWrites()
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-arrived; cancel() }()
	if err := p.ScaleUp(ctx, providertest.Move(1, 2)); err == nil || providertest.Certain(err) || api.Quantity() != 1 {
		t.Errorf("got %v with %d dynos, want an open outcome and 1", err, api.Quantity())
	}
	release()
	testenv.Eventually(t, time.Minute, "the write to land", func() bool { return api.Quantity() == 2 })
}

func TestARefusalAfterAServerFaultIsNotCertain(t *testing.T) {
	testenv.Slow(t, "seconds between retries")
	t.Parallel()
	for first, certain := range map[int]bool{500: false, 429: true} {
		for _, then := range []http.HandlerFunc{answer(403, `{"id":"forbidden"}`), answer(422, `{"id":"cannot_update_above_limit","limit":1}`)} {
			var calls atomic.Int32
			p, _ := scripted(t, func(w http.ResponseWriter, r *http.Request) {
				if calls.Add(1) == 1 {
					w.WriteHeader(first)
					return
				}
				then(w, r)
			})
			if err := p.ScaleUp(t.Context(), providertest.Move(1, 2)); err == nil || providertest.Certain(err) != certain {
				t.Errorf("after a %d: got %v, want certain = %t", first, err, certain)
			}
		}
	}
}

func TestCeilings(t *testing.T) {
	for body, want := range map[string]int{
		`{"id":"cannot_update_above_limit","limit":5}`:                   5,
		`{"id":"cannot_update_above_limit","limit":1}`:                   2, // A step up never shrinks the pool.
		`{"id":"cannot_update_above_limit"}`:                             2,
		`{"id":"cannot_update_above_limit","limit":"five"}`:              2,
		`{"id":"cannot_update_above_limit","limit":10}`:                  6,
		`{"id":"cannot_run_above_limit","limit":7}`:                      3,
		`{"id":"cannot_run_above_limit","limit":7,"size":"standard-1x"}`: 4,
		`{"id":"cannot_run_above_limit","size":11,"limit":7}`:            4,
		`{"id":"cannot_run_above_limit","size":null,"limit":7}`:          3,
		`{"id":"cannot_run_above_limit","limit":100}`:                    2, // One-off dynos are not in the formation.
		`{"id":"cannot_run_above_limit"}`:                                2,
	} {
		p, _ := scripted(t, answer(422, body))
		err := p.ScaleUp(t.Context(), providertest.Move(2, 8))
		if limit, ok := errors.AsType[*scaler.LimitError](err); !ok || limit.Workers != want {
			t.Errorf("%s: got %v, want a limit of %d", body, err, want)
		}
	}

	api, p := standIn(t)
	api.SetAppCeiling(3 + herokutest.WebDynos)
	providertest.WantError(t, p.ScaleUp(t.Context(), providertest.Move(1, 4)), "at most 3 workers", "per app")
}

func TestNonsenseIsNeverACount(t *testing.T) {
	for _, body := range []string{
		``, `{}`, `null`, `[]`, `<html>`, `{"quantity":null}`, `{"quantity":-1}`, `{"quantity":"2"}`,
		strings.Repeat(" ", 2<<20) + `{"id":"x","quantity":0}`,
	} {
		p, _ := scripted(t, answer(200, body))
		if n, err := p.Workers(t.Context()); err == nil {
			t.Errorf("%.30q read as %d workers", body, n)
		}
		if err := p.ScaleDown(t.Context(), providertest.Move(1, 0)); err == nil || providertest.Certain(err) {
			t.Errorf("%.30q as the reply to a write: got %v, want an open outcome", body, err)
		}
	}
}

func TestTheTokenStaysHere(t *testing.T) {
	elsewhere := herokutest.Start(t, 1)
	p, _ := scripted(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.URL+r.URL.Path, http.StatusTemporaryRedirect)
	})
	if _, err := p.Workers(t.Context()); err == nil || elsewhere.Calls() != 0 {
		t.Errorf("got %v, and the redirect got %d calls", err, elsewhere.Calls())
	}

	p, logs := scripted(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Heroku-Warning", "soon to expire: "+herokutest.Token)
		answer(401, `{"id":"unauthorized","message":"bad `+herokutest.Token+`"}`)(w, r)
	})
	for range 2 {
		providertest.WantError(t, p.ScaleUp(t.Context(), providertest.Move(1, 2)), "bad xxxxx")
	}
	if n := strings.Count(logs.String(), "soon to expire"); n != 1 {
		t.Errorf("the warning was logged %d times, want once", n)
	}
}

func TestBadSettings(t *testing.T) {
	for want, spoil := range map[string]func(*heroku.Config){
		`app is ""`:             func(c *heroku.Config) { c.App = "" },
		`app is "a?x="`:         func(c *heroku.Config) { c.App = "a?x=" },
		`app is "a/b"`:          func(c *heroku.Config) { c.App = "a/b" },
		`formation is ".."`:     func(c *heroku.Config) { c.Formation = ".." },
		`formation is "web.1"`:  func(c *heroku.Config) { c.Formation = "web.1" },
		"token is empty":        func(c *heroku.Config) { c.Token = " " },
		`without "Bearer"`:      func(c *heroku.Config) { c.Token = "Bearer " + herokutest.Token },
		"want https://":         func(c *heroku.Config) { c.APIURL = "localhost" },
		"a query or a fragment": func(c *heroku.Config) { c.APIURL += "?" },
		"has a user":            func(c *heroku.Config) { c.APIURL = "http://:" + herokutest.Token + "@127.0.0.1" },
	} {
		cfg := config("http://127.0.0.1")
		spoil(&cfg)
		_, err := heroku.New(cfg, slog.New(slog.DiscardHandler))
		providertest.WantError(t, err, want)
		if strings.Contains(err.Error(), herokutest.Token) {
			t.Errorf("error %q holds the token", err)
		}
	}
}

func TestIdentity(t *testing.T) {
	with := func(url, app, formation, token string) scaler.Provider {
		p, _ := open(t, heroku.Config{APIURL: url, App: app, Formation: formation, Token: token})
		return p
	}
	const api = "http://127.0.0.1:1"
	providertest.WantIdentities(t,
		[]scaler.Provider{with(api, "a", "worker", "old"), with(api+"/", "a", "", "rotated")},
		[]scaler.Provider{with(api, "b", "worker", "old")},
		[]scaler.Provider{with(api, "a", "mailer", "old")},
		[]scaler.Provider{with("http://127.0.0.1:2", "a", "worker", "old")})
}
