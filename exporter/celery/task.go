package celery

import (
	"context"
	_ "embed"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/tidwall/gjson"

	"github.com/spillway/spillway/exporter/internal/redisread"
)

//go:embed dropbody.lua
var dropBodyLua string

// A task is what a message says of itself outside its body.
type task struct {
	tag string
	// sent is zero unless the application stamps its tasks, and due unless it gave an eta or a countdown.
	sent, due time.Time
}

func parseTask(message string) task {
	fields := gjson.GetMany(message, "properties.delivery_tag", "properties.published_at", "properties.timestamp", "headers.eta")
	t := task{tag: fields[0].Str, sent: later(redisread.Epoch(fields[1].Float()), redisread.Epoch(fields[2].Float()))}
	var err error
	if t.due, err = time.Parse(time.RFC3339, fields[3].Str); err != nil {
		t.due, _ = time.Parse(time.RFC3339, fields[3].Str+"Z") // Celery takes a time with no zone for UTC.
	}
	return t
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// A fetcher asks for messages. Redis drops their bodies if there is a script, and sends them whole if it is nil.
type fetcher struct{ script *redisread.Script }

// ask runs a command whose reply is a list. A missing element reads as "".
func (f fetcher) ask(ctx context.Context, p redis.Pipeliner, command, key string, args ...any) *redis.StringSliceCmd {
	call := []any{command, key}
	if f.script != nil {
		call = f.script.Call(1, key, command)
	}
	cmd := redis.NewStringSliceCmd(ctx, append(call, args...)...)
	_ = p.Process(ctx, cmd) // A pipeline only queues it, which cannot fail.
	return cmd
}
