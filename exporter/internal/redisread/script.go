package redisread

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// retryScriptAfter keeps a server that refuses scripts from logging that on every read.
const retryScriptAfter = 10 * time.Minute

// A Script is Lua that cuts a large reply down inside Redis, which has no command
// for a part of a list's element or of a hash's value. It runs with EVAL_RO, so
// Redis would refuse it a write. It must return 1 when it is given no key.
type Script struct {
	source, hash string
	refusedAt    atomic.Pointer[time.Time]
}

// NewScript returns a script that Redis does not know yet.
func NewScript(source string) *Script {
	return &Script{source: source, hash: redis.NewScript(source).Hash()}
}

// Load hands Redis the script in a trip. After that trip, the result reports
// whether the rest of the read can use it. That takes Redis 7, and the permission.
func (s *Script) Load(ctx context.Context, p redis.Pipeliner) (usable func() bool) {
	if at := s.refusedAt.Load(); at != nil && time.Since(*at) < retryScriptAfter {
		return func() bool { return false }
	}
	Optional(ctx, p, "eval_ro", s.source, 0)
	probe := Optional(ctx, p, s.Call(0)...)
	return func() bool {
		if probe.Err() != nil {
			s.refusedAt.Store(new(time.Now()))
		}
		return probe.Err() == nil
	}
}

// Call returns the command that runs the script. The number of keys comes first in args.
func (s *Script) Call(args ...any) []any { return append([]any{"evalsha_ro", s.hash}, args...) }
