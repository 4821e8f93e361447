package fly

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/base/drain"
	"github.com/spillway/spillway/internal/service/store"
	"github.com/spillway/spillway/scaler"
)

// A scaled is a rig under a real scaler, with the policy rate.
type scaled struct {
	rig
	*scaler.Scaler
}

func (r rig) underScaler(draining drain.Config) scaled {
	policy := scaler.DefaultPolicy("rate")
	policy.MaxWorkers = 10
	s := scaled{r, scaler.New(scaler.Options{Store: &store.Memory{}, Logger: slog.New(slog.DiscardHandler), Now: time.Now})}
	if err := s.SetTargets([]scaler.Target{{Name: "w", Pool: "fly", Provider: r.p, Policy: policy, Drain: draining}}); err != nil {
		r.t.Fatal(err)
	}
	s.wantStarted(r.started()...)
	return s
}

func (s scaled) ask(action string, workers int) {
	labels := map[string]string{"target": "w", "spillway_action": action, "revision": fmt.Sprint(s.Status()[0].Revision)}
	s.Handle(s.t.Context(), labels, map[string]string{"workers": fmt.Sprint(workers)})
}

// wantStarted lets a minute pass first.
func (s scaled) wantStarted(want ...string) {
	s.t.Helper()
	for range 30 {
		s.Sync(s.t.Context())
		time.Sleep(2 * time.Second)
	}
	if !slices.Equal(s.started(), want) {
		s.t.Fatalf("got %v, want %v; the status is %+v", s.started(), want, s.Status()[0])
	}
}

// jobsOn is a job system with a process on each started Machine, which runs so many jobs.
type jobsOn struct {
	rig
	jobs map[string]int
}

func (j jobsOn) Processes(context.Context) (processes []drain.Process, _ error) {
	for _, id := range j.started() {
		processes = append(processes, drain.Process{Host: id, PID: 1, Jobs: j.jobs[id]})
	}
	return processes, nil
}

func TestUnderTheScaler(t *testing.T) {
	run(t, "the pool comes back down after a partial write", "started stopped stopped stopped", func(_ *testing.T, r rig) {
		s := r.underScaler(drain.Config{})
		r.vm("w2").fail = http.StatusPreconditionFailed
		s.ask("scale_up", 9)
		s.wantStarted("w0", "w1", "w3")
		s.ask("scale_down", 1)
		s.wantStarted("w0")
	})
	run(t, "the history says to create more Machines", "started stopped", func(t *testing.T, r rig) {
		s := r.underScaler(drain.Config{})
		s.ask("scale_up", 9)
		s.wantStarted("w0", "w1")
		if got := s.Status()[0].History[0]; got.Kind != "ceiling" || !strings.Contains(got.Reason, "fly scale count") || strings.Contains(got.Reason, "plan") {
			t.Errorf("got %+v", got)
		}
	})
	run(t, "a deploy and a crash leave the baseline alone", "started stopped stopped", func(t *testing.T, r rig) {
		s := r.underScaler(drain.Config{})
		s.ask("scale_up", 3)
		r.leaseAll()
		r.vm("w1").state = "stopping"
		s.wantStarted("w0", "w2")
		r.start(r.vm("w1"))
		r.exit(r.vm("w2"), object{"exit_code": 1})
		for _, m := range r.vms {
			m.leased = false
		}
		s.wantStarted("w0", "w1")
		if got := s.Status()[0]; got.Workers != 3 || got.Baseline != 1 || got.WorkersStale {
			t.Errorf("got %+v", got)
		}
	})
	run(t, "a drain stops each Machine once it is idle", "started started started", func(_ *testing.T, r rig) {
		system := jobsOn{r, map[string]int{"w1": 5, "w2": 1}}
		s := r.underScaler(drain.Config{Timeout: time.Hour, System: system})
		s.ask("scale_down", 1)
		s.wantStarted("w1", "w2")
		system.jobs["w2"] = 0
		s.wantStarted("w1")
	})
}
