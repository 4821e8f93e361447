package promquery_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/exporter/promquery"
	"github.com/spillway/spillway/internal/testenv"
)

// An app has metrics, which a real Prometheus scrapes.
type app struct {
	prometheus *testenv.Server
	mu         sync.Mutex
	// series has the rest of each line: a value, and perhaps a time.
	series            map[string]string
	version, prefixes int
}

func startApp(t *testing.T) *app {
	a := &app{series: map[string]string{}}
	server := httptest.NewServer(a)
	t.Cleanup(server.Close)
	a.prometheus = testenv.StartPrometheus(t, fmt.Sprintf(`
scrape_configs:
  - {job_name: app, scrape_interval: 250ms, static_configs: [{targets: [%q]}]}
`, server.Listener.Addr()), "")
	return a
}

func (a *app) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	fmt.Fprintln(w, "app_version", a.version)
	for _, name := range slices.Sorted(maps.Keys(a.series)) {
		fmt.Fprintln(w, name, a.series[name])
	}
}

// set changes series, or removes those with no value, and waits until Prometheus has that.
func (a *app) set(t *testing.T, series map[string]string) {
	a.mu.Lock()
	maps.Copy(a.series, series)
	maps.DeleteFunc(a.series, func(_, value string) bool { return value == "" })
	a.version++
	query := a.prometheus.URL + "/api/v1/query?query=app_version%3D%3D" + strconv.Itoa(a.version)
	a.mu.Unlock()
	testenv.Eventually(t, time.Minute, "a scrape", func() bool {
		_, body := testenv.Get(t, query)
		return strings.Contains(body, "app_version")
	})
}

// A system is queues whose metrics have a prefix of their own.
type system struct {
	*app
	t      *testing.T
	prefix string
	// These are by queue.
	jobs, running map[string]int
}

func (a *app) newSystem(t *testing.T) *system {
	a.prefixes++
	s := &system{a, t, fmt.Sprint("app", a.prefixes), map[string]int{}, map[string]int{}}
	t.Cleanup(func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		clear(a.series)
	})
	return s
}

func (s *system) name(metric, queue string) string {
	return fmt.Sprintf("%s_%s{queue=%q}", s.prefix, metric, queue)
}

// add changes a queue's counts. age is that of its first waiting job.
func (s *system) add(queue string, jobs, running int, age time.Duration) {
	series := map[string]string{}
	if s.jobs[queue] == 0 {
		series[s.name("oldest", queue)] = fmt.Sprintf("%f", float64(time.Now().Add(-age).UnixMilli())/1000)
	}
	s.jobs[queue] += jobs
	s.running[queue] += running
	series[s.name("jobs", queue)], series[s.name("running", queue)] = strconv.Itoa(s.jobs[queue]), strconv.Itoa(s.running[queue])
	s.set(s.t, series)
}

func (s *system) config() promquery.Config {
	expand := strings.NewReplacer("APP", s.prefix).Replace
	return promquery.Config{
		URL: s.prometheus.URL, Jobs: expand("sum by (queue) (APP_jobs)"), BusySlots: expand("sum by (queue) (APP_running)"),
		Latency: expand("max by (queue) (time() - APP_oldest and APP_jobs > 0 or APP_jobs == 0)"),
	}
}

func open(t *testing.T, cfg promquery.Config) exporter.Source {
	t.Helper()
	src, err := promquery.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return sourcetest.Closing(t, src)
}

func (s *system) harness() sourcetest.Harness {
	s.add("idle", 0, 0, 0)
	return sourcetest.Harness{
		Source:       open(s.t, s.config()),
		Ready:        func(queue string, age time.Duration) { s.add(queue, 1, 0, age) },
		Running:      func(queue string, _ time.Duration) { s.add(queue, 0, 1, 0) },
		NoRunningAge: true,
		Unstamped: func(queue string) {
			s.set(s.t, map[string]string{s.name("jobs", queue): "1", s.name("running", queue): "0"})
		},
		At: func(addr string) exporter.Source {
			cfg := s.config()
			cfg.URL = "http://spillway:" + sourcetest.Password + "@" + addr
			return open(s.t, cfg)
		},
	}
}

func TestPrometheus(t *testing.T) {
	a := startApp(t)
	sourcetest.Run(t, func(t *testing.T) sourcetest.Harness { return a.newSystem(t).harness() })
	for name, test := range map[string]func(*testing.T, *system){
		"results that are no measure": badResults,
		"odd latencies are unknown":   oddLatencies,
		"stale samples":               staleSamples,
		"a queue's series goes":       seriesGoes,
		"throughput and estimates":    throughput,
		"a worker misses a scrape":    missedScrape,
		"a pool at zero":              poolAtZero,
		"too many queues":             tooManyQueues,
		"a partial result":            partialResult,
		"a bearer token":              bearerToken,
		"the binary scales a pool":    scales,
	} {
		t.Run(name, func(t *testing.T) { test(t, a.newSystem(t)) })
	}
}

