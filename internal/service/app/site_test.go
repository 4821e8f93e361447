package app_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/app"
	"github.com/spillway/spillway/internal/service/kinds"
	"github.com/spillway/spillway/internal/service/status"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/scaler"
)

const (
	second = time.Second
	minute = time.Minute
)

// A site is a fleet, and the Spillway that looks after it.
type site struct {
	*fleet
	t     *testing.T
	dir   string
	file  string
	began time.Time
	log   testenv.Buffer
	// spillway is the process that start began last.
	spillway *process
}

type process struct {
	*app.App
	site *site
	// stop ends it as SIGTERM does.
	stop func()
}

// scenario runs f on a virtual clock.
func scenario(t *testing.T, name string, f func(*testing.T, *site)) {
	t.Helper()
	testenv.Slow(t, "minutes of simulated jobs")
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		synctest.Test(t, func(t *testing.T) { f(t, &site{fleet: newFleet(), t: t, dir: t.TempDir(), began: time.Now()}) })
	})
}

// configure writes a file with the fleet as its source. Each target scales the pool of its name.
func (s *site) configure(targets ...string) {
	s.configureSource("kind: fleet", targets...)
}

func (s *site) configureSource(source string, targets ...string) {
	text := "sources: {jobs: {" + source + "}}\ntargets:\n"
	for _, target := range targets {
		name, keys, _ := strings.Cut(target, ": ")
		text += fmt.Sprintf("  %s: {provider: {kind: fleet, pool: %[1]s}, %s}\n", name, keys)
	}
	s.file = testenv.WriteFile(s.t, s.dir, "spillway.yml", text)
}

// run starts "spillway run" on the targets.
func (s *site) run(targets ...string) {
	s.t.Helper()
	s.configure(targets...)
	s.restart()
}

func (s *site) restart() {
	s.t.Helper()
	if s.spillway != nil {
		s.spillway.stop()
	}
	s.spillway = s.start(app.Options{Exporter: true, Scaler: true, Evaluator: app.Embedded})
}

type poolSettings struct {
	Pool string `yaml:"pool"`
}

func (s *site) start(opts app.Options) *process {
	s.t.Helper()
	opts.ConfigFile, opts.Logger, opts.Now = s.file, slog.New(slog.NewTextHandler(&s.log, nil)), time.Now
	opts.Env = setting.Env{"SPILLWAY_STATE_URL": "file:" + filepath.Join(s.dir, "state.json"), "SPILLWAY_WEBHOOK_TOKEN": "token"}
	if opts.Kinds.Sources == nil {
		opts.Kinds = kinds.Builtin()
	}
	open := func(struct{}) (exporter.Source, error) { return s.fleet, nil }
	kinds.AddSource(opts.Kinds, "fleet", open)
	kinds.AddSource(opts.Kinds, "river", open) // Whose queues have slots of their own.
	kinds.AddProvider(opts.Kinds, "fleet", func(c poolSettings, _ *slog.Logger) (scaler.Provider, error) { return s.pools[c.Pool], nil })
	a, err := app.New(opts)
	if err != nil {
		s.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(s.t.Context())
	p := &process{App: a, site: s, stop: sync.OnceFunc(func() {
		cancel()
		a.Close()
	})}
	s.t.Cleanup(p.stop)
	if err := a.Start(ctx); err != nil {
		s.t.Fatal(err)
	}
	synctest.Wait()
	return p
}

// until lets time pass, up to so long after the start.
func (s *site) until(d time.Duration) {
	time.Sleep(time.Until(s.began.Add(d)))
	synctest.Wait()
}

// sizes returns the counts that a pool had from one time to another.
func (s *site) sizes(pool string, from, to time.Duration) (sizes []int) {
	s.until(to)
	s.do(func() {
		for _, c := range s.pools[pool].changes {
			if at := c.at.Sub(s.began); at <= from {
				sizes = []int{c.workers}
			} else if at <= to {
				sizes = append(sizes, c.workers)
			}
		}
	})
	return sizes
}

// stays lets time pass up to to, and checks the pool's size at every moment since from.
func (s *site) stays(pool string, from, to time.Duration, least, most int) {
	s.t.Helper()
	if sizes := s.sizes(pool, from, to); slices.Min(sizes) < least || slices.Max(sizes) > most {
		var changes []string
		for _, c := range s.pools[pool].changes {
			changes = append(changes, fmt.Sprintf("%d at %s", c.workers, c.at.Sub(s.began)))
		}
		s.t.Errorf("from %s to %s the pool %s had %v workers, want %d to %d; in all: %s", from, to, pool, sizes, least, most, strings.Join(changes, ", "))
	}
}

// reaches lets time pass up to by, and checks that the pool has then so many workers.
func (s *site) reaches(pool string, by time.Duration, least, most int) {
	s.t.Helper()
	s.stays(pool, by, by, least, most)
}

func (s *site) longestWait(queue string) (d time.Duration) {
	s.do(func() { d = s.queue(queue).longestWait })
	return d
}

func (s *site) waiting(queue string) (n int) {
	s.do(func() { n = len(s.queue(queue).waiting) })
	return n
}

func (p *process) get(path string) string {
	p.site.t.Helper()
	reply := httptest.NewRecorder()
	p.Handler().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
	if reply.Code != http.StatusOK {
		p.site.t.Fatalf("GET %s: %d %s", path, reply.Code, reply.Body)
	}
	return reply.Body.String()
}

// metric scrapes, and returns the value of a series as it is printed, or -1 if it is absent.
func (p *process) metric(series string) float64 {
	p.site.t.Helper()
	for line := range strings.Lines(p.get("/metrics")) {
		if text, ok := strings.CutPrefix(line, series+" "); ok {
			value, _ := strconv.ParseFloat(strings.TrimSpace(text), 64)
			return value
		}
	}
	return -1
}

func (p *process) report() (r status.Report) {
	p.site.t.Helper()
	if err := json.Unmarshal([]byte(p.get("/api/v1/targets")), &r); err != nil {
		p.site.t.Fatal(err)
	}
	return r
}

// says checks the health of the target w, and that its summary has each part.
func (s *site) says(health status.Health, parts ...string) {
	s.t.Helper()
	targets := s.spillway.report().Targets
	got := targets[slices.IndexFunc(targets, func(t status.Target) bool { return t.Name == "w" })]
	if got.Health != health || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(got.Summary, part) }) {
		s.t.Errorf("the page says %s: %s\nwant %s, with %q", got.Health, got.Summary, health, parts)
	}
}

// alerts checks that an alert fires, and that its description has the text.
func (s *site) alerts(name, text string) {
	s.t.Helper()
	firing := s.spillway.report().Alerts
	if !slices.ContainsFunc(firing, func(a status.Alert) bool { return a.Name == name && strings.Contains(a.Description, text) }) {
		s.t.Errorf("want %s with %q; firing: %+v", name, text, firing)
	}
}

func (s *site) neverAlerted(name string) {
	s.t.Helper()
	if strings.Contains(s.log.String(), name) {
		s.t.Errorf("%s fired:\n%s", name, s.log.String())
	}
}
