package rules_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/spillway/spillway/exporter/overload"
	"github.com/spillway/spillway/internal/command/proxy/websim"
	"github.com/spillway/spillway/internal/service/store"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/rules"
	"github.com/spillway/spillway/scaler"
)

// A webPool is a provider of simulated web processes. Each has a real limiter,
// can serve 100 requests a second, and takes 30 seconds to boot.
type webPool struct {
	now       time.Time
	processes []*webProcess
	started   uint64
	counts    []int
}

type webProcess struct {
	name    string
	ready   time.Time
	server  *websim.Server
	limiter *overload.Limiter
}

func (p *webPool) Workers(context.Context) (int, error) { return len(p.processes), nil }

func (p *webPool) ScaleUp(_ context.Context, c scaler.Change) error {
	p.counts = append(p.counts, c.Workers)
	for len(p.processes) < c.Workers {
		p.started++
		server := websim.NewServer(p.started)
		limiter, err := overload.New(overload.Config{Name: "api", TargetLatency: 250 * time.Millisecond, Now: server.Now})
		if err != nil {
			return err
		}
		server.Gate = websim.GateOf(limiter)
		p.processes = append(p.processes, &webProcess{fmt.Sprint("web.", p.started), p.now.Add(30 * time.Second), server, limiter})
	}
	return nil
}

func (p *webPool) ScaleDown(_ context.Context, c scaler.Change) error {
	p.counts, p.processes = append(p.counts, c.Workers), p.processes[:c.Workers]
	return nil
}

// serve spreads traffic over the processes that have booted, and returns their metrics.
func (p *webPool) serve(length time.Duration, rate float64) *prometheus.Registry {
	ready := slices.DeleteFunc(slices.Clone(p.processes), func(w *webProcess) bool { return w.ready.After(p.now) })
	registry := prometheus.NewRegistry()
	for _, w := range ready {
		w.server.Run(websim.Phase{Length: length, Rate: rate / float64(len(ready)), Slots: 4, Service: 40 * time.Millisecond, Sigma: 0.5})
		prometheus.WrapRegistererWith(prometheus.Labels{"replica": w.name}, registry).MustRegister(w.limiter)
	}
	p.now = p.now.Add(length)
	return registry
}

type traffic struct {
	length time.Duration
	rate   float64
}

// closeTheLoop returns each count that the pool was set to, from 1. If restartEvery is
// not 0, the evaluator is replaced from its checkpoint after so many ticks.
func closeTheLoop(t *testing.T, policy scaler.Policy, tick time.Duration, load []traffic, restartEvery int) []int {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	pool := &webPool{}
	must(pool.ScaleUp(t.Context(), scaler.Change{Workers: 1}))
	pool.now = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	options := rules.Options{Policies: []string{"limiter"}, DecisionsOnly: true}
	evaluator, err := rules.NewEvaluator(options)
	must(err)
	s := scaler.New(scaler.Options{Store: &store.Memory{}, Logger: slog.New(slog.DiscardHandler), Now: func() time.Time { return pool.now }})
	must(s.SetTargets([]scaler.Target{{Name: "web", Limiter: "api", Policy: policy, Provider: pool, Pool: "simulated"}}))

	for _, phase := range load {
		for i := range int(phase.length / tick) {
			if restartEvery > 0 && i%restartEvery == 0 {
				checkpoint, err := evaluator.Checkpoint()
				must(err)
				evaluator, err = rules.NewEvaluator(options)
				must(err)
				must(evaluator.Restore(checkpoint, 0))
			}
			registry := pool.serve(tick, phase.rate)
			s.Sync(t.Context())
			registry.MustRegister(s)
			metrics, err := registry.Gather()
			must(err)
			alerts, err := evaluator.Tick(t.Context(), pool.now, metrics)
			must(err)
			for _, a := range alerts {
				s.Handle(t.Context(), a.Labels, a.Annotations)
			}
		}
	}
	return pool.counts
}

func TestALimitersTimersSurviveRestarts(t *testing.T) {
	rate := scaler.DefaultPolicy("rate")
	rate.AlertInterval, rate.MaxWorkers = time.Minute, 10
	load := []traffic{{time.Minute, 40}, {2 * time.Minute, 265}, {3 * time.Minute, 40}}
	want, got := closeTheLoop(t, rate, 5*time.Second, load, 0), closeTheLoop(t, rate, 5*time.Second, load, 3)
	if !slices.Equal(got, want) || len(want) < 3 || want[len(want)-1] != 1 {
		t.Errorf("with a restart every 15 s the counts are %v, and without %v", got, want)
	}
}

func TestALimiterScalesItsPool(t *testing.T) {
	testenv.Slow(t, "an hour of simulated requests")
	step, rate := scaler.DefaultPolicy("step"), scaler.DefaultPolicy("rate")
	step.AlertInterval, step.MaxAdditionalWorkers = time.Minute, 5
	rate.AlertInterval, rate.MaxWorkers = time.Minute, 10
	calm, spike := traffic{time.Minute, 40}, traffic{5 * time.Minute, 265}
	after := traffic{4 * time.Minute, 40}

	for _, c := range []struct {
		name   string
		policy scaler.Policy
		load   []traffic
		want   []int
	}{
		{"step goes on to under 80% busy, and stays there", step, []traffic{calm, spike}, []int{1, 2, 3, 4}},
		{"step comes down one at a time", step, []traffic{calm, {3 * time.Minute, 265}, after}, []int{1, 2, 3, 2, 1}},
		{"rate goes to the needed count and back", rate, []traffic{calm, spike, after}, []int{1, 4, 1}},
		{"traffic just over one process does not flap", rate, []traffic{calm, {6 * time.Minute, 115}}, []int{1, 2}},
		{"a busy pool that copes is left alone", rate, []traffic{{3 * time.Minute, 80}}, []int{1}},
	} {
		for _, tick := range []time.Duration{time.Second, 15 * time.Second, 30 * time.Second} {
			t.Run(fmt.Sprint(c.name, "/", tick), func(t *testing.T) {
				got := closeTheLoop(t, c.policy, tick, c.load, 0)
				// The end of a spike can leave the one-minute window in two parts.
				if n := len(got); c.policy.Kind == "rate" && n > 3 && got[n-3] > got[n-2] && got[n-2] > got[n-1] {
					got = slices.Delete(got, n-2, n-1)
				}
				if !slices.Equal(got, c.want) {
					t.Errorf("the pool went %v, want %v", got, c.want)
				}
			})
		}
	}
}
