package proxy_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
)

// BenchmarkBesideNginx compares the proxy with nginx, each in a process of its
// own, in front of one app that answers at once. They take short turns, so that
// both meet the same load on the machine. Added latency is the median for one
// client, less its median straight to the app. Throughput is for 32 clients.
func BenchmarkBesideNginx(b *testing.B) {
	app := startNginx(b, "", `return 200 "`+strings.Repeat("a", 1000)+`~";`)
	nginx := startNginx(b, "upstream app { server "+app+"; keepalive 64; keepalive_requests 1000000; }", `
		proxy_pass http://app; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_set_header Host $http_host;
		proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
		proxy_set_header X-Forwarded-Host $http_host; proxy_set_header X-Forwarded-Proto $scheme;`)
	spillway := testenv.FreeAddr(b)
	testenv.Start(b, exec.Command(testenv.Build(b, "./cmd/spillway"), "proxy", "--listen="+spillway,
		"--upstream=http://"+app, "--target-latency=10s", "--web.listen-address="+testenv.FreeAddr(b))).WaitListening(b, spillway)

	latencies, served := map[string][]time.Duration{}, map[string]float64{}
	const rounds, turn = 20, 100 * time.Millisecond
	for b.Loop() {
		for range rounds {
			for _, addr := range []string{app, nginx, spillway} {
				client := dial(b, addr)
				for range 500 {
					start := time.Now()
					roundTrip(client)
					latencies[addr] = append(latencies[addr], time.Since(start))
				}
				_ = client.Close()
			}
			served[nginx] += throughput(b, nginx, turn)
			served[spillway] += throughput(b, spillway, turn)
		}
	}
	median := func(addr string) float64 {
		slices.Sort(latencies[addr])
		return float64(latencies[addr][len(latencies[addr])/2]) / float64(time.Microsecond)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(app), "direct-µs")
	b.ReportMetric(median(nginx)-median(app), "nginx-added-µs")
	b.ReportMetric(median(spillway)-median(app), "added-µs")
	b.ReportMetric((median(spillway)-median(app))/(median(nginx)-median(app)), "added/nginx")
	b.ReportMetric(median(spillway)/median(nginx), "latency/nginx")
	b.ReportMetric(served[spillway]/float64(rounds*b.N), "requests/s")
	b.ReportMetric(served[spillway]/served[nginx], "throughput/nginx")
}

func startNginx(b *testing.B, upstream, location string) (addr string) {
	addr, dir := testenv.FreeAddr(b), b.TempDir()
	config := testenv.WriteFile(b, dir, "nginx.conf", fmt.Sprintf(`
		daemon off; worker_processes auto; pid nginx.pid; events {}
		http {
			access_log off; keepalive_requests 1000000;
			client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
			%s
			server { listen %s; location / { %s } }
		}`, upstream, addr, location))
	testenv.Start(b, exec.Command(testenv.Need(b, "nginx"), "-e", "stderr", "-p", dir, "-c", config)).WaitListening(b, addr)
	return addr
}

// roundTrip does as little as a client can, so that the servers' work is what is timed.
func roundTrip(c *wire) bool {
	fmt.Fprint(c, "GET /items/7?page=2 HTTP/1.1\r\nHost: shop.example\r\nUser-Agent: bench\r\nAccept: */*\r\nCookie: session=0123456789abcdef\r\n\r\n")
	answer, err := c.in.ReadSlice('~')
	if err != nil || !bytes.HasPrefix(answer, []byte("HTTP/1.1 200")) {
		c.t.Errorf("got %q: %v", answer, err)
		return false
	}
	return true
}

func throughput(b *testing.B, addr string, length time.Duration) (perSecond float64) {
	clients := make([]*wire, 32)
	for i := range clients {
		clients[i] = dial(b, addr)
		roundTrip(clients[i])
	}
	var served atomic.Int64
	var wg sync.WaitGroup
	start := time.Now()
	for _, client := range clients {
		wg.Go(func() {
			for time.Since(start) < length && roundTrip(client) {
				served.Add(1)
			}
			_ = client.Close()
		})
	}
	wg.Wait()
	return float64(served.Load()) / time.Since(start).Seconds()
}
