package proxy_test

import (
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"sync"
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
	upstream := serve(b, func(http.ResponseWriter, *http.Request) {
		slots <- struct{}{}
		time.Sleep(time.Duration(float64(app.Service) * math.Exp(app.Sigma*rand.NormFloat64()-app.Sigma*app.Sigma/2)))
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
	b.ReportMetric(float64(result.P90)/float64(websim.Target), "p90/target")
	b.ReportMetric(100*result.Rejected, "rejected-%")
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
