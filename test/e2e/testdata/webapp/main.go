// Webapp is a web process that takes 20 seconds to boot, and serves 20 requests a second:
// it has four threads, and each request sleeps for 200 ms on average. While it takes
// requests, the directory that is its argument holds a file named after its address.
package main

import (
	"context"
	"log"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spillway/spillway/exporter/overload"
	"github.com/spillway/spillway/exporter/overload/report"
)

func main() {
	time.Sleep(20 * time.Second)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	limiter, err := overload.New(overload.Config{Name: "api", TargetLatency: time.Second})
	check(err)
	reporter, err := report.NewReporter(report.ReporterConfig{URL: os.Getenv("REDIS_URL")}, limiter)
	check(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)

	threads := make(chan struct{}, 4)
	server := &http.Server{Handler: limiter.Middleware(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		const sigma = 0.5
		threads <- struct{}{}
		time.Sleep(time.Duration(float64(200*time.Millisecond) * math.Exp(sigma*rand.NormFloat64()-sigma*sigma/2)))
		<-threads
	}))}
	go server.Serve(listener)

	route := filepath.Join(os.Args[1], listener.Addr().String())
	check(os.WriteFile(route, nil, 0o600))
	reporter.Run(ctx)
	check(os.Remove(route))
	time.Sleep(time.Second) // For the requests that were routed already.
	check(server.Shutdown(context.Background()))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
