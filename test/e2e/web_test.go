package e2e_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
)

var webRamp = flag.Bool("web-ramp", false, "Run a rising load on real web processes, which takes ten minutes.")

// internal/command/sim runs the same on a virtual clock.
func TestWebProcessesFollowARisingLoad(t *testing.T) {
	if !*webRamp {
		t.Skip("needs -web-ramp")
	}
	r := newRig(t, testenv.Build(t, "./cmd/spillway"))
	routes := t.TempDir()
	s := r.start("run", r.configFile(fmt.Sprintf(`
sources:
  replicas: {kind: overload, url: "${REDIS_URL}"}
targets:
  web:
    limiter: api
    provider: {kind: process, command: [%q, %q]}
    policy: {kind: rate, max_workers: 10}
`, testenv.Build(t, "./test/e2e/testdata/webapp"), routes)))
	up := func() []os.DirEntry {
		entries, _ := os.ReadDir(routes)
		return entries
	}
	testenv.Eventually(t, patience, "the first process to boot", func() bool { return len(up()) == 1 })

	// A minute at half of what one process can serve, five in which that rises to four times, and half a minute there.
	const calm, rise, peak, patienceAfter = time.Minute, 5 * time.Minute, 30 * time.Second, 5 * time.Minute
	rate := func(at time.Duration) float64 {
		if at > calm+rise+peak {
			return 10
		}
		return 10 + 30*min(max(at-calm, 0).Seconds()/rise.Seconds(), 1)
	}
	client := &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 20}}
	rng := rand.New(rand.NewPCG(1, 1))
	var requests sync.WaitGroup
	var refused, late atomic.Int64
	var sent, most, count int
	start := time.Now()
	for at := time.Duration(0); at < calm+rise+peak || count > 1 && at < calm+rise+peak+patienceAfter; sent++ {
		at += time.Duration(rng.ExpFloat64() / rate(at) * float64(time.Second))
		due := start.Add(at)
		time.Sleep(time.Until(due))
		processes := up()
		if len(processes) == 0 {
			t.Fatal("no process is up")
		} else if len(processes) != count {
			count, most = len(processes), max(most, len(processes))
			t.Logf("%s: %.0f requests a second, %d up", at.Round(time.Second), rate(at), count)
		}
		url := "http://" + processes[rng.IntN(count)].Name()
		requests.Go(func() {
			response, err := client.Get(url)
			if err == nil {
				err = response.Body.Close()
			}
			if err != nil || response.StatusCode != http.StatusOK {
				refused.Add(1)
			} else if time.Since(due) > time.Second {
				late.Add(1)
			}
		})
	}
	requests.Wait()

	share := float64(refused.Load()+late.Load()) / float64(sent)
	t.Logf("of %d requests, %d were refused and %d late: %.3f%%", sent, refused.Load(), late.Load(), 100*share)
	if share > 0.005 || most < 3 || count != 1 {
		t.Errorf("want at most 0.5%%, and a pool that rises to 3 or more and ends at 1; it rose to %d and ended at %d\n%s", most, count, s.Output())
	}
}
