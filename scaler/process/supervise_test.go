package process

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"
)

func TestRestartsBackOffUntilAWorkerLasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		var waits []time.Duration
		ended := time.Now()
		supervise(ctx, slog.New(slog.DiscardHandler), func(context.Context, *slog.Logger) error {
			switch waits = append(waits, time.Since(ended)); len(waits) {
			case 9:
				time.Sleep(stableAfter)
			case 11:
				time.AfterFunc(time.Millisecond, stop)
			}
			ended = time.Now()
			return errors.New("crashed")
		})
		if got, want := fmt.Sprint(waits), "[0s 500ms 1s 2s 4s 8s 16s 30s 30s 500ms 1s]"; got != want {
			t.Errorf("waited %s, want %s", got, want)
		}
		if late := time.Since(ended); late != time.Millisecond {
			t.Errorf("stopping during a wait took %s", late)
		}
	})
}
