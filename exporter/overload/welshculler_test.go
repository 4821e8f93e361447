package overload_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway/spillway/exporter/overload"
)

const refill = "refill_tokens_per_second"

func TestWelshCullerFollowsThePaper(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLimiter(t, overload.Config{Controller: overload.DefaultWelshCuller()})
		expect(t, l, "tokens", 100)
		expect(t, l, "bucket_size_tokens", 5000)

		// The 100th answer runs it: the error is -0.5, so it adds (0.5 - 0.1) × 2.
		answer(t, l, 99, 50*time.Millisecond, overload.Done)
		expect(t, l, refill, 10)
		answer(t, l, 1, 50*time.Millisecond, overload.Done)
		expect(t, l, refill, 10.8)

		// So does the timeout, once. The estimate is 0.7 × 50ms + 0.3 × 300ms.
		answer(t, l, 1, 300*time.Millisecond, overload.Done)
		time.Sleep(699 * time.Millisecond)
		expect(t, l, refill, 10.8)
		time.Sleep(time.Millisecond)
		expect(t, l, refill, 9)
		expect(t, l, "latency_p90_seconds", 0.125)
		expect(t, l, "degraded", 1)
		time.Sleep(time.Minute)
		expect(t, l, refill, 9)
	})
}

func TestWelshCullerAtItsEdges(t *testing.T) {
	for name, c := range map[string]struct {
		minRate, maxRate float64
		second           time.Duration
		outcome          overload.Outcome
		want             float64
	}{
		"the p90 of two samples is the greater": {1, 99, 900 * time.Millisecond, overload.Done, 10 / 1.2},
		"a fast 503 is slow":                    {1, 99, time.Millisecond, overload.Overloaded, 10 / 1.2},
		"on target, nothing changes":            {1, 99, target, overload.Done, 10},
		"the rate has a floor":                  {9, 99, 2 * target, overload.Done, 9},
		"the rate has a ceiling":                {1, 11, time.Millisecond, overload.Done, 11},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := overload.DefaultWelshCuller()
				w.Requests, w.MinRate, w.MaxRate = 2, c.minRate, c.maxRate
				l := newLimiter(t, overload.Config{Controller: w})
				answer(t, l, 1, time.Millisecond, overload.Done)
				answer(t, l, 1, c.second, c.outcome)
				expect(t, l, refill, c.want)
			})
		})
	}
}

func TestAFractionOfATokenAdmitsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLimiter(t, overload.Config{Controller: overload.DefaultWelshCuller()})
		admitAll(l, overload.Normal)
		time.Sleep(290 * time.Millisecond)
		if got := len(admitAll(l, overload.Normal)); got != 2 {
			t.Errorf("2.9 tokens admitted %d requests", got)
		}
	})
}
