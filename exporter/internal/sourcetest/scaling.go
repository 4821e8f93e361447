package sourcetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
)

// A Scaling drives one job system, which starts out empty, for Scales. Its functions
// fail the test by themselves.
type Scaling struct {
	// Source is the source's settings on one line, as in `{kind: rq, url: "redis://…"}`.
	Source string
	// Env holds further variables for the binary, as NAME=value.
	Env []string

	// Fill adds 20 jobs or more, which stay in their queue. If the source lists workers,
	// it also adds a live one that serves the queue and has no slot free: a pool does
	// not grow while none of its workers has come up.
	Fill func()
	// Empty removes all of those jobs, the running ones too.
	Empty func()
	// Cut makes every read fail, until restore is called. A Link does that to a server.
	Cut func() (restore func())
}

// Backlog is a Fill: 40 jobs wait in the queue "mail", and ten run if the kind can show that.
func (h Harness) Backlog() {
	for i := 0; i < 10 && h.Running != nil; i++ {
		h.Running("mail", time.Minute)
	}
	for range 40 {
		h.Ready("mail", time.Minute)
	}
}

// Scales runs the built binary with one target under each policy. A backlog must grow
// both pools, an outage must shrink neither, and an empty queue must shrink both.
func Scales(t *testing.T, s Scaling) {
	t.Helper()
	step, rate := startPool(t), startPool(t)
	b := newBinary(t, s.Env, fmt.Sprintf(`
poll_interval: 200ms
state: {url: "file:%s"}
sources:
  jobs: %s
targets:
  step:
    provider: {kind: http, url: %q}
    policy: {kind: step, latency_threshold: 1s, alert_interval: 0s, max_additional_workers: 1}
  rate:
    provider: {kind: http, url: %q}
    policy: {kind: rate, latency_threshold: 1s, max_workers: 2}
`, stateFile, s.Source, step.url, rate.url))
	await := func(what string, p *pool, want ...int) {
		t.Helper()
		testenv.Eventually(t, patience, what, func() bool { return len(p.sizes()) >= len(want) })
		if got := p.sizes(); !slices.Equal(got, want) {
			t.Fatalf("while waiting for %s, the pool had the sizes %v; want %v", what, got, want)
		}
	}

	s.Fill()
	b.start()
	await("the backlog to grow the pool under step", step, 1, 2)
	await("the backlog to grow the pool under rate", rate, 1, 2)

	restore := s.Cut()
	b.awaitReads("the source to be down", func(r report) bool { return r.Sources[0].Error != "" })
	b.skipAhead()
	b.awaitReads("the source to stay down", func(r report) bool { return r.Sources[0].Error != "" })
	await("the outage to end, under step", step, 1, 2)
	await("the outage to end, under rate", rate, 1, 2)

	restore()
	s.Empty()
	await("the empty queue to shrink the pool under step", step, 1, 2, 1)
	b.awaitReads("the queue to read as empty", func(r report) bool { return r.Targets[0].Jobs != nil && *r.Targets[0].Jobs == 0 })
	b.skipAhead()
	await("the empty queue to shrink the pool under rate", rate, 1, 2, 1)
	b.stop()
}

// A pool is an endpoint for the provider "http". It starts with one worker.
type pool struct {
	url     string
	mu      sync.Mutex
	history []int
}

func startPool(t *testing.T) *pool {
	p := &pool{history: []int{1}}
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

func (p *pool) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !strings.HasSuffix(r.URL.Path, "/workers") {
		var body struct{ Workers int }
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		p.history = slices.Compact(append(p.history, body.Workers))
	}
	fmt.Fprint(w, p.history[len(p.history)-1])
}

func (p *pool) sizes() []int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.history)
}
