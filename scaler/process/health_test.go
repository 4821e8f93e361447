package process

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway/spillway/scaler"
)

func TestCrashLoopsAreToldFromRestarts(t *testing.T) {
	for name, c := range map[string]struct {
		runs    int
		lasting time.Duration
		end     string
		// failing is for how many of 300 seconds it counts as failing, at least and at most.
		least, most int
	}{
		"crashes at once, for good":    {1000, time.Second, "exit status 1", 295, 300},
		"crashes at the end of a boot": {1000, 40 * time.Second, "signal: killed", 215, 220},
		"exits at once without error":  {1000, time.Second, cleanExit, 295, 300},
		"crashes once":                 {1, time.Second, "exit status 1", 0, 0},
		"crashes thrice, and recovers": {3, time.Second, "exit status 1", 10, 15},
		"is recycled every 20 seconds": {1000, 20 * time.Second, cleanExit, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, stop := context.WithCancel(t.Context())
				var exits exitLog
				go supervise(ctx, slog.New(slog.DiscardHandler), exits.follow(ctx, func(ctx context.Context, _ *slog.Logger) error {
					if c.runs--; c.runs < 0 {
						c.lasting = time.Hour
					}
					select {
					case <-time.After(c.lasting):
					case <-ctx.Done():
					}
					return errors.New(c.end)
				}))
				failing := 0
				for range 300 {
					time.Sleep(time.Second)
					synctest.Wait()
					if h := exits.health(); h == (scaler.Health{Failing: 1, Reason: c.end}) {
						failing++
					} else if h.Failing > 0 {
						t.Fatalf("got %+v", h)
					}
				}
				if h := exits.health(); failing < c.least || failing > c.most || c.runs < 0 && h.Alive != 1 {
					t.Errorf("it was failing for %d s, want %d to %d; in the end %+v", failing, c.least, c.most, h)
				}
				stop()
				synctest.Wait()
				if h := exits.health(); h != (scaler.Health{}) {
					t.Errorf("a worker that was removed still counts: %+v", h)
				}
			})
		})
	}
}
