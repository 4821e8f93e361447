package laravel

import (
	"cmp"
	"hash/fnv"
	"regexp"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/spillway/spillway/exporter/internal/redisread"
)

// A job is what a payload says about its wait.
type job struct {
	// id is the one by which Horizon keeps a record of it. It is empty unless Horizon pushed the job.
	id string
	// stamped says that it has a time, and ready is since when it has been ready, if that follows.
	stamped bool
	ready   time.Time
}

func isJob(payload string) bool {
	fields := gjson.GetMany(payload, "job", "attempts")
	return fields[0].Type == gjson.String && fields[1].Type == gjson.Number
}

// hasDelay matches the property delay of a serialized job, unless it is null or 0.
var hasDelay = regexp.MustCompile(`s:5:"delay";(i:[1-9]|[Ods]:)`)

// parseJob reads createdAt and delay, which Laravel writes from version 12, and Horizon's pushedAt.
// A job keeps those when it is released for another attempt, so they then say nothing of its wait.
func parseJob(payload string) (j job) {
	fields := gjson.GetMany(payload, "createdAt", "pushedAt", "delay", "attempts", "uuid", "id", "data.command")
	created, pushed, delay, attempts := fields[0].Float(), fields[1].Float(), fields[2], fields[3].Int()
	if pushed > 0 {
		j.id = cmp.Or(fields[4].Str, fields[5].Str)
	}
	j.stamped = created > 0 || pushed > 0
	unknownDelay := delay.Type != gjson.Number && hasDelay.MatchString(fields[6].Str)
	if j.stamped && attempts == 0 && !unknownDelay {
		// A failed job that is retried by hand gets a new pushedAt, and has no delay then.
		j.ready = redisread.Epoch(max(cmp.Or(created, pushed)+max(0, delay.Float()), pushed))
	}
	return j
}

// fingerprint tells a job from any other, and from its own next attempt.
func fingerprint(payload string) string {
	hash := fnv.New64a()
	hash.Write([]byte(payload))
	return strconv.FormatUint(hash.Sum64(), 36)
}
