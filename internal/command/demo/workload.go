package demo

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/spillway/spillway/exporter/overload"
	"github.com/spillway/spillway/exporter/overload/report"
)

// runWorkload plays the script until ctx ends: jobs go to Redis, and requests to
// a web app whose limiter reports there.
func runWorkload(ctx context.Context, redisURL string, announce func(string), log *slog.Logger) error {
	client, err := openRedis(redisURL)
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	limiter, err := overload.New(overload.Config{
		Name: "web", TargetLatency: 250 * time.Millisecond,
		Paths: map[string]overload.Priority{"/checkout": overload.High, "/suggestions": overload.Low},
	})
	if err != nil {
		return err
	}
	web, err := startSite(limiter.Middleware(shop()))
	if err != nil {
		return err
	}
	defer web.close()
	reporter, err := report.NewReporter(report.ReporterConfig{URL: redisURL, Replica: "web.1", Logger: log}, limiter)
	if err != nil {
		return err
	}
	var reporting sync.WaitGroup
	defer reporting.Wait()
	reporting.Go(func() { reporter.Run(ctx) })

	play(ctx, announce, func(n int) {
		if err := enqueue(context.WithoutCancel(ctx), client, n); err != nil {
			log.Warn("Could not enqueue jobs", "err", err)
		}
	}, func(n int) { web.visit(ctx, n) })
	return nil
}
