package overload_test

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway/spillway/exporter/overload"
)

func TestAFewQuickAnswersClaimNoCapacity(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLimiter(t, overload.Config{})
		capacityAfter := func(n int, latency time.Duration) float64 {
			answer(t, l, n, latency, overload.Done)
			time.Sleep(10*target - latency)
			return value(t, l, "capacity_requests_per_second")
		}
		if got := capacityAfter(1, time.Millisecond); got > 1 {
			t.Errorf("one answer shows a capacity of %v", got)
		}
		var usual float64
		for range 20 {
			usual = capacityAfter(5, target/5)
		}
		if want := 0.8 / (target / 5).Seconds(); usual < want {
			t.Errorf("light traffic shows a capacity of %v, want at least %v", usual, want)
		}
		if got := capacityAfter(1, time.Millisecond); got > 1.3*usual {
			t.Errorf("one quick answer took the capacity from %v to %v", usual, got)
		}
	})
}

// With 16 threads, such an app serves 32 requests a second.
func TestASlowRouteCountsInTheCostOfARequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := mix{25, 0.25, to("/report?takes=2s")}.play(t, newMixLimiter(t, overload.Config{}), http.HandlerFunc(roomyApp), 1, 30*time.Second)
		if got.capacity < 25 || got.capacity > 38 {
			t.Errorf("capacity is %v, want about 32", got.capacity)
		}
	})
}
