package e2e_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/herokutest"
)

var fullDrains = flag.Bool("full-drains", false, "drain real Sidekiq workers ten times, under jobs of 60 s")

// A jobLog is where the workers note each job's start and end.
type jobLog string

// cutOff counts the jobs that started, and did not end. All workers must be idle.
func (l jobLog) cutOff(t *testing.T) (jobs, cutOff int) {
	t.Helper()
	text, err := os.ReadFile(string(l))
	if err != nil {
		t.Fatal(err)
	}
	jobs = strings.Count(string(text), "start")
	return jobs, jobs - strings.Count(string(text), "end")
}

func (r *rig) pushLong(d time.Duration) {
	r.t.Helper()
	job := fmt.Sprintf(`{"class":"SleepJob","queue":"default","jid":"%024x","args":[%f,0],"enqueued_at":%d.0}`, rand.Uint64(), d.Seconds(), time.Now().Unix())
	if err := r.redis.Client.LPush(r.t.Context(), "queue:default", job).Err(); err != nil {
		r.t.Fatal(err)
	}
}

// busy lists the jobs that each process runs, by its last heartbeat.
func (r *rig) busy() (jobs []int) {
	for _, name := range r.redis.Client.SMembers(r.t.Context(), "processes").Val() {
		if n, err := r.redis.Client.HGet(r.t.Context(), name, "busy").Int(); err == nil {
			jobs = append(jobs, n)
		}
	}
	return jobs
}

// Every worker has long jobs all the time, and gives them 5 s at a SIGTERM.
func drainsRealWorkers(t *testing.T, r *rig) {
	rounds, long := 2, 24*time.Second
	if *fullDrains {
		rounds, long = 10, time.Minute
	}
	log := jobLog(filepath.Join(r.dir, "jobs"))
	pool := strings.Replace(r.sidekiqPool(2, 15, "default"), "{", fmt.Sprintf("{env: {SIDEKIQ_JOB_LOG: %q}, ", log), 1)
	s := r.runPools(2, fmt.Sprintf(`
  worker: {drain_timeout: 10m, provider: %s, policy: {kind: rate, max_workers: 3, latency_threshold: 1m}}
`, pool))
	stop, pushedAt := r.feed("default", 2), time.Time{}
	underLoad := func(what string, ok func() bool) {
		r.await(what, func() bool {
			if time.Since(pushedAt) >= long/12 {
				r.pushLong(long)
				pushedAt = time.Now()
			}
			return ok()
		})
	}
	pin := func(count int) {
		testenv.Output(t, r.command("pin", "worker", fmt.Sprint(count), "--url", s.url("")))
	}

	for round := range rounds {
		pin(3)
		underLoad("three busy workers", func() bool { return len(r.busy()) == 3 && slices.Min(r.busy()) >= 2 })
		const to = 2
		began := time.Now()
		pin(to)
		underLoad("the page to show the drain", func() bool {
			return regexp.MustCompile(`draining worker\.\d+: \d+ jobs, the oldest \d+ s`).MatchString(s.target("worker").Summary)
		})
		underLoad("the lower count", func() bool { return *s.target("worker").Workers == to && len(r.busy()) == to })
		t.Logf("scale-down %d took %s", round+1, time.Since(began).Round(time.Second))
	}

	stop()
	r.awaitEmpty("default")
	time.Sleep(long + 2*time.Second)
	jobs, cutOff := log.cutOff(t)
	if t.Logf("%d jobs, %d cut off", jobs, cutOff); cutOff > 0 || jobs < 50*rounds {
		t.Errorf("%d of %d jobs were cut off", cutOff, jobs)
	}
}

// The scaler runs apart from any exporter, and is killed while a worker is quiet.
func restartsAQuietDyno(t *testing.T, r *rig) {
	r.heroku.SetQuantity(1)
	s := r.start("scaler", r.configFile(`
sources: {jobs: {kind: sidekiq, url: "${REDIS_URL}"}}
heartbeat_timeout: 1h
targets:
  worker: {drain_timeout: 10m, provider: {kind: heroku}, policy: {alert_interval: 0s}}
`))
	s.alert("scale_up")
	r.awaitWrites(2)
	log := jobLog(filepath.Join(r.dir, "jobs"))
	argv, env := testenv.Sidekiq{URL: r.redis.URL}.Worker(t, 1)
	dyno := exec.Command(argv[0], argv[1:]...)
	dyno.Env = slices.Concat(os.Environ(), env, []string{"DYNO=" + herokutest.Formation + ".2", "SIDEKIQ_JOB_LOG=" + string(log)})
	testenv.Start(t, dyno)
	r.awaitWorkers(1)
	r.pushLong(50 * time.Second)
	r.await("the job to start", func() bool { return slices.Equal(r.busy(), []int{1}) })

	s.alert("scale_down")
	process := r.redis.Client.SMembers(t.Context(), "processes").Val()[0]
	r.await("the dyno to be quiet", func() bool { return r.redis.Client.HGet(t.Context(), process, "quiet").Val() == "true" })
	s.Kill()
	r.heroku.SetQuantity(5)
	s.restart()

	r.await("the page to name the dyno", func() bool { return strings.Contains(s.target("worker").Summary, "restarted once idle: worker.2") })
	r.await("a restart", func() bool { return len(r.heroku.Restarts()) > 0 })
	if jobs, cutOff := log.cutOff(t); jobs != 1 || cutOff != 0 || !slices.Equal(r.heroku.Restarts(), []string{"worker.2"}) {
		t.Errorf("%v were restarted with %d of %d jobs running", r.heroku.Restarts(), cutOff, jobs)
	}
	r.expectWrites(2)
}

func writesNothingWithoutTheKey(t *testing.T, r *rig) {
	writes := func() string {
		return regexp.MustCompile(`rdb_changes_since_last_save:\d+`).FindString(r.redis.Client.Info(t.Context(), "persistence").Val())
	}
	r.redis.Client.SAdd(t.Context(), "processes", "p")
	r.redis.Client.HSet(t.Context(), "p", "info", `{"hostname":"worker.2","concurrency":1,"queues":["default"]}`, "busy", 1, "beat", time.Now().Unix())
	before := writes()
	s := r.start("run", r.config(`state: {url: "file:state.json"}`, "alert_interval: 0s"))
	s.alert("scale_up")
	s.alert("scale_down")
	r.awaitWrites(2, 1)
	s.awaitReads(time.Now(), 2)
	if after := writes(); after != before || after == "" {
		t.Errorf("Redis went from %s to %s", before, after)
	}
}
