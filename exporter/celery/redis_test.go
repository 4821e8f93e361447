package celery_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/celery"
	"github.com/spillway/spillway/exporter/internal/redistest"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/internal/testenv"
)

// redisKind is Celery on Redis, for an application that stamps its tasks or not.
func redisKind(client *redistest.Client, stamped bool) redistest.Kind {
	kind := redistest.Kind{Trips: 3, New: func(url string, insecure bool) (exporter.Source, error) {
		return celery.New(celery.Config{URL: url, InsecureSkipVerify: insecure})
	}}
	kind.Jobs = func(t *testing.T, r *testenv.Redis) sourcetest.Harness {
		add := func(queue string, ago, delay time.Duration) {
			client.Do(t, r, redistest.Request{Action: "add", Queue: queue, Ago: ago, Delay: delay, Options: fmt.Sprintf(`{"stamped":%t}`, stamped)})
		}
		h := sourcetest.Harness{
			NoEnqueueTime: !stamped, ShowsHead: true,
			Ready:    func(queue string, age time.Duration) { add(queue, age, 0) },
			Future:   func(queue string, wait time.Duration) { add(queue, 0, wait) },
			Promoted: func(queue string, created, age time.Duration) { add(queue, created, created-age) },
			Retry:    func(queue string, wait time.Duration) { add(queue, time.Hour, time.Hour+wait) },
			Take:     func(queue string) { client.Do(t, r, redistest.Request{Action: "take", Queue: queue}) },
			Unlist:   func(queue string) { redistest.Do(t, r, "DEL", "_kombu.binding."+queue, "_kombu.binding.celery") },
			ManyQueues: func(n int) {
				redistest.Fill(t, r, "_kombu.binding.many", "key\x06\x16\x06\x16queue", n)
			},
			WrongKind: func() (exporter.Source, string) {
				testenv.Sidekiq{URL: r.URL}.Push(t, 1, 0)
				return kind.Open(t, r.URL, false), "kind: sidekiq"
			},
		}
		if stamped {
			h.Backdated = func(queue string, created, due time.Duration) { add(queue, created, created-due) }
		}
		return h
	}
	return kind
}

func TestOnRedis(t *testing.T) {
	t.Parallel()
	client := redistest.StartClient(t, script(t))
	plain := redisKind(client, false)
	t.Run("contract", plain.Contract)
	t.Run("contract with stamps", redisKind(client, true).Contract)
	t.Run("connections", plain.Connections)
	t.Run("scales", func(t *testing.T) { plain.Scales(t, "celery") })
	for name, run := range map[string]func(*testing.T, app, *testenv.Redis){
		"priorities": priorities, "a starved priority": starvedPriority, "prefix and separator": prefixAndSeparator,
		"many tasks for later": manyForLater, "large tasks": largeTasks, "a worker": worker, "Celery's URLs": celerysURLs,
	} {
		t.Run(name, func(t *testing.T) {
			r := testenv.StartRedis(t)
			run(t, app{t, client, r.URL}, r)
		})
	}
}

func transport(options string) string {
	return `"settings":{"broker_transport_options":{` + options + `}}`
}

func read(t *testing.T, cfg celery.Config, queue string) exporter.Queue {
	t.Helper()
	return sourcetest.Queue(sourcetest.Read(t, open(t, cfg)), queue)
}

func priorities(t *testing.T, a app, r *testenv.Redis) {
	queues := map[string]string{
		"usual":       "",
		"other steps": `"priority_steps":[0,1,5,8]`,
		"a::b:c":      `"priority_steps":[0,1,2,3,4,5,6,7,8,9],"sep":":"`,
		"past nine":   `"priority_steps":[0,9,10,11]`,
	}
	for queue, options := range queues {
		for priority := range 12 {
			a.send(queue, 0, fmt.Sprintf(`"priority":%d,%s`, priority, transport(options)))
		}
	}
	snap := sourcetest.Read(t, open(t, celery.Config{URL: r.URL}))
	for queue := range queues {
		if got := sourcetest.Queue(snap, queue); got.Jobs != 12 || len(snap.Queues) != len(queues) {
			t.Errorf("got %+v among %q, want 12 jobs", got, names(snap))
		}
	}
}

func starvedPriority(t *testing.T, a app, r *testenv.Redis) {
	a.send("mail", 0, `"priority":9`)
	a.send("mail", 0, `"jobs":2`)
	before := read(t, celery.Config{URL: r.URL}, "mail")
	a.do(redistest.Request{Action: "take", Queue: "mail"})
	if after := read(t, celery.Config{URL: r.URL}, "mail"); after.Jobs != 2 || after.Head == "" || after.Head != before.Head {
		t.Errorf("got %+v and then %+v, want the same head", before, after)
	}
}

