// Command client drives the real River: client migrate|work URL.
// It is a module of its own, so that Spillway does not depend on River.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

type args struct{ Outcome string }

func (args) Kind() string { return "test" }

type worker struct {
	river.WorkerDefaults[args]
	hanging chan struct{}
}

func (w *worker) Work(ctx context.Context, job *river.Job[args]) error {
	switch job.Args.Outcome {
	case "retry":
		return errors.New("failed")
	case "snooze":
		return river.JobSnooze(time.Hour)
	case "hang":
		close(w.hanging)
		<-ctx.Done()
	}
	return nil
}

func (*worker) NextRetry(*river.Job[args]) time.Time { return time.Now().Add(time.Hour) }

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	ctx := context.Background()
	driver := riverpgxv5.New(must(pgxpool.New(ctx, os.Args[2])))
	if os.Args[1] == "migrate" {
		must(must(rivermigrate.New(driver, nil)).Migrate(ctx, rivermigrate.DirectionUp, nil))
		return
	}

	w := &worker{hanging: make(chan struct{})}
	workers := river.NewWorkers()
	river.AddWorker(workers, w)
	client := must(river.NewClient(driver, &river.Config{
		Workers: workers, JobTimeout: time.Hour,
		Queues: map[string]river.QueueConfig{"served": {MaxWorkers: 4}, "idle": {MaxWorkers: 1}},
	}))
	for _, outcome := range []string{"done", "retry", "snooze", "hang"} {
		must(client.Insert(ctx, args{outcome}, &river.InsertOpts{Queue: "served"}))
	}
	for _, opts := range []river.InsertOpts{{}, {Priority: 4}, {ScheduledAt: time.Now().Add(time.Hour)}, {Pending: true}} {
		opts.Queue = "mail"
		must(client.Insert(ctx, args{}, &opts))
	}
	for _, opts := range []river.InsertOpts{{Queue: "mail"}, {Queue: "served"}, {Queue: "idle", Pending: true}} {
		opts.ScheduledAt = time.Now().Add(9 * time.Minute)
		must(client.Insert(ctx, args{}, &opts))
	}
	must(client.JobCancel(ctx, must(client.Insert(ctx, args{}, &river.InsertOpts{Queue: "mail"})).Job.ID))

	events, _ := client.Subscribe(river.EventKindJobCompleted, river.EventKindJobFailed, river.EventKindJobSnoozed)
	check(client.Start(ctx))
	for range 3 {
		<-events
	}
	<-w.hanging
	check(client.QueuePause(ctx, "served", nil))
	fmt.Println("ready")
	time.Sleep(5 * time.Minute)
}