func badResults(t *testing.T, s *system) {
	s.add("mail", 1, 0, 0)
	for _, tc := range []struct{ jobs, latency, busy, cause string }{
		{jobs: "no_such_metric", cause: "jobs: the result is empty"},
		{jobs: "sum(no_such_metric) or vector(0)", cause: "none of its metrics has a present sample"},
		{jobs: "vector(NaN)", cause: "the value NaN"},
		{jobs: "vector(Inf)", cause: "the value +Inf"},
		{jobs: "vector(-1)", cause: "the value -1"},
		{jobs: "up or vector(1)", cause: `the queue "default" has several series`},
		{jobs: "vector(1)", latency: "no_such_metric", cause: "latency: the result is empty"},
		{jobs: "vector(1)", latency: s.config().Latency, cause: `jobs: there is no series for the queue "mail"`},
		{jobs: "vector(1)", busy: "vector(NaN)", cause: `busy_slots: the queue "default" has the value NaN`},
		{jobs: s.config().Jobs, busy: "vector(1)", cause: "busy_slots: there is no series"},
		{jobs: `label_replace(up, "queue", "", "job", "(")`, cause: "invalid regular expression"},
	} {
		sourcetest.Fails(t, open(t, promquery.Config{URL: s.prometheus.URL, Jobs: tc.jobs, Latency: tc.latency, BusySlots: tc.busy}), tc.cause)
	}
}

func oddLatencies(t *testing.T, s *system) {
	for _, latency := range []string{"NaN", "Inf", "-1", "time()"} {
		src := open(t, promquery.Config{URL: s.prometheus.URL, Jobs: "vector(0.2)", Latency: "vector(" + latency + ")"})
		if got := sourcetest.Read(t, src).Queues; !slices.Equal(got, []exporter.Queue{{Name: "default", Jobs: 1, LatencyUnknown: true}}) {
			t.Errorf("for %s, got %+v", latency, got)
		}
	}
}

// A sample that bears its own time is never marked as stale, and shows for five minutes.
func staleSamples(t *testing.T, s *system) {
	s.add("mail", 1, 0, 0)
	s.set(t, map[string]string{s.name("jobs", "pushed"): fmt.Sprint("0 ", time.Now().Add(-2*time.Minute).UnixMilli())})
	cfg := promquery.Config{URL: s.prometheus.URL, Jobs: s.config().Jobs}
	sourcetest.Fails(t, open(t, cfg), "jobs: a sample is stale")

	ranged := cfg
	ranged.Jobs = fmt.Sprintf("max(max_over_time(%s[5m]))", s.name("jobs", "pushed"))
	sourcetest.Fails(t, open(t, ranged), "jobs: a sample is stale")
	ranged.Jobs = fmt.Sprintf("max(max_over_time(%s_jobs[5m]))", s.prefix)
	sourcetest.Read(t, open(t, ranged))

	cfg.MaxAge = 5 * time.Minute
	if got := sourcetest.Read(t, open(t, cfg)).Queues; len(got) != 2 {
		t.Errorf("with a higher max_age, got %+v", got)
	}
}

func seriesGoes(t *testing.T, s *system) {
	s.add("mail", 5, 0, time.Minute)
	s.add("reports", 0, 0, 0)
	src := open(t, s.config())
	sourcetest.Read(t, src)
	s.set(t, map[string]string{s.name("jobs", "mail"): ""})
	if got := sourcetest.Queue(sourcetest.Read(t, src), "mail"); !got.LatencyUnknown {
		t.Errorf("got %+v, want it unknown", got)
	}
	sourcetest.Fails(t, sourcetest.Watching(src, "mail"), `there is no series for the queue "mail"`)

	s.set(t, map[string]string{s.name("jobs", "mail"): "NaN"})
	sourcetest.Fails(t, sourcetest.Watching(src, "m*"), "NaN")
	sourcetest.Read(t, sourcetest.Watching(src, "reports"))
}

