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

// The fields of a process, in the order in which askProcess names them.
const (
	fieldInfo = iota
	fieldBeat
	fieldBusy
	fieldQuiet
	fieldConcurrency
)

func askProcess(ctx context.Context, p redis.Pipeliner, key string) process {
	return process{key, p.HMGet(ctx, key, "info", "beat", "busy", "quiet", "concurrency")}
}

func (proc process) field(i int) string { return redisread.Field(proc.fields, i) }

func (proc process) heartbeat() heartbeat {
	return heartbeat{proc.key, proc.field(fieldBeat), proc.field(fieldBusy)}
}

func (proc process) lastBeat() time.Time {
	beat, _ := strconv.ParseFloat(proc.field(fieldBeat), 64)
	return redisread.Epoch(beat)
}

// dead reports whether the hash has expired, or its heartbeats have stopped.
func (proc process) dead(now time.Time) bool {
	if beat := proc.lastBeat(); !beat.IsZero() {
		return now.Sub(beat) > deadAfter
	}
	return proc.field(fieldInfo) == "" && proc.field(fieldBusy) == ""
}

// worker describes the process, and reports whether its hash says all that is needed.
func (proc process) worker() (w exporter.Worker, complete bool) {
	info := proc.field(fieldInfo)
	busy, err := strconv.Atoi(proc.field(fieldBusy))
	w.Name, w.PID = gjson.Get(info, "hostname").Str, int(gjson.Get(info, "pid").Int())
	w.Quiet = proc.field(fieldQuiet) == "true"
	w.Slots, _ = strconv.Atoi(proc.field(fieldConcurrency)) // From 8.1.2.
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
	complete = err == nil && busy >= 0 && w.Slots > 0 && len(w.Queues) > 0 && !proc.lastBeat().IsZero()
	w.Busy, w.Slots = busy, max(w.Slots, busy)
	return w, complete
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
