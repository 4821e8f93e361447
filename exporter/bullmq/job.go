package bullmq

import (
	"context"
	"math"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/tidwall/gjson"

	"github.com/spillway/spillway/exporter/internal/redisread"
)

// A job is some fields of a job's hash. Its data is not read.
type job struct {
	id       string
	fields   *redis.SliceCmd
	children *redis.IntCmd
}

// The fields of a job, in the order in which askJob names them.
const (
	fieldCreated = iota
	fieldOptions
	fieldStarted
	fieldFinished
	fieldAttempts
)

func askJob(ctx context.Context, p redis.Pipeliner, prefix, id string) job {
	return job{
		id:       id,
		fields:   p.HMGet(ctx, prefix+id, "timestamp", "opts", "processedOn", "finishedOn", "atm"),
		children: p.Exists(ctx, prefix+id+":processed"),
	}
}

func (j job) field(i int) string { return redisread.Field(j.fields, i) }

// gone reports whether the job has been removed, or taken since the read began.
// Only a first attempt is judged by its start, which is by the worker's clock.
func (j job) gone(now time.Time) bool {
	removed := j.field(fieldCreated) == "" && j.field(fieldOptions) == ""
	taken := j.field(fieldAttempts) == "" && number(j.field(fieldStarted)) >= float64(now.UnixMilli())
	return removed || taken || j.field(fieldFinished) != ""
}

// readySince works out when the job became ready, which BullMQ does not store.
// Unless exact, it is the earliest that this can have been, or the zero time.
func (j job) readySince(now time.Time) (since time.Time, exact bool) {
	options, attempts := j.field(fieldOptions), number(j.field(fieldAttempts))
	base, wait := number(j.field(fieldCreated)), gjson.Get(options, "delay").Float()
	exact = attempts == 0 && j.children.Val() == 0
	if started := number(j.field(fieldStarted)); started > 0 {
		base, wait, exact = started, backoff(gjson.Get(options, "backoff"), attempts), false
	}
	since = redisread.Epoch(base + max(0, wait))
	if wait > 0 && since.After(now) { // Someone promoted it before its time.
		return time.Time{}, false
	}
	return since, exact
}

// backoff returns the least wait, in milliseconds, after that many failed attempts.
func backoff(option gjson.Result, attempts float64) float64 {
	delay := option.Get("delay").Float() * (1 - option.Get("jitter").Float())
	switch kind := option.Get("type").Str; {
	case attempts > 0 && kind == "fixed":
		return delay
	case attempts > 0 && kind == "exponential":
		return delay * math.Exp2(attempts-1)
	}
	return 0 // None, or a strategy that lives in the application.
}

func number(text string) float64 {
	n, _ := strconv.ParseFloat(text, 64)
	return n
}
