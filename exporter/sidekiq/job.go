package sidekiq

import (
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/spillway/spillway/exporter/internal/redisread"
)

// Payloads can be huge, and their arguments can hold fields of the same names
// as the job's own. gjson finds a top-level field without decoding the rest.

// readySince returns when a job entered its queue, or the zero time.
func readySince(payload string) time.Time {
	stamp := gjson.Get(payload, "enqueued_at")
	if stamp.Type == gjson.Null {
		stamp = gjson.Get(payload, "created_at") // All that some other producers write.
	}
	return timestamp(stamp)
}

// timestamp reads seconds (up to Sidekiq 7), milliseconds (from 8), either of
// them as a string, or RFC 3339 text. Anything else gives the zero time.
func timestamp(field gjson.Result) time.Time {
	if field.Type != gjson.String {
		return redisread.Epoch(field.Num)
	}
	if n, err := strconv.ParseFloat(field.Str, 64); err == nil {
		return redisread.Epoch(n)
	}
	t, _ := time.Parse(time.RFC3339, field.Str)
	return t
}

// queueOf returns the queue that a job or a work entry names, or "". The name
// is a copy, or whoever keeps it would keep the payload too.
func queueOf(payload string) string {
	return strings.Clone(gjson.Get(payload, "queue").Str)
}
