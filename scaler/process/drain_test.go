package process_test

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/base/drain"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/internal/providertest"
	"github.com/spillway/spillway/scaler/process"
)

func TestRemovesTheNamedWorkers(t *testing.T) {
	f := start(t, process.Config{Command: []string{"sh", "-c", plain}, Workers: new(3)}, 3)
	remover := f.pool.(scaler.WorkerRemover)
	host, _ := os.Hostname()
	running := func() (names []string) {
		for _, pid := range f.alive() {
			names = append(names, remover.WorkerOf(host, pid))
		}
		return slices.Sorted(slices.Values(names))
	}
	if name := remover.WorkerOf(host, os.Getpid()) + remover.WorkerOf("elsewhere", f.alive()[0]); name != "" {
		t.Errorf("a stranger is taken for %s", name)
	}

	for range 2 { // It is safe to repeat.
		if err := remover.RemoveWorkers(t.Context(), providertest.Move(3, 2), []string{"worker.1"}); err != nil {
			t.Fatal(err)
		}
	}
	f.await(t, 2)
	if err := f.ScaleUp(t.Context(), providertest.Move(2, 3)); err != nil {
		t.Fatal(err)
	}
	f.await(t, 3)
	// A worker can report before the provider has noted its process id.
	testenv.Eventually(t, time.Minute, "each worker to have a name", func() bool { return !slices.Contains(running(), "") })
	roster, err := f.pool.(drain.Platform).Roster(t.Context(), 3)
	if want := []string{"worker.2", "worker.3", "worker.4"}; err != nil || !slices.Equal(running(), want) || !slices.Equal(roster.Choice, want) {
		t.Errorf("%v run, and the roster is %v, %v; want %v", running(), roster, err, want)
	}
}
