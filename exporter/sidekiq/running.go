package sidekiq

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/tidwall/gjson"

	"github.com/spillway/spillway/exporter/internal/queueset"
	"github.com/spillway/spillway/exporter/internal/redisread"
)

// A heartbeat tells one report of a process from all others.
type heartbeat struct{ key, at, busy string }

type runningJob struct {
	queue   string
	started time.Time
}

// reports holds the jobs that processes were running at a heartbeat.
type reports map[heartbeat][]runningJob

// running collects the running jobs for one read. A process rewrites its work
// hash only with a heartbeat, so the payloads in it are fetched once for each.
type running struct {
	earlier, current reports
	asked            map[heartbeat][]*redis.StringSliceCmd
}

func newRunning(earlier reports) running {
	return running{earlier, reports{}, map[heartbeat][]*redis.StringSliceCmd{}}
}

func (r running) ask(ctx context.Context, p redis.Pipeliner, fetch payloads, beat heartbeat) {
	if jobs, ok := r.earlier[beat]; ok {
		r.current[beat] = jobs
		return
	}
	// The key's names after and up to 6.4.1.
	r.asked[beat] = []*redis.StringSliceCmd{fetch.askWork(ctx, p, beat.key+":work"), fetch.askWork(ctx, p, beat.key+":workers")}
}

// collect returns the jobs of each heartbeat, once Redis has answered. Call it once.
func (r running) collect() reports {
	for beat, hashes := range r.asked {
		for _, hash := range hashes {
			for _, entry := range hash.Val() {
				if name := queueOf(entry); name != "" {
					r.current[beat] = append(r.current[beat], runningJob{name, timestamp(gjson.Get(entry, "run_at"))})
				}
			}
		}
	}
	return r.current
}

// addTo counts the jobs, and returns the reports for the next read.
func (r running) addTo(queues *queueset.Set, now time.Time) reports {
	for _, jobs := range r.collect() {
		for _, job := range jobs {
			q := queues.Get(job.queue)
			age, _ := redisread.Age(now, job.started)
			q.RunningJobs++
			q.LongestRunning = max(q.LongestRunning, age)
		}
	}
	return r.current
}
