package overload_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway/spillway/exporter/overload"
)

const mixTarget = 250 * time.Millisecond

// A mix is traffic in which a share of the requests is odd, and the rest get /quick.
type mix struct {
	rate, share float64
	odd         func(n int) *http.Request
}

// A mixResult holds the share of /quick that was refused, the highest p90 after the
// first five seconds, and the last capacity.
type mixResult struct{ refused, p90, capacity float64 }

// play needs a synctest bubble.
func (m mix) play(t *testing.T, l *overload.Limiter, app http.Handler, seed uint64, length time.Duration) mixResult {
	random, handler := rand.New(rand.NewPCG(seed, 2)), l.Middleware(app)
	var wg sync.WaitGroup
	var mu sync.Mutex
	result, quick := mixResult{}, 0.0
	start := time.Now()
	for n, scrape := 0, 5*time.Second; time.Since(start) < length; n++ {
		time.Sleep(time.Duration(random.ExpFloat64() / m.rate * float64(time.Second)))
		if random.Float64() < m.share {
			wg.Go(func() { handler.ServeHTTP(httptest.NewRecorder(), m.odd(n)) })
		} else {
			quick++
			wg.Go(func() {
				if get(handler, "/quick").Code != http.StatusOK {
					mu.Lock()
					defer mu.Unlock()
					result.refused++
				}
			})
		}
		if time.Since(start) > scrape {
			scrape += 2 * time.Second
			result.p90 = max(result.p90, value(t, l, "latency_p90_seconds"))
			result.capacity = value(t, l, "capacity_requests_per_second")
		}
	}
	wg.Wait()
	result.refused /= quick
	return result
}

func newMixLimiter(t *testing.T, c overload.Config) *overload.Limiter {
	c.TargetLatency = mixTarget
	l, err := overload.New(c)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// roomyApp is never overloaded. The query says how it answers.
func roomyApp(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	takes, _ := time.ParseDuration(r.URL.Query().Get("takes"))
	time.Sleep(max(takes, 5*time.Millisecond))
	if r.URL.Query().Has("broken") {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

// A trickle is a body that gives 1000 bytes after each pause.
type trickle struct {
	left  int
	pause time.Duration
}

func (b *trickle) Read(p []byte) (int, error) {
	if b.left == 0 {
		return 0, io.EOF
	}
	time.Sleep(b.pause)
	n := min(b.left, len(p), 1000)
	b.left -= n
	return n, nil
}

func uploadIn(d time.Duration) func(int) *http.Request {
	return func(int) *http.Request { return httptest.NewRequest(http.MethodPost, "/quick", &trickle{7000, d / 7}) }
}

// to makes requests for a path, in which ID and NAME differ each time.
func to(path string) func(int) *http.Request {
	return func(n int) *http.Request {
		name := string([]byte{'a' + byte(n%26), 'a' + byte(n/26%26), 'a' + byte(n/676%26)})
		varied := strings.NewReplacer("ID", fmt.Sprint(n), "NAME", name, "VARIED", fmt.Sprintf("%dms", 400+n*7919%3000))
		return httptest.NewRequest(http.MethodGet, varied.Replace(path), nil)
	}
}

func TestAnAppWithRoomIsNotTakenForOverloaded(t *testing.T) {
	for name, m := range map[string]mix{
		"a slow route":               {30, 0.25, to("/report?takes=2s")},
		"a slow route, half":         {30, 0.5, to("/report?takes=2s")},
		"a slow route, busy":         {300, 0.25, to("/report?takes=2s")},
		"a slow route that varies":   {30, 0.25, to("/report?takes=VARIED")},
		"a slow route with an ID":    {30, 0.25, to("/quick/ID/report?takes=2s")},
		"a slow route with a name":   {30, 0.25, to("/reports/NAME?takes=2s")},
		"a long poll":                {30, 0.25, to("/poll?takes=20s")},
		"a broken route":             {30, 0.25, to("/pay?broken")},
		"a broken route, half":       {30, 0.5, to("/pay?broken")},
		"a broken route with a name": {30, 0.25, to("/pay/NAME?broken")},
		"slow uploads":               {30, 0.25, uploadIn(2 * time.Second)},
		"slow uploads, half":         {30, 0.5, uploadIn(2 * time.Second)},
		"stalled uploads":            {30, 0.5, uploadIn(time.Hour)},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(3) {
				synctest.Test(t, func(t *testing.T) {
					got := m.play(t, newMixLimiter(t, overload.Config{}), http.HandlerFunc(roomyApp), seed, 30*time.Second)
					t.Logf("%+v", got)
					room := 100.0
					if m.odd(0).URL.Query().Has("takes") {
						room = 0 // A slow route holds threads, and the limiter cannot tell how many are left.
					}
					if got.refused >= 0.01 || got.p90 > mixTarget.Seconds() || got.capacity < m.rate+room {
						t.Errorf("seed %d misses", seed)
					}
				})
			}
		})
	}
}

func TestARouteThatBreaksLaterCostsTheOthersNothing(t *testing.T) {
	for _, fault := range []string{"broken", "takes=2s"} {
		synctest.Test(t, func(t *testing.T) {
			l, app := newMixLimiter(t, overload.Config{}), http.HandlerFunc(roomyApp)
			mix{30, 0.25, to("/pay")}.play(t, l, app, 1, 10*time.Second)
			if got := (mix{30, 0.25, to("/pay?" + fault)}).play(t, l, app, 2, 30*time.Second); got.refused >= 0.01 {
				t.Errorf("%s: %+v", fault, got)
			}
		})
	}
}

func TestStalledUploadsHoldNoToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLimiter(t, overload.Config{})
		handler := l.Middleware(http.HandlerFunc(roomyApp))
		for range 300 {
			go handler.ServeHTTP(httptest.NewRecorder(), uploadIn(time.Minute)(0))
			synctest.Wait()
		}
		time.Sleep(5 * time.Second)
		expect(t, l, "tokens", 100)
		expect(t, l, "in_flight_requests", 0)
		expect(t, l, "latency_p90_seconds", 0)
		time.Sleep(time.Minute)
		expect(t, l, "in_flight_requests", 0)
		expect(t, l, "requests_total admitted normal", 300)
	})
}

