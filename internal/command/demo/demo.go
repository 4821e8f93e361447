// Package demo is a sample workload, and a tour that shows Spillway at work on it.
// Nothing here reads a setting from the environment, so no real Redis or Heroku
// app can be reached by accident.
package demo

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/internal/base/redisconn"
	"github.com/spillway/spillway/internal/base/secret"
	"github.com/spillway/spillway/internal/base/setting"
)

// Run runs the command in args until it is done or ctx ends, and returns the exit status.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	cli := kingpin.New("spillway-demo", "Shows Spillway at work on a sample workload.")
	cli.UsageWriter(stdout).HelpFlag.Short('h')

	tourCmd := cli.Command("tour", "Run Spillway, a stand-in Redis and the workload, and show what happens.").Default()
	duration := tourCmd.Flag("duration", "When to stop. One round of the load takes 50s.").Default("5m").String()
	port := tourCmd.Flag("port", "The status page's port, on loopback. If it is taken, another is used.").Default("10763").Uint16()

	var redisURL string
	workloadCmd := cli.Command("workload", "Send bursts of jobs to a Redis, and of requests to a web app that reports there.")
	workerCmd := cli.Command("worker", "Run the workload's jobs, as one Sidekiq process would.")
	for _, cmd := range []*kingpin.CmdClause{workloadCmd, workerCmd} {
		cmd.Flag("redis-url", "A Redis that nothing else uses.").Required().StringVar(&redisURL)
	}

	command, err := cli.Parse(args)
	if err != nil {
		fmt.Fprintf(stderr, "spillway-demo: %v; try --help\n", err)
		return 2
	}
	log := slog.New(slog.NewTextHandler(stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	redisconn.LogTo(log)
	switch command {
	case tourCmd.FullCommand():
		var d time.Duration
		if d, err = setting.Duration("--duration", *duration); err != nil || d == 0 {
			err = setting.Invalid("--duration", *duration, "a time above 0, such as 90s or 10m")
		} else {
			err = tour(ctx, d, *port, stdout, log)
		}
	case workloadCmd.FullCommand():
		err = runWorkload(ctx, redisURL, func(caption string) { fmt.Fprintln(stdout, caption) }, log)
	case workerCmd.FullCommand():
		err = work(ctx, redisURL, log)
	}
	if err != nil {
		fmt.Fprintf(stderr, "spillway-demo: %v\n", err)
		return 1
	}
	return 0
}

// openRedis is not redisconn.Open, whose pool is too small for each slot of a
// worker to wait on a connection of its own.
func openRedis(url string) (*redis.Client, error) {
	opts, err := redis.ParseURL(url)
	if err != nil {
		return nil, setting.Invalid("--redis-url", secret.URL(url), "a URL such as redis://127.0.0.1:6379/0")
	}
	return redis.NewClient(opts), nil
}