func prefixAndSeparator(t *testing.T, a app, r *testenv.Redis) {
	a.send("mail", 0, `"priority":5,`+transport(`"global_keyprefix":"{shop}*","sep":"|"`))
	sourcetest.Fails(t, open(t, celery.Config{URL: r.URL}), `some with global_keyprefix: "{shop}*"`)
	sourcetest.Fails(t, open(t, celery.Config{URL: r.URL, GlobalKeyprefix: "{shop}*"}), "set sep")
	a.send("mail", 0, `"jobs":3`) // Another application's.
	if got := read(t, celery.Config{URL: r.URL, GlobalKeyprefix: "{shop}*", Sep: "|"}, "mail"); got.Jobs != 1 {
		t.Errorf("got %+v", got)
	}
}

func manyForLater(t *testing.T, a app, r *testenv.Redis) {
	a.send("mail", time.Hour, `"jobs":30`)
	a.send("mail", 0, "")
	a.send("mail", time.Hour, `"jobs":30`)
	if got := read(t, celery.Config{URL: r.URL}, "mail"); got.Jobs != 1 || got.Head == "" {
		t.Errorf("got %+v, want one job", got)
	}
}

func largeTasks(t *testing.T, a app, r *testenv.Redis) {
	a.send("mail", time.Hour, `"repeat":100000`)
	a.send("mail", 0, `"repeat":100000`)
	before := redistest.BytesSent(t, r)
	if got, sent := read(t, celery.Config{URL: r.URL}, "mail"), redistest.BytesSent(t, r)-before; got.Jobs != 1 || sent > 50_000 {
		t.Errorf("got %+v from %d bytes", got, sent)
	}
}

func worker(t *testing.T, a app, r *testenv.Redis) {
	const options = `"broker_transport_options":{"global_keyprefix":"shop:"}`
	send := func(delay time.Duration, more string) {
		a.send("mail", delay, more+`,"settings":{`+options+`}`)
	}
	src := open(t, celery.Config{URL: r.URL, GlobalKeyprefix: "shop:"})
	await := func(what string, held int64) {
		testenv.Eventually(t, time.Minute, what, func() bool { return r.Client.HLen(t.Context(), "shop:unacked").Val() == held })
	}
	send(0, `"task":"flaky","seconds":3600`)
	send(time.Hour, `"jobs":2`)
	send(0, `"seconds":600`)
	send(0, `"jobs":2`)
	a.startWorker(options)
	await("a retry, two tasks for later and two that wait for the slot", 5)
	send(time.Second, `"topic":"mail.#","routing_key":"mail.eu"`)
	await("a task that falls due", 6)

	var snap exporter.Snapshot
	testenv.Eventually(t, time.Minute, "three late tasks", func() bool {
		snap = sourcetest.Read(t, src)
		return sourcetest.Queue(snap, "mail").OverdueJobs == 2 && sourcetest.Queue(snap, "mail").Jobs == 1
	})
	if mail := snap.Queues[0]; names(snap) != "mail" || mail.RunningJobs > 0 || min(mail.Latency, mail.Overdue) < 5*time.Second || snap.RunningKnown {
		t.Errorf("got %+v", snap)
	}
	if got := read(t, celery.Config{URL: r.URL, GlobalKeyprefix: "shop:", AcksLate: true}, "mail"); got.OverdueJobs != 1 || got.Overdue > 0 {
		t.Errorf("with late acknowledgement, got %+v", got)
	}
}

func celerysURLs(t *testing.T, a app, _ *testenv.Redis) {
	socket, sentinel := filepath.Join(t.TempDir(), "s"), testenv.FreeAddr(t)
	r := testenv.StartRedis(t, "--unixsocket", socket, "--user", "app", "on", ">"+sourcetest.Password, "~*", "+@all")
	conf := testenv.WriteFile(t, t.TempDir(), "sentinel.conf", fmt.Sprintf("bind %s\nrequirepass watch\nsentinel monitor main %s 1\n",
		strings.Replace(sentinel, ":", "\nport ", 1), strings.Replace(r.Addr, ":", " ", 1)))
	testenv.Start(t, exec.Command(testenv.Need(t, "redis-server"), conf, "--sentinel")).WaitListening(t, sentinel)

	a.url = "redis+socket://" + socket + "?virtual_host=2"
	a.send("mail", 0, "")
	at := "sentinel://app:" + sourcetest.Password + "@"
	for _, cfg := range []celery.Config{
		{URL: a.url},
		{URL: " redis://" + r.Addr + "/2/\n"},
		{URL: at + testenv.FreeAddr(t) + "/2;" + at + sentinel + "/2", MasterName: "main", SentinelPassword: "watch"},
	} {
		if got := read(t, cfg, "mail"); got.Jobs != 1 {
			t.Errorf("%+v gave %+v", cfg, got)
		}
	}
}

// message is a task as Celery 5 writes it, without the fields that are not read.
const message = `{"body": "W1tdLCB7fSwge31d", "headers": {"eta": null}, "properties": {"delivery_tag": "7"}}`

