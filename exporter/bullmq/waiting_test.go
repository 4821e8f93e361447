package bullmq_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/redistest"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/internal/testenv"
)

func addEvents(t *testing.T, r *testenv.Redis, queue string, n, resultSize int) {
	redistest.Do(t, r, "EVAL", `for i = 1, ARGV[1] do
		redis.call('XADD', KEYS[1], '*', 'event', 'completed', 'jobId', 'done', 'returnvalue', ARGV[2])
	end return 1`, 1, "bull:"+queue+":events", n, strings.Repeat("x", resultSize))
}

// Each of these jobs was added an hour ago, and has only just become ready.
func TestAJobThatCameBack(t *testing.T) {
	ways := []string{
		"changeDelay", "promoteEarly", "retryAtOnce", "retryByHand", "retryAsNew", "rerunAsNew", "postpone", "stallAndRecover",
		"ignoreFailedChild", "removeChild",
	}
	eachVersion(t, func(t *testing.T, client *redistest.Client, kind redistest.Kind) {
		r := testenv.StartRedis(t)
		began := time.Now()
		for _, way := range ways {
			delay := map[string]time.Duration{"changeDelay": 30 * time.Minute, "promoteEarly": 5 * time.Hour}[way]
			client.Do(t, r, request{Action: way, Queue: way, Ago: time.Hour, Delay: delay})
		}
		check := func(src exporter.Source, ways []string) {
			t.Helper()
			snap := sourcetest.Read(t, src)
			for _, way := range ways {
				if q := sourcetest.Queue(snap, way); q.Jobs != 1 || q.LatencyUnknown || q.Latency > time.Since(began)+2*time.Second {
					t.Errorf("got %+v, want one job that has waited for moments", q)
				}
			}
		}
		watcher := kind.Open(t, r.URL, false)
		check(watcher, ways)

		for _, way := range ways {
			addEvents(t, r, way, 600, 1)
		}
		check(watcher, ways)
		// Two of them leave no trace but their event, so a source that starts now cannot know.
		traced := []string{"changeDelay", "promoteEarly", "retryAtOnce", "retryByHand", "retryAsNew", "postpone", "stallAndRecover", "ignoreFailedChild"}
		check(kind.Open(t, r.URL, false), traced)
	})
}

func TestAWaitIsCountedFromFirstSight(t *testing.T) {
	client, kind := start(t, "bullmq6")
	r := testenv.StartRedis(t)
	client.Do(t, r, request{Action: "changeDelay", Queue: "mail", Ago: time.Hour, Delay: 30 * time.Minute})
	redistest.Do(t, r, "DEL", "bull:mail:events")
	src, began := kind.Open(t, r.URL, false), time.Now()
	for _, want := range []exporter.Queue{{Name: "mail", Jobs: 1, LatencyUnknown: true}, {Name: "mail", Jobs: 1, Latency: time.Millisecond}} {
		sourcetest.Expect(t, began, sourcetest.Queue(sourcetest.Read(t, src), "mail"), want)
	}
}

// In a long queue, a job's event is out of reach by the time that the job is at the front.
func TestAJobIsFollowedThroughALongQueue(t *testing.T) {
	_, kind := start(t, "bullmq6")
	r := testenv.StartRedis(t)
	src, began := kind.Open(t, r.URL, false), time.Now()
	retry := func(id int, age time.Duration) {
		redistest.Do(t, r, "HSET", fmt.Sprint("bull:mail:", id), "timestamp", began.Add(-2*time.Hour).UnixMilli(), "atm", 1)
		redistest.Do(t, r, "LPUSH", "bull:mail:wait", id)
		redistest.Do(t, r, "XADD", "bull:mail:events", fmt.Sprint(began.Add(-age).UnixMilli(), "-*"), "event", "waiting", "jobId", id, "prev", "failed")
	}
	want := func(jobs int64, latency time.Duration) {
		t.Helper()
		got := sourcetest.Queue(sourcetest.Read(t, src), "mail")
		sourcetest.Expect(t, began, got, exporter.Queue{Name: "mail", Jobs: jobs, Latency: latency})
	}
	redistest.Do(t, r, "SET", "bull:mail:id", 1)
	for id := range 40 {
		retry(id, time.Hour-time.Duration(id)*time.Minute)
	}
	want(40, time.Hour) // Job 39, at the back, is in the sample.
	for id := 40; id < 80; id++ {
		retry(id, time.Minute)
	}
	addEvents(t, r, "mail", 600, 1)
	for range 30 {
		redistest.Do(t, r, "HSET", "bull:mail:"+r.Client.RPop(t.Context(), "bull:mail:wait").Val(), "processedOn", time.Now().UnixMilli())
	}
	want(50, 21*time.Minute) // It is now the tenth, which no sample has.

	redistest.Do(t, r, "LREM", "bull:mail:wait", 1, 39)
	redistest.Do(t, r, "ZADD", "bull:mail:delayed", "+inf", 39)
	want(49, time.Millisecond)
}

func TestLargeResults(t *testing.T) {
	client, kind := start(t, "bullmq6")
	r := testenv.StartRedis(t)
	began := time.Now()
	client.Do(t, r, request{Action: "retryByHand", Queue: "mail", Ago: time.Hour})
	addEvents(t, r, "mail", 500, 100_000)
	before := redistest.BytesSent(t, r)
	snap := sourcetest.Read(t, kind.Open(t, r.URL, false))
	if sent := redistest.BytesSent(t, r) - before; sent > 20_000 {
		t.Errorf("Redis sent %d bytes", sent)
	}
	sourcetest.Expect(t, began, sourcetest.Queue(snap, "mail"), exporter.Queue{Name: "mail", Jobs: 1, Latency: time.Millisecond})
}

// BullMQ Pro is not public, so this writes its keys.
func TestGroups(t *testing.T) {
	client, kind := start(t, "bullmq6")
	r := testenv.StartRedis(t)
	client.Do(t, r, request{Action: "add", Queue: "mail"})
	for group, set := range map[string]string{"a": "groups", "b": "groups:limit", "c": "groups:max", "d": "groups:paused"} {
		redistest.Do(t, r, "ZADD", "bull:mail:"+set, 1, group)
		redistest.Do(t, r, "LPUSH", "bull:mail:groups:"+group, group+"1", group+"2")
	}
	redistest.Do(t, r, "ZADD", "bull:mail:groups:a:p", 1, "a3")
	got := sourcetest.Queue(sourcetest.Read(t, kind.Open(t, r.URL, false)), "mail")
	sourcetest.Expect(t, time.Now(), got, exporter.Queue{Name: "mail", Jobs: 8, LatencyUnknown: true})
}