func throughput(t *testing.T, s *system) {
	read := func(src exporter.Source) exporter.Queue { return sourcetest.Read(t, src).Queues[0] }
	cfg := promquery.Config{URL: s.prometheus.URL, QueueLabel: "job", Jobs: "up * 0 + 3", Processed: "up * 0 + 70"}
	s.set(t, nil)
	if got, want := read(open(t, cfg)), (exporter.Queue{Name: "app", Jobs: 3, EstimateLatency: true, ProcessedKnown: true}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	cfg.Processed = "no_such_metric"
	if got := read(open(t, cfg)); got.ProcessedKnown {
		t.Errorf("with no counter, got %+v", got)
	}

	cfg.Processed, cfg.Throughput = "", "up * 0 + 1000"
	src, began := open(t, cfg), time.Now()
	read(src)
	time.Sleep(100 * time.Millisecond)
	if got := read(src); got.Processed < 100 || got.Processed > time.Since(began).Milliseconds()+1 {
		t.Errorf("in %s at 1,000 jobs a second, got %+v", time.Since(began), got)
	}
}

// A sum of the workers' counters leaps when one of them comes back.
func missedScrape(t *testing.T, s *system) {
	s.add("mail", 1, 0, 0)
	cfg := s.config()
	cfg.Processed = fmt.Sprintf("sum by (queue) (%s_done)", s.prefix)
	src, counter := open(t, cfg), s.prefix+`_done{queue="mail",pod=%q}`
	for _, step := range []struct {
		a, b string
		want int64
	}{{"100", "9000", 0}, {"105", "9000", 5}, {"105", "", 5}, {"105", "9000", 5}, {"105", "9007", 12}, {"0", "9007", 12}, {"2", "9007", 14}} {
		s.set(t, map[string]string{fmt.Sprintf(counter, "a"): step.a, fmt.Sprintf(counter, "b"): step.b})
		for range 2 {
			if got := sourcetest.Queue(sourcetest.Read(t, src), "mail"); got.Processed != step.want || !got.ProcessedKnown {
				t.Fatalf("at %+v, got %+v", step, got)
			}
		}
	}

	// The counter of a worker that has gone stays for five minutes, if it was pushed.
	s.set(t, map[string]string{fmt.Sprintf(counter, "c"): fmt.Sprint("5 ", time.Now().Add(-2*time.Minute).UnixMilli())})
	if got := sourcetest.Queue(sourcetest.Read(t, src), "mail"); got.Jobs != 1 || got.ProcessedKnown {
		t.Errorf("with a stale counter, got %+v", got)
	}
}

// Without a worker, nothing reports running jobs. The error must lead to a query that works.
func poolAtZero(t *testing.T, s *system) {
	s.set(t, map[string]string{s.name("jobs", "mail"): "4"})
	cfg := s.config()
	cfg.Latency = ""
	sourcetest.Fails(t, open(t, cfg), "add `or 0 * (JOBS)`")
	cfg.BusySlots += " or 0 * (" + cfg.Jobs + ")"
	if got := sourcetest.Queue(sourcetest.Read(t, open(t, cfg)), "mail"); got.Jobs != 4 || got.RunningJobs != 0 {
		t.Errorf("got %+v", got)
	}
}

func tooManyQueues(t *testing.T, s *system) {
	series := map[string]string{}
	for i := range exporter.MaxQueues + 1 {
		series[s.name("jobs", strconv.Itoa(i))] = "1"
	}
	s.set(t, series)
	s.mu.Lock()
	clear(s.series) // So many would make each scrape slow.
	s.mu.Unlock()
	src := open(t, promquery.Config{URL: s.prometheus.URL, Jobs: fmt.Sprintf("last_over_time(%s_jobs[5m]) unless app_version < 0", s.prefix)})
	sourcetest.Fails(t, src, exporter.ErrTooManyQueues.Error())
	if got := sourcetest.Read(t, sourcetest.Watching(src, "7")).Queues; len(got) != 1 || got[0].Jobs != 1 {
		t.Errorf("got %d queues, want only the watched one", len(got))
	}
}

func scales(t *testing.T, s *system) {
	link, cfg := sourcetest.NewLink(t, s.prometheus.Addr), s.config()
	sourcetest.Scales(t, sourcetest.Scaling{
		Source: fmt.Sprintf(`{kind: prometheus, url: "http://%s", jobs: %q, latency: %q}`, link.Addr, cfg.Jobs, cfg.Latency),
		Fill:   func() { s.add("mail", 40, 0, time.Minute) },
		Empty:  func() { s.add("mail", -40, 0, 0) },
		Cut:    link.Cut,
	})
}

func TestWrongSettings(t *testing.T) {
	const url = "http://127.0.0.1:9"
	for cause, cfg := range map[string]promquery.Config{
		"want the address of a Prometheus": {URL: "prometheus:9090", Jobs: "up"},
		"percent-encode":                   {URL: "http://me:" + sourcetest.Password + "#1@127.0.0.1:9", Jobs: "up"},
		"beside a user":                    {URL: "http://me:" + sourcetest.Password + "@127.0.0.1:9", Token: "t", Jobs: "up"},
		"jobs is required":                 {URL: url, Jobs: " "},
		"latency is not valid PromQL":      {URL: url, Jobs: "up", Latency: "max(up"},
		"jobs gives a range vector":        {URL: url, Jobs: "up[1m]"},
		"beside processed":                 {URL: url, Jobs: "up", Processed: "up", Throughput: "up"},
		"max_age":                          {URL: url, Jobs: "up", MaxAge: -1},
		"ca_file":                          {URL: url, Jobs: "up", CAFile: t.TempDir() + "/none.pem"},
	} {
		if _, err := promquery.New(cfg); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), sourcetest.Password) {
			t.Errorf("got the error %v, want one with %q and no password", err, cause)
		}
	}
}
