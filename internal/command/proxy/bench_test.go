package proxy_test

import (
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter/overload"
	"github.com/spillway/spillway/internal/command/proxy/websim"
)

// BenchmarkOpenLoop offers three times an app's capacity through the proxy,
// over real HTTP. Latency counts from when each request was due to be sent.
// Client, proxy and app share the process, so the app is small: 8 slots, 400
// requests a second.
func BenchmarkOpenLoop(b *testing.B) {
	app := websim.HalfLoad()
	app.Slots = 8
	const spike = 20 * time.Second
	slots := make(chan struct{}, app.Slots)
	var drawn, slept atomic.Int64
	upstream := serve(b, func(http.ResponseWriter, *http.Request) {
		slots <- struct{}{}
		service, start := time.Duration(float64(app.Service)*math.Exp(app.Sigma*rand.NormFloat64()-app.Sigma*app.Sigma/2)), time.Now()
		time.Sleep(service)
		drawn.Add(int64(service))
		slept.Add(int64(time.Since(start)))
		<-slots
	})
	var result websim.Result
	for b.Loop() {
		url, _ := startProxy(b, upstream, overload.Config{TargetLatency: websim.Target})
		client := &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}
		offer(client, url, app.Capacity()/2, 3*time.Second)
		result = websim.Summarize(offer(client, url, 3*app.Capacity(), spike), app.Capacity()*spike.Seconds())
	}
	b.ReportMetric(100*result.Goodput, "goodput-%")
	// A sleep lasts longer than it is asked to, so the app serves less than its nominal capacity.
	b.ReportMetric(100*result.Goodput*float64(slept.Load())/float64(drawn.Load()), "goodput-of-real-capacity-%")
	b.ReportMetric(float64(result.P90)/float64(websim.Target), "p90/target")
	b.ReportMetric(100*result.Rejected, "rejected-%")
}

// BenchmarkMixedTraffic sends 30 requests a second to an app with room to spare.
// A quarter of them are odd, and it reports how many of the others were refused.
func BenchmarkMixedTraffic(b *testing.B) {
	upstream := serve(b, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		time.Sleep(5 * time.Millisecond)
		switch r.URL.Path {
		case "/slow":
			time.Sleep(2 * time.Second)
		case "/broken":
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	for _, odd := range []string{"slow", "broken", "upload"} {
		b.Run(odd, func(b *testing.B) {
			var others websim.Result
			for b.Loop() {
				url, _ := startProxy(b, upstream, overload.Config{TargetLatency: 250 * time.Millisecond})
				client := &http.Client{Timeout: 10 * time.Second}
				var wg sync.WaitGroup
				wg.Go(func() { others = websim.Summarize(offer(client, url, 22.5, 20*time.Second), 0) })
				for range 150 {
					time.Sleep(time.Second * 4 / 30)
					var body io.Reader
					if odd == "upload" {
						body = &slowBody{strings.NewReader(strings.Repeat("x", 7000))}
					}
					wg.Go(func() {
						if resp, err := client.Post(url+"/"+odd, "text/plain", body); err == nil {
							_ = resp.Body.Close()
						}
					})
				}
				wg.Wait()
			}
			b.ReportMetric(100*others.Rejected, "others-refused-%")
		})
	}
}

// A slowBody gives 1000 bytes each quarter of a second.
type slowBody struct{ io.Reader }

func (s *slowBody) Read(p []byte) (int, error) {
	time.Sleep(250 * time.Millisecond)
	return s.Reader.Read(p[:min(len(p), 1000)])
}

// offer sends Poisson arrivals, whatever the answers.
func offer(client *http.Client, url string, rate float64, length time.Duration) []websim.Request {
	arrivals := rand.New(rand.NewPCG(1, 1))
	requests := make([]websim.Request, int(rate*length.Seconds()))
	var wg sync.WaitGroup
	next := time.Now()
	for i := range requests {
		next = next.Add(time.Duration(arrivals.ExpFloat64() / rate * float64(time.Second)))
		due := next
		time.Sleep(time.Until(due))
		wg.Go(func() {
			status := 0
			if resp, err := client.Get(url); err == nil {
				_, _ = io.Copy(io.Discard, resp.Body)
				_ = resp.Body.Close()
				status = resp.StatusCode
			}
			requests[i] = websim.Request{Latency: time.Since(due), Rejected: status == http.StatusServiceUnavailable, Failed: status != http.StatusOK}
		})
	}
	wg.Wait()
	return requests
}
