// Package e2e_test runs the built binary against real programs.
package e2e_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/herokutest"
)

const (
	webhookToken = "e2e-webhook-token"
	patience     = 90 * time.Second
)

func TestEndToEnd(t *testing.T) {
	t.Parallel()
	binary := testenv.Build(t, "./cmd/spillway")
	for name, test := range map[string]func(*testing.T, *rig){
		"through Prometheus":                 throughPrometheus,
		"embedded, on WebhookDB's variables": embedded,
		"real workers drain the queue":       realWorkers,
		"a latency of one's own":             ownRecordingRule,
		"the release's rules, under step":    releasedRulesStep,
		"the release's rules, under rate":    releasedRulesRate,
		"each process is killed in turn":     killedInTurn,
		"killed in mid-write":                killedInMidWrite,
		"failover":                           failover,
		"taking over from WebhookDB":         takeOver,
		"pause, reload and forget":           pauseAndReload,
		"processes that do not act":          notActing,
		"guarded routes":                     guardedRoutes,
		"wrong settings":                     wrongSettings,
		"no write to a job system":           writesNothingWithoutTheKey,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newRig(t, binary))
		})
	}
}

// These wait for minutes, as long as the model's and the rules' own timers take, and
// use little of the processor. So they all run at once, whatever -parallel allows.
func TestOverMinutes(t *testing.T) {
	t.Parallel()
	binary := testenv.Build(t, "./cmd/spillway")
	var running sync.WaitGroup
	for name, test := range map[string]func(*testing.T, *rig){
		"rate, with the halves apart":    rateApart,
		"an idle pool beside a busy one": idlePoolBeside,
		"the only worker is quiet":       quietWorker,
		"a queue that nobody serves":     unservedQueue,
		"busy with an excluded queue":    excludedQueue,
		"links to runbooks":              runbookLinks,
		"the worked example":             workedExample,
		"Redis is away":                  redisAway,
		"busy workers are drained":       drainsRealWorkers,
		"a quiet dyno is restarted":      restartsAQuietDyno,
		"scheduled jobs, from zero":      scheduledFromZero,
	} {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(t, newRig(t, binary)) }) })
	}
	running.Wait()
}

// A rig is a Redis and a stand-in Heroku with one worker.
type rig struct {
	t      testing.TB
	binary string
	dir    string
	redis  *testenv.Redis
	heroku *herokutest.Server
}

func newRig(t testing.TB, binary string) *rig {
	return &rig{
		t: t, binary: binary, dir: t.TempDir(), heroku: herokutest.Start(t, 1),
		redis: testenv.StartRedis(t, "--appendonly", "yes", "--appendfsync", "always"),
	}
}

// command takes variables and arguments in one list, as a shell does.
func (r *rig) command(words ...string) *exec.Cmd {
	first := slices.IndexFunc(words, func(w string) bool { return w != "" && w[0] >= 'a' || strings.HasPrefix(w, "-") })
	cmd := exec.Command(r.binary, words[first:]...)
	cmd.Dir = r.dir
	cmd.Env = append([]string{
		"PATH=" + os.Getenv("PATH"), "REDIS_URL=" + r.redis.URL, "SPILLWAY_WEBHOOK_TOKEN=" + webhookToken,
		"HEROKU_API_URL=" + r.heroku.URL, "HEROKU_APP_NAME=" + herokutest.App, "WEBHOOKDB_HEROKU_OAUTH_TOKEN=" + herokutest.Token,
	}, words[:first]...)
	return cmd
}

// A spillway is a running server.
type spillway struct {
	*testenv.Process
	rig   *rig
	addr  string
	words []string
}

func (r *rig) start(words ...string) *spillway {
	r.t.Helper()
	addr := testenv.FreeAddr(r.t)
	s := &spillway{rig: r, addr: addr, words: append(words, "--web.listen-address="+addr)}
	s.restart()
	return s
}

func (s *spillway) restart() {
	s.rig.t.Helper()
	s.Process = testenv.Start(s.rig.t, s.rig.command(s.words...))
	s.WaitListening(s.rig.t, s.addr)
	testenv.Get(s.rig.t, s.url("/-/ready"))
}

func (s *spillway) url(path string) string { return "http://" + s.addr + path }

// metric returns the value of the first series that begins with prefix, or -1.
func (s *spillway) metric(prefix string) float64 {
	_, body := testenv.Get(s.rig.t, s.url("/metrics"))
	for line := range strings.Lines(body) {
		if strings.HasPrefix(line, prefix) {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			return value
		}
	}
	return -1
}

func (s *spillway) awaitMetric(prefix string, want float64) {
	s.rig.t.Helper()
	testenv.Eventually(s.rig.t, patience, fmt.Sprint(prefix, " to be ", want), func() bool {
		time.Sleep(100 * time.Millisecond)
		return s.metric(prefix) == want
	})
}

