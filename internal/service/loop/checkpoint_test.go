package loop_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/service/loop"
	"github.com/spillway/spillway/internal/service/store"
)

// A strictStore writes nothing once its caller's context has ended, as a real one does.
type strictStore struct{ store.Memory }

func (s *strictStore) Swap(ctx context.Context, key string, old, next []byte) (bool, error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	return s.Memory.Swap(ctx, key, old, next)
}

func TestSaveMakesUpForACheckpointThatTheShutdownCutShort(t *testing.T) {
	var checkpoints strictStore
	l := loop.New(loop.Options{Evaluates: true, Checkpoints: &checkpoints, Saves: true, Logger: slog.New(slog.DiscardHandler), Now: time.Now})
	defer l.Close()
	if err := l.Configure(loop.Config{PollInterval: time.Second}); err != nil {
		t.Fatal(err)
	}
	running, shutDown := context.WithCancel(t.Context())
	defer shutDown()
	if _, _, err := l.Tick(running, time.Second); err != nil {
		t.Fatal(err)
	}

	shutDown()
	l.Persist(running)
	if saved, _ := checkpoints.LoadAll(t.Context()); len(saved) > 0 {
		t.Fatalf("the checkpoint was not cut short: %s", saved)
	}
	l.Save(t.Context())
	if saved, _ := checkpoints.LoadAll(t.Context()); len(saved) == 0 {
		t.Error("nothing was saved")
	}
}
