package overload_test

import (
	"math"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"pgregory.net/rapid"

	"github.com/spillway/spillway/exporter/overload"
	"github.com/spillway/spillway/internal/command/proxy/websim"
	"github.com/spillway/spillway/internal/testenv"
)

func controllers() map[string]overload.Controller {
	return map[string]overload.Controller{"adaptive": overload.DefaultAdaptive(), "welsh-culler": overload.DefaultWelshCuller()}
}

// eachController runs f on a virtual clock, which also fails the test if a goroutine is left.
func eachController(t *testing.T, f func(*testing.T, *overload.Limiter)) {
	for name, controller := range controllers() {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { f(t, newLimiter(t, overload.Config{Controller: controller})) })
		})
	}
}

func TestNewNamesEachWrongSetting(t *testing.T) {
	adaptive := func(change func(*overload.Adaptive)) overload.Config {
		a := overload.DefaultAdaptive()
		change(&a)
		return overload.Config{TargetLatency: target, Controller: a}
	}
	welsh := func(change func(*overload.WelshCuller)) overload.Config {
		w := overload.DefaultWelshCuller()
		change(&w)
		return overload.Config{TargetLatency: target, Controller: w}
	}
	paths := func(p map[string]overload.Priority) overload.Config {
		return overload.Config{TargetLatency: target, Paths: p}
	}
	for want, config := range map[string]overload.Config{
		"TargetLatency is 0s":        {},
		"TargetLatency is 250ns":     {TargetLatency: 250},
		"RetryAfter is -1s":          {TargetLatency: target, RetryAfter: -time.Second},
		"want UTF-8":                 {TargetLatency: target, Name: "\xff"},
		"Adaptive.Interval is 0s":    {TargetLatency: target, Controller: overload.Adaptive{}},
		"Aim is NaN":                 adaptive(func(a *overload.Adaptive) { a.Aim = math.NaN() }),
		"MaxBucketSize is 0.5":       adaptive(func(a *overload.Adaptive) { a.MaxBucketSize = 0.5 }),
		"MaxRate is +Inf":            adaptive(func(a *overload.Adaptive) { a.MaxRate = math.Inf(1) }),
		"Alpha is 1":                 welsh(func(w *overload.WelshCuller) { w.Alpha = 1 }),
		"DecreaseFactor is 0.5":      welsh(func(w *overload.WelshCuller) { w.DecreaseFactor = 0.5 }),
		"IncreaseThreshold is 0.1":   welsh(func(w *overload.WelshCuller) { w.IncreaseThreshold = 0.1 }),
		"InitialRate is 10: want 20": welsh(func(w *overload.WelshCuller) { w.MinRate = 20 }),
		"InitialTokens is 100":       welsh(func(w *overload.WelshCuller) { w.BucketSize = 10 }),
		`path "healthz"`:             paths(map[string]overload.Priority{"healthz": overload.Exempt}),
		`path "/a*"`:                 paths(map[string]overload.Priority{"/a*": overload.Low}),
		"are the same path":          paths(map[string]overload.Priority{"/a": overload.Low, "/a/": overload.High}),
	} {
		if _, err := overload.New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestTheLowestPriorityRunsOutFirst(t *testing.T) {
	eachController(t, func(t *testing.T, l *overload.Limiter) {
		low, normal, high := len(admitAll(l, overload.Low)), len(admitAll(l, overload.Normal)), len(admitAll(l, overload.High))
		if low == 0 || normal == 0 || high == 0 || low+normal != 100 {
			t.Errorf("admitted %d low, then %d normal, then %d high", low, normal, high)
		}
		if _, ok := l.Admit(overload.Exempt); !ok {
			t.Error("an exempt request was refused")
		}
		expect(t, l, "tokens", 0)
		expect(t, l, "in_flight_requests", float64(low+normal+high))
		expect(t, l, "requests_total admitted high", float64(high))
		expect(t, l, "requests_total rejected low", 1)
		if problems, err := testutil.CollectAndLint(l); err != nil || len(problems) > 0 {
			t.Error(problems, err)
		}
	})
}

func TestLatencyIsUnknownWhenIdleAndHighInAStall(t *testing.T) {
	eachController(t, func(t *testing.T, l *overload.Limiter) {
		answer(t, l, 10, 300*time.Millisecond, overload.Done)
		time.Sleep(time.Second)
		expect(t, l, "latency_p90_seconds", 0.3)
		time.Sleep(time.Second)
		expect(t, l, "latency_p90_seconds", 0)

		ticket, _ := l.Admit(overload.Normal)
		time.Sleep(3 * time.Second)
		expect(t, l, "latency_p90_seconds", 1)
		ticket.Record(overload.Done)
		ticket.Record(overload.Done)
		expect(t, l, "in_flight_requests", 0)
	})
}

func TestOutcomesCountAsTheySay(t *testing.T) {
	eachController(t, func(t *testing.T, l *overload.Limiter) {
		answer(t, l, 50, time.Millisecond, overload.Abandoned)
		answer(t, l, 1, time.Millisecond, overload.Overloaded)
		time.Sleep(time.Second)
		expect(t, l, "latency_p90_seconds", 0.2)
	})
	eachController(t, func(t *testing.T, l *overload.Limiter) {
		answer(t, l, 1, 500*time.Millisecond, overload.Abandoned)
		time.Sleep(time.Second)
		expect(t, l, "latency_p90_seconds", 0.5)
	})
}

func TestRequestsThatHangDoNotKeepTheirTokens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLimiter(t, overload.Config{})
		admitAll(l, overload.Normal)
		time.Sleep(2 * time.Second)
		answer(t, l, 1, time.Millisecond, overload.Done)
		answer(t, l, 100, time.Millisecond, overload.Done)
	})
}

