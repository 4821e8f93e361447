package sidekiq

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/tidwall/gjson"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/redisread"
)

// deadAfter is three missed heartbeats of Sidekiq 7 and 8, and six of Sidekiq 6.
// The hash of a killed process outlives it by a minute.
const deadAfter = 30 * time.Second

// A process is the hash that a Sidekiq server writes with each heartbeat.
type process struct {
	key    string
	fields *redis.SliceCmd
}

func askProcess(ctx context.Context, p redis.Pipeliner, key string) process {
	return process{key, p.HMGet(ctx, key, "info", "beat", "busy", "quiet", "concurrency")}
}

// worker describes the process, if it is alive and its hash can be read.
func (proc process) worker(now time.Time) (w exporter.Worker, alive bool) {
	field := func(i int) string { return redisread.Field(proc.fields, i) }
	info, quiet := field(0), field(3)
	beat, _ := strconv.ParseFloat(field(1), 64)
	if now.Sub(redisread.Epoch(beat)) > deadAfter {
		return w, false
	}
	w.Name, w.PID = gjson.Get(info, "hostname").Str, int(gjson.Get(info, "pid").Int())
	w.Quiet = quiet == "true"
	w.Busy, _ = strconv.Atoi(field(2))
	w.Slots, _ = strconv.Atoi(field(4)) // From 8.1.2.
	if w.Slots == 0 {
		w.Slots = int(gjson.Get(info, "concurrency").Int())
	}
	for _, name := range gjson.Get(info, "queues").Array() {
		w.Queues = append(w.Queues, name.String())
	}
	capsules, capsuleSlots := capsulesOf(info), 0
	for _, capsule := range capsules {
		capsuleSlots += capsule.Slots
		w.Queues = append(w.Queues, capsule.Queues...)
	}
	if len(capsules) > 1 {
		w.Capsules = capsules
	}
	if w.Slots == 0 {
		w.Slots = capsuleSlots
	}
	slices.Sort(w.Queues)
	w.Queues = slices.Compact(w.Queues)
	w.Busy = max(0, w.Busy)
	w.Slots = max(w.Slots, w.Busy)
	return w, len(w.Queues) > 0 // Or it would be taken to serve them all.
}

// capsulesOf lists the capsules in a process's info. Sidekiq publishes their
// queues from 7.0.3, and their threads from 8.0.9.
func capsulesOf(info string) []exporter.Capsule {
	var capsules []exporter.Capsule
	add := func(weights gjson.Result, threads int64) {
		// A capsule with no queues takes no job, whereas an empty list would mean all.
		if queues := slices.Sorted(maps.Keys(weights.Map())); len(queues) > 0 {
			capsules = append(capsules, exporter.Capsule{Queues: queues, Slots: int(max(0, threads))})
		}
	}
	for _, capsule := range gjson.Get(info, "capsules|@values").Array() {
		add(capsule.Get("weights"), capsule.Get("concurrency").Int())
	}
	if len(capsules) == 0 {
		for _, weights := range gjson.Get(info, "weights").Array() {
			add(weights, 0)
		}
	}
	return capsules
}

// askWork asks for the running jobs, under the key's names after and up to 6.4.1.
func (proc process) askWork(ctx context.Context, p redis.Pipeliner) []*redis.StringSliceCmd {
	return []*redis.StringSliceCmd{p.HVals(ctx, proc.key+":work"), p.HVals(ctx, proc.key+":workers")}
}

func addRunning(queues redisread.Queues, entries []string, now time.Time) {
	for _, entry := range entries {
		name := queueOf(entry)
		if name == "" {
			continue
		}
		q := queues.Get(name)
		age, _ := redisread.Age(now, timestamp(gjson.Get(entry, "run_at")))
		q.RunningJobs++
		q.LongestRunning = max(q.LongestRunning, age)
	}
}
