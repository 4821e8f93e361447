package httpapi_test

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/httpapi"
	"github.com/spillway/spillway/scaler/internal/providertest"
)

const token = "hunter2"

func open(t *testing.T, timeout time.Duration, endpoint http.HandlerFunc) scaler.Provider {
	t.Helper()
	server := httptest.NewServer(endpoint)
	t.Cleanup(server.Close)
	p, err := httpapi.New(httpapi.Config{URL: server.URL + "/pool/", Token: token + "\n", Timeout: timeout}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestContract(t *testing.T) {
	providertest.Run(t, func(t *testing.T) providertest.Pool {
		var workers, status, limit atomic.Int64
		var hang, maintenance atomic.Bool
		workers.Store(1)
		p := open(t, 0, func(w http.ResponseWriter, r *http.Request) {
			var change struct{ Workers int64 }
			switch {
			case status.Load() != 0:
				http.Error(w, "you sent "+r.Header.Get("Authorization"), int(status.Load()))
			case r.Method == http.MethodGet:
				fmt.Fprintf(w, `{"workers": %d}`, workers.Load())
			case json.NewDecoder(r.Body).Decode(&change) != nil:
				w.WriteHeader(http.StatusBadRequest)
			case hang.Load():
				<-t.Context().Done()
			case maintenance.Load():
				http.Error(w, `{"error": "maintenance"}`, http.StatusServiceUnavailable)
			case limit.Load() > 0 && change.Workers > limit.Load():
				http.Error(w, fmt.Sprintf(`{"error": "limit", "limit": %d}`, limit.Load()), http.StatusUnprocessableEntity)
			default:
				workers.Store(change.Workers)
				w.WriteHeader(http.StatusNoContent)
			}
		})
		return providertest.Pool{
			Provider: p, Secret: token,
			Count:       func() int { return int(workers.Load()) },
			Set:         func(n int) { workers.Store(int64(n)) },
			Break:       func() { status.Store(http.StatusBadGateway) },
			Refuse:      func() { status.Store(http.StatusUnauthorized) },
			Hang:        func() { hang.Store(true) },
			Maintenance: func() { maintenance.Store(true) },
			Limit:       func(n int) { limit.Store(int64(n)) },
		}
	})
}

func TestWhatTheEndpointGets(t *testing.T) {
	got := make(chan string, 3)
	p := open(t, 0, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got <- fmt.Sprintf("%s %s|%s|%s|%s", r.Method, r.RequestURI, r.Header.Get("Authorization"), r.Header.Get("Content-Type"), body)
		fmt.Fprint(w, "1")
	})
	change := scaler.Change{Target: `a"b`, Workers: 0, Previous: 5, Baseline: 3, Depth: 1, Policy: "step"}
	_, err := p.Workers(t.Context())
	if up, down := p.ScaleUp(t.Context(), change), p.ScaleDown(t.Context(), change); err != nil || up != nil || down != nil {
		t.Fatal(err, up, down)
	}
	const write = `|Bearer hunter2|application/json|{"target":"a\"b","workers":0,"previous_workers":5,"baseline":3,"depth":1,"policy":"step"}`
	for _, want := range []string{"GET /pool/workers|Bearer hunter2||", "POST /pool/scale_up" + write, "POST /pool/scale_down" + write} {
		if request := <-got; request != want {
			t.Errorf("got  %s\nwant %s", request, want)
		}
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	for _, status := range []int{http.StatusFound, http.StatusPermanentRedirect} {
		p := open(t, 0, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/elsewhere" {
				t.Error("the redirect was followed")
				return
			}
			http.Redirect(w, r, "/elsewhere", status)
		})
		providertest.WantError(t, p.ScaleUp(t.Context(), providertest.Move(1, 2)), "final address")
	}
}

func TestNonsenseIsNeverACount(t *testing.T) {
	for want, body := range map[string]string{
		`the answer is ""`:            "",
		`the answer is "{}"`:          "{}",
		`the answer is "<p>xxxxx"`:    "<p>" + token,
		"reply, of at most 1048576 b": "0" + strings.Repeat(" ", 2<<20),
	} {
		_, err := open(t, 0, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }).Workers(t.Context())
		providertest.WantError(t, err, "/pool/workers", want)
	}
}

func TestTheTimeoutCoversTheBody(t *testing.T) {
	p := open(t, 200*time.Millisecond, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "1")
		_ = http.NewResponseController(w).Flush()
		<-t.Context().Done()
	})
	_, err := p.Workers(t.Context())
	providertest.WantError(t, err, "/pool/workers", "deadline exceeded")
}

func TestBadSettings(t *testing.T) {
	for want, cfg := range map[string]httpapi.Config{
		"url is empty":        {},
		"want https://":       {URL: "ftp://127.0.0.1"},
		"has a user":          {URL: "http://me:" + token + "@127.0.0.1"},
		"a query":             {URL: "http://127.0.0.1/?key=" + token},
		"token holds a space": {URL: "http://127.0.0.1", Token: token + "\nX: y"},
		"timeout is -1s":      {URL: "http://127.0.0.1", Timeout: -time.Second},
	} {
		_, err := httpapi.New(cfg, slog.New(slog.DiscardHandler))
		providertest.WantError(t, err, want)
		if strings.Contains(err.Error(), token) {
			t.Errorf("error %q holds the token", err)
		}
	}
}

func TestIdentity(t *testing.T) {
	at := func(urls ...string) (group []scaler.Provider) {
		for i, url := range urls {
			p, err := httpapi.New(httpapi.Config{URL: url, Token: fmt.Sprint(token, i), Timeout: time.Duration(i)}, slog.New(slog.DiscardHandler))
			if err != nil {
				t.Fatal(err)
			}
			group = append(group, p)
		}
		return group
	}
	providertest.WantIdentities(t,
		at("https://localhost/a", "https://LOCALHOST:443/a/", "http://localhost//a"),
		at("https://localhost/b"), at("https://localhost:8443/a"), at("https://127.0.0.1/a"))
}

func TestTellsWhichWorkersToRemove(t *testing.T) {
	got := make(chan string, 1)
	p := open(t, 0, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got <- r.RequestURI + " " + string(body)
	})
	if err := p.(scaler.WorkerRemover).RemoveWorkers(t.Context(), providertest.Move(3, 1), []string{"a", "b"}); err != nil {
		t.Fatal(err)
	}
	if request := <-got; !strings.HasPrefix(request, "/pool/scale_down ") || !strings.HasSuffix(request, `,"remove":["a","b"]}`) {
		t.Errorf("got %s", request)
	}
}