func TestAdaptiveKeepsToItsBounds(t *testing.T) {
	a := overload.DefaultAdaptive()
	a.MaxRate, a.MaxBucketSize = 200, 50
	server := websim.NewServer(1)
	l := newLimiter(t, overload.Config{Controller: a, Now: server.Now})
	server.Gate = websim.GateOf(l)
	server.Run(websim.HalfLoad())
	if got := value(t, l, "requests_total admitted normal") / 60; got < 195 || got > 201 {
		t.Errorf("admitted %v a second, want 200", got)
	}
	expect(t, l, "bucket_size_tokens", 50)
	expect(t, l, "refill_tokens_per_second", 200)
}

func TestCapacityFollowsTheEvidence(t *testing.T) {
	server := websim.NewServer(1)
	l := newLimiter(t, overload.Config{Now: server.Now})
	server.Gate = websim.GateOf(l)
	for _, c := range []struct {
		slots             int
		rate, least, most float64
	}{
		{16, 2, 15, 800},
		{16, 400, 400, 800},
		{16, 2400, 760, 860},
		{16, 100, 740, 860},
		{8, 600, 370, 440},
	} {
		phase := websim.HalfLoad()
		phase.Length, phase.Slots, phase.Rate = 20*time.Second, c.slots, c.rate
		server.Run(phase)
		if got := value(t, l, "capacity_requests_per_second"); got < c.least || got > c.most {
			t.Errorf("%d slots at %v a second: capacity is %v, want %v to %v", c.slots, c.rate, got, c.least, c.most)
		}
	}
}

func TestAnyHistoryLeavesTheLimiterSound(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		now := time.Unix(0, 0)
		controller := controllers()[rapid.SampledFrom([]string{"adaptive", "welsh-culler"}).Draw(r, "controller")]
		l := newLimiter(t, overload.Config{Controller: controller, Now: func() time.Time { return now }})
		var open []overload.Ticket
		for range 20 {
			priority := overload.Priority(rapid.IntRange(-3, 1).Draw(r, "priority"))
			for range rapid.IntRange(0, 150).Draw(r, "arrivals") {
				if ticket, ok := l.Admit(priority); ok {
					open = append(open, ticket)
				}
			}
			now = now.Add(rapid.SampledFrom([]time.Duration{-time.Second, 0, 1, target / 5, target, 3 * target, time.Second, time.Hour}).Draw(r, "wait"))
			outcome := overload.Outcome(rapid.IntRange(0, 2).Draw(r, "outcome"))
			for range rapid.IntRange(0, len(open)).Draw(r, "answers") {
				open[0].Record(outcome)
				open = open[1:]
			}
		}
		for _, series := range []string{"tokens", "bucket_size_tokens", "refill_tokens_per_second", "latency_p90_seconds", "capacity_requests_per_second"} {
			if v := value(t, l, series); v < 0 || math.IsNaN(v) || math.IsInf(v, 0) {
				r.Fatalf("%s is %v", series, v)
			}
		}
		if got := value(t, l, "in_flight_requests"); got != float64(len(open)) {
			r.Fatalf("%v in flight, want %d", got, len(open))
		}
		now = now.Add(24 * time.Hour)
		if _, ok := l.Admit(overload.Normal); !ok {
			r.Fatal("a day later, a request is still refused")
		}
	})
}

func TestConcurrentUse(t *testing.T) {
	l := newLimiter(t, overload.Config{})
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for range 1000 {
				ticket, _ := l.Admit(overload.Normal)
				ticket.Record(overload.Done)
			}
			testutil.CollectAndCount(l)
		})
	}
	wg.Wait()
	expect(t, l, "in_flight_requests", 0)
	expect(t, l, "requests_total admitted normal", 8000-value(t, l, "requests_total rejected normal"))
}

func TestAdmitAndRecordDoNotAllocate(t *testing.T) {
	eachController(t, func(t *testing.T, l *overload.Limiter) {
		allocs := testing.AllocsPerRun(1, func() {
			for range 1000 {
				ticket, _ := l.Admit(overload.Normal)
				time.Sleep(10 * time.Millisecond)
				ticket.Record(overload.Done)
			}
		})
		// The runtime's own allocations are counted too, but not one for each window.
		if allocs > 5 {
			t.Errorf("%v allocations in 1000 requests", allocs)
		}
	})
}

func TestImportsOnlyTheStandardLibraryAndClientGolang(t *testing.T) {
	out, err := exec.Command(testenv.Need(t, "go"), "list", "-f", `{{join .Imports " "}}`).Output()
	if err != nil {
		t.Fatal(err)
	}
	for path := range strings.FieldsSeq(string(out)) {
		if strings.Contains(path, ".") && !strings.HasPrefix(path, "github.com/prometheus/client_golang/") {
			t.Errorf("the package imports %s", path)
		}
	}
}
