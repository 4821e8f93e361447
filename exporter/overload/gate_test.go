package overload_test

import (
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway/spillway/exporter/overload"
)

// A queueApp serves /page from a few slots once it is warm, and all else as roomyApp does.
type queueApp struct {
	slots chan struct{}
	takes time.Duration
	warm  time.Time

	mu        sync.Mutex
	latencies []time.Duration
}

func (a *queueApp) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/page" {
		roomyApp(w, r)
		return
	}
	start := time.Now()
	a.slots <- struct{}{}
	time.Sleep(max(time.Until(a.warm), 0) + a.takes)
	<-a.slots
	a.mu.Lock()
	defer a.mu.Unlock()
	a.latencies = append(a.latencies, time.Since(start))
}

// within returns how many answers took at most limit and how many longer, since the last call.
func (a *queueApp) within(limit time.Duration) (good, late float64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, latency := range a.latencies {
		if latency <= limit {
			good++
		} else {
			late++
		}
	}
	a.latencies = nil
	return good, late
}

func TestARouteThatNeverMetTheTargetIsShedWhenItQueues(t *testing.T) {
	const ms, s = time.Millisecond, time.Second
	for name, c := range map[string]struct {
		slots                  int
		takes, warmUp, calm    time.Duration
		load                   float64 // as a multiple of capacity
		settle, length, within time.Duration
	}{
		"a boot into overload":        {1, 30 * ms, 400 * ms, 0, 2, 10 * s, 20 * s, mixTarget},
		"a boot into ten times":       {1, 30 * ms, 400 * ms, 0, 10, 15 * s, 5 * s, mixTarget},
		"a boot into a little":        {1, 30 * ms, 400 * ms, 0, 1.2, 20 * s, 20 * s, mixTarget},
		"a warm-up beyond patience":   {1, 30 * ms, 5 * s, 0, 2, 40 * s, 20 * s, mixTarget},
		"a slow route, overloaded":    {10, 2 * s, 0, 30 * s, 2, 60 * s, 60 * s, 5 * s},
		"a slow route, a little":      {10, 2 * s, 0, 30 * s, 1.3, 90 * s, 60 * s, 5 * s},
		"a slow route, from its boot": {10, 2 * s, 0, 0, 3, 60 * s, 60 * s, 5 * s},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(3) {
				synctest.Test(t, func(t *testing.T) {
					l := newMixLimiter(t, overload.Config{})
					app := &queueApp{slots: make(chan struct{}, c.slots), takes: c.takes, warm: time.Now().Add(c.warmUp)}
					capacity := float64(c.slots) / c.takes.Seconds()
					traffic := func(load float64) mix { return mix{1.5 * load * capacity, 2.0 / 3, to("/page")} }
					traffic(0.5).play(t, l, app, seed, c.calm)

					var good, late float64
					time.AfterFunc(c.settle, func() { app.within(0) })
					time.AfterFunc(c.settle+c.length, func() {
						g, l := app.within(c.within)
						app.mu.Lock()
						defer app.mu.Unlock()
						good, late = g, l
					})
					got := traffic(c.load).play(t, l, app, seed, c.settle+c.length+s)
					app.mu.Lock()
					possible := capacity * c.length.Seconds()
					t.Logf("of %.0f possible answers, %v were good and %v late; %.1f%% of /quick was refused", possible, good, late, 100*got.refused)
					if good < 0.85*possible || late > good/10 {
						t.Errorf("seed %d misses", seed)
					}
					app.mu.Unlock()

					traffic(0.3).play(t, l, app, seed, 20*s)
					refused := value(t, l, "requests_total rejected normal")
					traffic(0.3).play(t, l, app, seed+1, 10*s)
					expect(t, l, "requests_total rejected normal", refused)
				})
			}
		})
	}
}

func TestASlowRouteWithNoQueueIsNeverRefused(t *testing.T) {
	for _, takes := range [][]string{{"2s"}, {"VARIED"}, {"20s"}, {"2s", "4s"}} {
		for _, rate := range []float64{8, 100} {
			synctest.Test(t, func(t *testing.T) {
				l := newMixLimiter(t, overload.Config{})
				for _, d := range takes {
					mix{rate, 0.25, to("/report?takes=" + d)}.play(t, l, http.HandlerFunc(roomyApp), 1, 40*time.Second)
				}
				if refused := value(t, l, "requests_total rejected normal"); refused > 0 {
					t.Errorf("%v at %v a second: %v refused", takes, rate, refused)
				}
			})
		}
	}
}
