// Package peers_test compares Spillway's limiter with other Go limiters. It is
// a module of its own, which keeps them out of Spillway's go.mod.
package peers_test

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/failsafe-go/failsafe-go/adaptivelimiter"
	"github.com/platinummonkey/go-concurrency-limits/limit"
	"github.com/platinummonkey/go-concurrency-limits/limiter"
	"github.com/platinummonkey/go-concurrency-limits/strategy"
	"golang.org/x/time/rate"

	"github.com/spillway/spillway/exporter/overload"
	"github.com/spillway/spillway/internal/command/proxy/websim"
)

var full = flag.Bool("full", false, "run every scenario after ten minutes of calm, which takes a few minutes")

var limiters = flag.String("limiters", "adaptive,welsh-culler,failsafe-go,gradient2", "the limiters to simulate")

func newSpillway(t testing.TB, controller overload.Controller) *overload.Limiter {
	l, err := overload.New(overload.Config{TargetLatency: websim.Target, Controller: controller})
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// newGradient2 has the library's default limit and windows.
func newGradient2(t testing.TB) *limiter.DefaultLimiter {
	gradient := limit.NewDefaultGradient2Limit("peer", nil, nil)
	l, err := limiter.NewDefaultLimiter(gradient, 1e9, 1e9, 1e5, 100, strategy.NewSimpleStrategy(gradient.EstimatedLimit()), limit.NoopLimitLogger{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// either returns a function that calls dropped for an overloaded answer, and otherwise done.
func either(done, dropped func()) func(overload.Outcome) {
	return func(o overload.Outcome) {
		if o == overload.Overloaded {
			dropped()
		} else {
			done()
		}
	}
}

func newGate(t *testing.T, name string) websim.Gate {
	switch name {
	case "adaptive":
		return websim.GateOf(newSpillway(t, overload.DefaultAdaptive()))
	case "welsh-culler":
		return websim.GateOf(newSpillway(t, overload.DefaultWelshCuller()))
	case "failsafe-go":
		l := adaptivelimiter.NewWithDefaults[struct{}]()
		return func(overload.Priority) func(overload.Outcome) {
			if permit, ok := l.TryAcquirePermit(); ok {
				return either(permit.Record, permit.Drop)
			}
			return nil
		}
	case "gradient2":
		l := newGradient2(t)
		return func(overload.Priority) func(overload.Outcome) {
			if listener, ok := l.Acquire(context.Background()); ok {
				return either(listener.OnSuccess, listener.OnDropped)
			}
			return nil
		}
	default:
		t.Fatalf("there is no limiter %q", name)
		return nil
	}
}

// TestSimulation prints, for each scenario and limiter, the run with the median
// goodput of three seeds. The peers read the system's clock, so all run in a
// synctest bubble. They take no latency target and are given no priorities.
func TestSimulation(t *testing.T) {
	warmUp := 10 * time.Second
	if *full {
		warmUp = 10 * time.Minute
	}
	for _, scenario := range websim.Scenarios() {
		if !*full && scenario.Name != "3x" {
			continue
		}
		t.Run(scenario.Name, func(t *testing.T) {
			for name := range strings.SplitSeq(*limiters, ",") {
				results := make([]websim.Result, 3)
				for seed := range results {
					synctest.Test(t, func(t *testing.T) {
						server := websim.NewServer(uint64(seed))
						server.Gate, server.Sleep = newGate(t, name), time.Sleep
						results[seed] = scenario.Play(server, warmUp)
					})
				}
				slices.SortFunc(results, func(a, b websim.Result) int { return int(1e9 * (a.Goodput - b.Goodput)) })
				fmt.Printf("%-30s %-13s %s\n", scenario.Name, name, results[1])
				if results[1].Rejected == 1 {
					t.Errorf("%s admitted nothing, so it is not wired as it should be", name)
				}
			}
		})
	}
}

func BenchmarkAdmitAndRecord(b *testing.B) {
	ours, failsafe, gradient := newSpillway(b, nil), adaptivelimiter.NewWithDefaults[struct{}](), newGradient2(b)
	plain := rate.NewLimiter(1e9, 1e6)
	for _, c := range []struct {
		name string
		one  func()
	}{
		{"x-time-rate", func() { plain.Allow() }},
		{"spillway", func() {
			ticket, _ := ours.Admit(overload.Normal)
			ticket.Record(overload.Done)
		}},
		{"failsafe-go", func() {
			if permit, ok := failsafe.TryAcquirePermit(); ok {
				permit.Record()
			}
		}},
		{"gradient2", func() {
			if listener, ok := gradient.Acquire(context.Background()); ok {
				listener.OnSuccess()
			}
		}},
	} {
		b.Run(c.name+"/serial", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				c.one()
			}
		})
		b.Run(c.name+"/parallel", func(b *testing.B) {
			b.ReportAllocs()
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					c.one()
				}
			})
		})
	}
}
