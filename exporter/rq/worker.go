package rq

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/redisread"
)

// A worker is the hash of one worker process, which runs one job at a time.
type worker struct {
	fields  *redis.SliceCmd
	current *job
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
)

func askWorker(ctx context.Context, p redis.Pipeliner, key string) *worker {
	return &worker{fields: p.HMGet(ctx, key, "queues", "state", "current_job", "shutdown_requested_date", "death", "hostname", "pid")}
}

func (w *worker) field(i int) string { return redisread.Field(w.fields, i) }

// alive goes by the hash's expiry. An idle worker beats only every seven minutes
// by default, so the age of its heartbeat says no more.
func (w *worker) alive() bool { return w.field(fieldQueues) != "" && w.field(fieldDeath) == "" }

func (w *worker) askJob(ctx context.Context, p redis.Pipeliner) {
	if id := w.field(fieldJob); id != "" {
		w.current = new(askJob(ctx, p, id, "started_at"))
	}
}

func (w *worker) describe() exporter.Worker {
	pid, _ := strconv.Atoi(w.field(fieldPID))
	out := exporter.Worker{
		Name:   w.field(fieldHostname),
		PID:    pid,
		Queues: strings.Split(w.field(fieldQueues), ","),
		Slots:  1,
		Quiet:  w.field(fieldShutdown) != "" || w.field(fieldState) == "suspended",
	}
	if w.field(fieldState) == "busy" {
		out.Busy = 1
	}
	return out
}

func (w *worker) addRunningTime(queues redisread.Queues, now time.Time) {
	if w.current == nil {
		return
	}
	if q := queues[w.current.queue()]; q != nil && q.RunningJobs > 0 {
		age, _ := redisread.Age(now, w.current.stamp())
		q.LongestRunning = max(q.LongestRunning, age)
	}
}
