package rq

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/queueset"
	"github.com/spillway/spillway/exporter/internal/redisread"
)

// takesJobWithin is far more than an idle worker needs. It waits in a blocking
// pop, so it takes a job at once, and writes a heartbeat with it.
const takesJobWithin = 30 * time.Second

// A worker is the hash of one worker process, which runs one job at a time.
type worker struct {
	fields     *redis.SliceCmd
	executions *redis.StringSliceCmd // After 2.10, in place of the field current_job.
	jobs       []job
}

// The fields of a worker, in the order in which askWorker names them.
const (
	fieldQueues = iota
	fieldState
	fieldJob
	fieldShutdown
	fieldDeath
	fieldHostname
	fieldPID
	fieldHeartbeat
)

func askWorker(ctx context.Context, p redis.Pipeliner, key string) *worker {
	return &worker{
		fields:     p.HMGet(ctx, key, "queues", "state", "current_job", "shutdown_requested_date", "death", "hostname", "pid", "last_heartbeat"),
		executions: p.SMembers(ctx, key+":executions"),
	}
}

func (w *worker) field(i int) string { return redisread.Field(w.fields, i) }

// alive goes by the hash's expiry, which is 90 s for a busy worker, but eight
// minutes for an idle one. That one is dead if it leaves a job waiting.
func (w *worker) alive(queues *queueset.Set, now time.Time) bool {
	exists := w.field(fieldQueues) != "" || w.field(fieldState) != "" || w.field(fieldHeartbeat) != ""
	return exists && w.field(fieldDeath) == "" && !w.ignoresJobs(queues, now)
}

func (w *worker) ignoresJobs(queues *queueset.Set, now time.Time) bool {
	beat, _ := time.Parse(time.RFC3339, w.field(fieldHeartbeat))
	if silence, _ := redisread.Age(now, beat); w.field(fieldState) != "idle" || silence < takesJobWithin {
		return false
	}
	return slices.ContainsFunc(strings.Split(w.field(fieldQueues), ","), func(name string) bool {
		q := queues.Find(name)
		return q != nil && !q.Paused && q.Latency > takesJobWithin
	})
}

// complete is false for a hash that expired under a live worker, whose later
// writes bring back only some of the fields.
func (w *worker) complete() bool {
	knownState := slices.Contains([]string{"started", "idle", "busy", "suspended"}, w.field(fieldState))
	return w.field(fieldQueues) != "" && (knownState || len(w.jobs) > 0)
}

func (w *worker) askJobs(ctx context.Context, p redis.Pipeliner) {
	for _, execution := range w.executions.Val() { // The job's id, a colon, and an id of its own.
		id := execution[:max(0, strings.LastIndexByte(execution, ':'))]
		w.jobs = append(w.jobs, askJob(ctx, p, id, "started_at"))
	}
	if id := w.field(fieldJob); id != "" && len(w.jobs) == 0 {
		w.jobs = append(w.jobs, askJob(ctx, p, id, "started_at"))
	}
}

func (w *worker) describe() exporter.Worker {
	pid, _ := strconv.Atoi(w.field(fieldPID))
	busy := len(w.jobs)
	if w.field(fieldState) == "busy" {
		busy = max(busy, 1)
	}
	return exporter.Worker{
		Name:   w.field(fieldHostname),
		PID:    pid,
		Queues: strings.Split(w.field(fieldQueues), ","),
		Slots:  max(busy, 1),
		Busy:   busy,
		Quiet:  w.field(fieldShutdown) != "" || w.field(fieldState) == "suspended",
	}
}

func (w *worker) addRunningTime(queues *queueset.Set, now time.Time) {
	for _, j := range w.jobs {
		if q := queues.Find(j.queue()); q != nil && q.RunningJobs > 0 {
			age, _ := redisread.Age(now, j.stamp())
			q.LongestRunning = max(q.LongestRunning, age)
		}
	}
}