// A fullApp serves /work from four slots, 200 requests a second, and all else as roomyApp does.
type fullApp struct {
	slots chan struct{}
	// refuses makes it answer 503 when its slots are full, where it would queue.
	refuses bool

	mu        sync.Mutex
	good, bad float64
}

func (a *fullApp) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !strings.HasPrefix(r.URL.Path, "/work") {
		roomyApp(w, r)
		return
	}
	_, _ = io.Copy(io.Discard, r.Body)
	start, full := time.Now(), a.refuses && len(a.slots) == cap(a.slots)
	if full {
		w.WriteHeader(http.StatusServiceUnavailable)
	} else {
		a.slots <- struct{}{}
		time.Sleep(20 * time.Millisecond)
		<-a.slots
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if full || time.Since(start) > mixTarget {
		a.bad++
	} else {
		a.good++
	}
}

func TestOverloadOfOneRouteIsStillShed(t *testing.T) {
	for name, c := range map[string]struct {
		refuses bool
		mix     mix
	}{
		"a queue":                     {false, mix{800, 0.75, to("/work")}},
		"a queue, for a third":        {false, mix{1200, 0.33, to("/work")}},
		"a queue, with names":         {false, mix{800, 0.75, to("/work/NAME")}},
		"503s":                        {true, mix{800, 0.75, to("/work")}},
		"503s, with names":            {true, mix{800, 0.75, to("/work/NAME")}},
		"a queue behind slow uploads": {false, mix{800, 0.75, func(int) *http.Request { return httptest.NewRequest(http.MethodPost, "/work", &trickle{1000, target}) }}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l, app := newMixLimiter(t, overload.Config{}), &fullApp{slots: make(chan struct{}, 4), refuses: c.refuses}
				c.mix.play(t, l, app, 1, 10*time.Second)
				app.good, app.bad = 0, 0
				c.mix.play(t, l, app, 2, 10*time.Second)
				t.Logf("of 2000 possible answers, %v were good; %v were late or 503", app.good, app.bad)
				if app.good < 1600 || app.bad > app.good/4 {
					t.Fail()
				}
			})
		})
	}
}

func TestAnObserverShowsAnOverloadedRoute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newMixLimiter(t, overload.Config{Observe: true})
		if got := (mix{500, 0.5, to("/work")}).play(t, l, &fullApp{slots: make(chan struct{}, 4)}, 1, 15*time.Second); got.p90 < 2 {
			t.Errorf("p90 rose only to %v", got.p90)
		}
	})
}

func TestWelshCullerCountsABrokenRouteAsSlow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newMixLimiter(t, overload.Config{Controller: overload.DefaultWelshCuller()})
		if got := (mix{8, 0.5, to("/pay?broken")}).play(t, l, http.HandlerFunc(roomyApp), 1, time.Minute); got.refused < 0.1 {
			t.Errorf("%+v", got)
		}
	})
}
