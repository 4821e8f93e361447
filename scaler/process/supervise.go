package process

import (
	"context"
	"log/slog"
	"time"
)

const (
	firstRestart   = 500 * time.Millisecond
	slowestRestart = 30 * time.Second
	// A worker that lasted this long is not in a crash loop.
	stableAfter = time.Minute
)

// supervise keeps one worker running until ctx ends.
func supervise(ctx context.Context, log *slog.Logger, run func(context.Context, *slog.Logger) error) {
	for wait := firstRestart; ctx.Err() == nil; wait = min(2*wait, slowestRestart) {
		began := time.Now()
		err := run(ctx, log)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) >= stableAfter {
			wait = firstRestart
		}
		log.Warn("Worker ended, and will be restarted", "err", err, "wait", wait)
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
}
