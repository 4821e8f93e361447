package e2e_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
)

// BenchmarkDuplicateWebhooks sends 2,000 requests a second for 5 s, open loop, and
// times each from when it was due. The health route, which does nothing, shows
// what the machine and the sender add.
func BenchmarkDuplicateWebhooks(b *testing.B) {
	r := newRig(b, testenv.Build(b, "./cmd/spillway"))
	s := r.start("scaler", r.config("", ""))
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256, MaxConnsPerHost: 256}, Timeout: 10 * time.Second}
	p99 := func(method, path, body string) time.Duration {
		took := make([]time.Duration, 10_000)
		var wg sync.WaitGroup
		for i, began := 0, time.Now(); i < len(took); i++ {
			due := began.Add(time.Duration(i) * time.Second / 2000)
			time.Sleep(time.Until(due))
			wg.Go(func() {
				req, _ := http.NewRequest(method, s.url(path), strings.NewReader(body))
				req.Header.Set("Authorization", "Bearer "+webhookToken)
				resp, err := client.Do(req)
				if err != nil || resp.StatusCode != http.StatusOK {
					b.Error(resp, err)
					return
				}
				_, _ = io.Copy(io.Discard, resp.Body)
				_ = resp.Body.Close()
				took[i] = time.Since(due)
			})
		}
		wg.Wait()
		slices.Sort(took)
		return took[len(took)*99/100]
	}
	for b.Loop() {
		idle := p99("GET", "/-/healthy", "")
		busy := p99("POST", "/webhook", `{"version":"4","status":"firing","receiver":"spillway","alerts":[{"status":"firing",
			"labels":{"alertname":"SpillwayScaleUp","policy":"step","revision":"1","spillway_action":"scale_up","target":"worker"},
			"annotations":{"summary":"Add workers."},"startsAt":"2026-03-02T12:00:00Z","endsAt":"0001-01-01T00:00:00Z"}]}`)
		b.ReportMetric(busy.Seconds()*1000, "p99-ms")
		b.ReportMetric(float64(busy)/float64(idle), "p99/healthy")
	}
	r.expectWrites(2)
}

// BenchmarkOneTarget watches "spillway run" for two minutes, at a 2 s tick.
func BenchmarkOneTarget(b *testing.B) {
	r := newRig(b, testenv.Build(b, "./cmd/spillway"))
	testenv.Sidekiq{URL: r.redis.URL}.StartWorker(b, 5)
	step, rate := r.start("run", r.config("", "")), r.start("run", r.config("state: {name: rate}", "kind: rate, max_workers: 5"))
	for b.Loop() {
		before := []float64{step.metric("process_cpu_seconds_total"), rate.metric("process_cpu_seconds_total")}
		time.Sleep(2 * time.Minute)
		for i, name := range []string{"step", "rate"} {
			s := []*spillway{step, rate}[i]
			b.ReportMetric((s.metric("process_cpu_seconds_total")-before[i])/120*100, name+"-%core")
			b.ReportMetric(s.metric("process_resident_memory_bytes")/1e6, name+"-resident-MB")
		}
	}
}