// hold has a worker hold n tasks of a queue, which it took evenly between two times ago.
func hold(t *testing.T, r *testenv.Redis, queue string, n int, first, last time.Duration) {
	tags := fmt.Sprint(queue, first)
	redistest.FillSchedule(t, r, "unacked_index", tags, "", n, time.Now().Add(-first), first-last, 1)
	redistest.Do(t, r, "EVAL", "for i = 0, ARGV[1] - 1 do redis.call('HSET', 'unacked', ARGV[2] .. i, ARGV[3]) end return 1",
		0, n, tags, fmt.Sprintf(`[%s, "", %q]`, message, queue))
}

func TestHeldTasks(t *testing.T) {
	r, began := testenv.StartRedis(t), time.Now()
	hold(t, r, "behind", 40, 10*time.Minute, 10*time.Second)
	hold(t, r, "behind", 4, 50*time.Minute, 50*time.Minute)
	hold(t, r, "killed", 4, 5*time.Minute, 5*time.Minute)
	snap := sourcetest.Read(t, open(t, celery.Config{URL: r.URL}))
	sourcetest.Expect(t, began, sourcetest.Queue(snap, "behind"), exporter.Queue{Name: "behind", OverdueJobs: 44, Overdue: 10 * time.Minute})
	sourcetest.Expect(t, began, sourcetest.Queue(snap, "killed"), exporter.Queue{Name: "killed", OverdueJobs: 4})

	hold(t, r, "flood", 20_000, time.Hour, 10*time.Second)
	if got := read(t, celery.Config{URL: r.URL}, "flood"); got.OverdueJobs < 19_000 || got.OverdueJobs > 21_000 || got.Overdue < time.Hour {
		t.Errorf("got %+v from a sample", got)
	}
}

// holdDue has a worker hold n tasks of a queue, which it took a countdown before they fell
// due. That was evenly between two times ago.
func holdDue(t *testing.T, r *testenv.Redis, queue string, n int, countdown, first, last time.Duration) {
	now := time.Now()
	for i := range n {
		due, tag := now.Add(-first+(first-last)*time.Duration(i)/time.Duration(n-1)), fmt.Sprint(queue, first, i)
		redistest.Do(t, r, "ZADD", "unacked_index", due.Add(-countdown).Unix(), tag)
		redistest.Do(t, r, "HSET", "unacked", tag, fmt.Sprintf(`[%s, "", %q]`, strings.Replace(message, "null", due.Format(`"`+time.RFC3339Nano+`"`), 1), queue))
	}
}

// Workers take every task that has a countdown at once, so such a backlog is in no list.
func TestABacklogOfTasksWithACountdown(t *testing.T) {
	r, began := testenv.StartRedis(t), time.Now()
	holdDue(t, r, "behind", 59, 3*time.Second, 10*time.Minute, 20*time.Second)
	holdDue(t, r, "behind", 2, 3*time.Second, 50*time.Minute, 50*time.Minute)
	// These were taken long ago, perhaps by a worker that has been killed since.
	holdDue(t, r, "reminders", 59, 30*time.Minute, 10*time.Minute, 20*time.Second)
	for _, tc := range []struct {
		cfg               celery.Config
		behind, reminders exporter.Queue
	}{
		{
			celery.Config{},
			exporter.Queue{Jobs: 59, Latency: 10 * time.Minute, OverdueJobs: 2},
			exporter.Queue{OverdueJobs: 59, Overdue: 10 * time.Minute},
		},
		{celery.Config{AcksLate: true}, exporter.Queue{OverdueJobs: 61}, exporter.Queue{OverdueJobs: 59}},
		{celery.Config{AcksLate: true, LongestTask: time.Hour}, exporter.Queue{}, exporter.Queue{}},
		{
			celery.Config{AcksLate: true, LongestTask: 10 * time.Second},
			exporter.Queue{Jobs: 59, Latency: 590 * time.Second, OverdueJobs: 2},
			exporter.Queue{OverdueJobs: 59, Overdue: 590 * time.Second},
		},
	} {
		tc.cfg.URL, tc.behind.Name, tc.reminders.Name = r.URL, "behind", "reminders"
		sourcetest.Expect(t, began, read(t, tc.cfg, "behind"), tc.behind)
		sourcetest.Expect(t, began, read(t, tc.cfg, "reminders"), tc.reminders)
	}
}

// BenchmarkQueueLength reads a queue of a million tasks in turns with one of ten.
func BenchmarkQueueLength(b *testing.B) {
	sourcetest.BenchmarkQueueLength(b, func(jobs int) exporter.Source {
		r := testenv.StartRedis(b)
		redistest.Do(b, r, "SADD", "_kombu.binding.mail", "mail\x06\x16\x06\x16mail")
		for left := jobs; left > 0; left -= 10_000 {
			redistest.Do(b, r, "EVAL", "for i = 1, ARGV[1] do redis.call('LPUSH', 'mail', ARGV[2]) end return 1", 0, min(left, 10_000), message)
		}
		return open(b, celery.Config{URL: r.URL})
	})
}
