package celery_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/celery"
	"github.com/spillway/spillway/exporter/internal/rabbittest"
	"github.com/spillway/spillway/exporter/internal/redistest"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/internal/testenv"
)

// script runs the real Celery. The variable CELERY_PYTHON names an interpreter with another release.
func script(t *testing.T, args ...string) *exec.Cmd {
	python := testenv.Need(t, cmp.Or(os.Getenv("CELERY_PYTHON"), "/usr/bin/python3"))
	if exec.Command(python, "-c", "import celery").Run() != nil {
		testenv.Missing(t, "Python with Celery (python3-celery)")
	}
	return exec.Command(python, append([]string{"testdata/client.py"}, args...)...)
}

// An app sends tasks to one broker.
type app struct {
	t      *testing.T
	client *redistest.Client
	url    string
}

func (a app) do(req redistest.Request) {
	a.t.Helper()
	a.client.Do(a.t, &testenv.Redis{URL: a.url}, req)
}

// send sends a task with these options, which are the inside of a JSON object.
func (a app) send(queue string, delay time.Duration, options string) {
	a.t.Helper()
	a.do(redistest.Request{Action: "add", Queue: queue, Delay: delay, Options: "{" + options + "}"})
}

// startWorker starts a worker for "mail" with one slot, which takes up to four more tasks in advance.
func (a app) startWorker(settings string) {
	worker := testenv.Start(a.t, script(a.t, a.url, "{"+settings+"}", "worker", "--pool=threads", "--concurrency=1", "--task-events", "--without-mingle", "--queues=mail"))
	a.t.Cleanup(worker.Kill)
}

func open(t testing.TB, cfg celery.Config) exporter.Source {
	t.Helper()
	src, err := celery.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return sourcetest.Closing(t, src)
}

func names(snap exporter.Snapshot) (list string) {
	for _, q := range snap.Queues {
		list += " " + q.Name
	}
	return strings.TrimSpace(list)
}

func TestOnRabbitMQ(t *testing.T) {
	t.Parallel()
	client, broker := redistest.StartClient(t, script(t)), rabbittest.Start(t)
	start := func(t *testing.T) (*rabbittest.VHost, app, sourcetest.Harness) {
		v := broker.VHost(t)
		a := app{t, client, v.URL}
		h := v.Harness(func(url, api string) exporter.Source {
			return open(t, celery.Config{URL: "py" + url, ManagementURL: api})
		})
		h.Ready = func(queue string, _ time.Duration) { a.send(queue, 0, "") }
		return v, a, h
	}
	t.Run("contract", func(t *testing.T) {
		sourcetest.Run(t, func(t *testing.T) sourcetest.Harness {
			_, _, h := start(t)
			return h
		})
	})
	t.Run("scales", func(t *testing.T) {
		t.Parallel()
		v, a, _ := start(t)
		v.Scales(t, "celery", "CELERY_BROKER_URL", func() { a.send("mail", 0, `"jobs":40`) })
	})
	t.Run("priorities and a stamp", func(t *testing.T) {
		_, a, h := start(t)
		for priority := range 10 {
			a.send("ranked", 0, fmt.Sprintf(`"priority":%d,"settings":{"task_queue_max_priority":10}`, priority))
		}
		a.do(redistest.Request{Action: "add", Queue: "mail", Ago: time.Hour, Options: `{"stamped":true}`})
		snap := rabbittest.Await(t, h.Source, "mail", "the stamp", func(q exporter.Queue) bool { return q.Latency >= time.Hour && !q.EstimateLatency })
		if got := sourcetest.Queue(snap, "ranked"); got.Jobs != 10 {
			t.Errorf("got %+v", got)
		}
	})
	t.Run("a worker", func(t *testing.T) {
		t.Parallel()
		v, a, h := start(t)
		a.send("mail", time.Hour, `"jobs":20`)
		a.send("mail", 0, `"jobs":3`)
		a.send("celery_delayed_7", 0, "")
		a.send("mail", 0, `"jobs":8,"seconds":600,"settings":{"result_backend":"rpc://"}`)
		a.startWorker("")
		// Four have started. The worker holds those for later, and four that are due.
		snap := rabbittest.Await(t, h.Source, "mail", "the worker to take tasks", func(q exporter.Queue) bool { return q.Processed == 4 && q.Jobs == 3 })
		all := v.Counts()
		if names(snap) != "mail" || snap.RunningKnown || snap.Queues[0].RunningJobs > 0 || !strings.Contains(all, ".pidbox") || !strings.Contains(all, "celeryev.") {
			t.Errorf("got %+v of the queues %s", snap, all)
		}
	})
}

func TestWrongSettings(t *testing.T) {
	const user = "://:" + sourcetest.Password
	for cfg, cause := range map[celery.Config]string{
		{}:                               "CELERY_BROKER_URL",
		{URL: "sqs" + user + "@"}:        "use kind: sqs",
		{URL: "redis" + user + "/@host"}: "percent-encode",
		{URL: "redis" + user + "@a;redis" + user + "@b"}:      "several Redis servers",
		{URL: "sentinel" + user + "@a"}:                       "master_name is empty",
		{URL: "redis://a", LongestTask: time.Minute}:          "only with acks_late",
		{URL: "redis://a", MasterName: "main"}:                "sentinel://",
		{URL: "redis://a", ManagementURL: "http://a"}:         "management_url is for RabbitMQ",
		{URL: "amqp" + user + "@a", GlobalKeyprefix: "shop:"}: "global_keyprefix is for Redis",
	} {
		if _, err := celery.New(cfg); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), sourcetest.Password) {
			t.Errorf("%+v gave the error %v, want %q", cfg, err, cause)
		}
	}
}
