package bullmq

import (
	"context"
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
	failed   *redis.BoolCmd

	// These are asked only about a job that was not just found among the waiting.
	locked               *redis.IntCmd
	delayed, awaitsChild *redis.FloatCmd
}

// The fields of a job, in the order in which askJob names them.
const (
	fieldCreated = iota
	fieldOptions
	fieldStarted
	fieldFinished
	fieldAttempts
	fieldStarts
)

func askJob(ctx context.Context, p redis.Pipeliner, prefix, id string) job {
	key := prefix + id
	return job{
		id:       id,
		fields:   p.HMGet(ctx, key, "timestamp", "opts", "processedOn", "finishedOn", "atm", "ats"),
		children: p.Exists(ctx, key+":processed", key+":failed", key+":unsuccessful"),
		failed:   p.HExists(ctx, key, "stacktrace"),
	}
}

// askJobAgain asks about a job that an earlier read saw waiting.
func askJobAgain(ctx context.Context, p redis.Pipeliner, prefix, id string) job {
	j := askJob(ctx, p, prefix, id)
	j.locked = p.Exists(ctx, prefix+id+":lock")
	j.delayed, j.awaitsChild = p.ZScore(ctx, prefix+"delayed", id), p.ZScore(ctx, prefix+"waiting-children", id)
	return j
}

func (j job) field(i int) string { return redisread.Field(j.fields, i) }

// gone reports whether the job has been removed, or taken since the read began.
// Only a first attempt is judged by its start, which is by the worker's clock.
func (j job) gone(now time.Time) bool {
	removed := j.field(fieldCreated) == "" && j.field(fieldOptions) == ""
	taken := j.field(fieldAttempts) == "" && number(j.field(fieldStarted)) >= float64(now.UnixMilli())
	elsewhere := j.locked != nil && (j.locked.Val() > 0 || j.delayed.Err() == nil || j.awaitsChild.Err() == nil)
	return removed || taken || elsewhere || j.field(fieldFinished) != ""
}

// A stay tells one wait of a job from its next: it changes when the job is started.
type stay struct{ created, started, starts string }

func (j job) stay() stay {
	return stay{j.field(fieldCreated), j.field(fieldStarted), j.field(fieldStarts)}
}

func (j job) hasRun() bool {
	return j.field(fieldStarted) != "" || number(j.field(fieldAttempts))+number(j.field(fieldStarts)) > 0 || j.failed.Val()
}

// looksNew reports whether nothing shows that the job was ever anywhere but in
// the queue. A delay's length proves nothing, as it can be changed without a trace.
func (j job) looksNew() bool {
	return !j.hasRun() && j.children.Val() == 0 && gjson.Get(j.field(fieldOptions), "delay").Float() <= 0
}

// earliest returns the time before which the job cannot have become ready.
func (j job) earliest() time.Time {
	return redisread.Epoch(max(number(j.field(fieldCreated)), number(j.field(fieldStarted))))
}

func number(text string) float64 {
	n, _ := strconv.ParseFloat(text, 64)
	return n
}