func (s *spillway) awaitLog(text string, times int) {
	s.rig.t.Helper()
	testenv.Eventually(s.rig.t, patience, "the log to say "+text, func() bool { return strings.Count(s.Output(), text) >= times })
}

// alert posts a decision without a revision, as a user's own rule would.
func (s *spillway) alert(action string) (int, string) {
	return testenv.Request(s.rig.t, "POST", s.url("/webhook"), webhookToken,
		`{"alerts":[{"status":"firing","labels":{"target":"worker","spillway_action":"`+action+`"}}]}`)
}

// config writes a configuration of one Heroku target, and returns its flag.
func (r *rig) config(top, policy string) string {
	return r.configFile(top + `
sources:
  jobs: {kind: sidekiq, url: "${REDIS_URL}"}
targets:
  worker:
    provider: {kind: heroku}
    policy: {` + policy + "}\n")
}

func (r *rig) configFile(text string) string {
	return "--config.file=" + testenv.WriteFile(r.t, r.dir, "spillway.yml", text)
}

// alertmanager starts one on the file that Compose mounts, with only its
// addresses changed.
func (r *rig) alertmanager(scalers ...*spillway) *testenv.Server {
	text := strings.Replace(testenv.ReadFile(r.t, "rules/alertmanager.yml"), "/run/secrets/spillway_token", testenv.WriteFile(r.t, r.dir, "token", webhookToken), 1)
	const item = "      - url:"
	config, hook, _ := strings.Cut(text, item)
	for _, s := range scalers {
		config += item + strings.Replace(hook, "spillway:10763", s.addr, 1)
	}
	return testenv.StartAlertmanager(r.t, config)
}

// prometheus does the same for Prometheus, with any rule groups added.
func (r *rig) prometheus(alertmanagers []*testenv.Server, scraped []*spillway, groups string) *testenv.Server {
	return r.prometheusOn(testenv.Output(r.t, r.command("rules"))+"\n"+groups, alertmanagers, scraped)
}

func (r *rig) prometheusOn(rules string, alertmanagers []*testenv.Server, scraped []*spillway) *testenv.Server {
	var managers, targets []string
	for _, a := range alertmanagers {
		managers = append(managers, a.Addr)
	}
	for _, s := range scraped {
		targets = append(targets, s.addr)
	}
	config, _, _ := strings.Cut(testenv.ReadFile(r.t, "rules/prometheus.yml"), `["spillway:10763"]`)
	config = strings.Replace(config, "alertmanager:9093", strings.Join(managers, `", "`), 1) + `["` + strings.Join(targets, `", "`) + `"]`
	return testenv.StartPrometheus(r.t, config, rules)
}

func (r *rig) pipeline(s *spillway) *testenv.Server {
	return r.prometheus([]*testenv.Server{r.alertmanager(s)}, []*spillway{s}, "")
}

// waitingSince makes the queue hold one job, enqueued at that time.
func (r *rig) waitingSince(at time.Time) {
	if err := r.replaceJob(at); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) replaceJob(at time.Time) error {
	ctx, tx := r.t.Context(), r.redis.Client.TxPipeline()
	tx.SAdd(ctx, "queues", "default")
	tx.Del(ctx, "queue:default")
	tx.LPush(ctx, "queue:default", fmt.Sprintf(`{"class":"Job","args":["private-payload"],"enqueued_at":%.3f}`, float64(at.UnixMilli())/1000))
	_, err := tx.Exec(ctx)
	return err
}

// whileLatencyIs runs do, and meanwhile keeps the queue's one job from growing older.
func (r *rig) whileLatencyIs(latency time.Duration, do func()) {
	r.waitingSince(time.Now().Add(-latency))
	var renewing sync.WaitGroup
	defer renewing.Wait()
	done := make(chan struct{})
	defer close(done)
	renewing.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(200 * time.Millisecond):
				if err := r.replaceJob(time.Now().Add(-latency)); err != nil {
					r.t.Error(err)
				}
			}
		}
	})
	do()
}

func (r *rig) breach() { r.waitingSince(time.Now().Add(-time.Hour)) }

func (r *rig) drain() {
	if err := r.redis.Client.Del(r.t.Context(), "queue:default").Err(); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) writes() []int {
	var counts []int
	for _, w := range r.heroku.Writes() {
		counts = append(counts, w.Quantity)
	}
	return counts
}

func (r *rig) awaitWrites(want ...int) {
	r.t.Helper()
	testenv.Eventually(r.t, patience, fmt.Sprint("the writes ", want), func() bool { return len(r.writes()) >= len(want) })
	r.expectWrites(want...)
}

func (r *rig) expectWrites(want ...int) {
	r.t.Helper()
	if got := r.writes(); !slices.Equal(got, want) {
		r.t.Fatalf("the formation was set to %v, want %v", got, want)
	}
}
