package sourcetest

import (
	"context"
	"errors"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/glob"
)

func watchingCases() []testCase {
	return []testCase{
		{"a named queue is read though the registry lacks it", func(h Harness) bool { return h.Unlist != nil }, func(c check) {
			exports, mail := queue{Name: "exports", Jobs: 1, Latency: time.Hour}, queue{Name: "mail", Jobs: 1, Latency: time.Minute}
			c.Source = Watching(c.Source, "exports")
			c.Ready("exports", time.Hour)
			c.Unlist("exports")
			c.want(exports) // There is no registry at all.
			c.Ready("mail", time.Minute)
			c.Source = Watching(Closing(c.t, c.ReadOnly()), "exports")
			c.want(exports, mail)
		}},
		{"unwatched queues do not count toward the limit", func(h Harness) bool { return h.ManyQueues != nil }, func(c check) {
			c.Ready("mail", time.Minute)
			c.Ready("reports-eu", time.Hour)
			c.ManyQueues(exporter.MaxQueues + 5000)
			mail, reports := queue{Name: "mail", Jobs: 1, Latency: time.Minute}, queue{Name: "reports-eu", Jobs: 1, Latency: time.Hour}

			snap := Read(c.t, Watching(c.Source, "mail"))
			if len(snap.Queues) != 1 || snap.ProcessedKnown {
				c.t.Errorf("got %d queues, and ProcessedKnown is %t; want only mail", len(snap.Queues), snap.ProcessedKnown)
			}
			c.expect(Queue(snap, "mail"), mail)
			if _, err := Watching(c.Source, "*").Read(c.t.Context()); !errors.Is(err, exporter.ErrTooManyQueues) {
				c.t.Errorf("with all of them watched, got the error %v, want ErrTooManyQueues", err)
			}
			c.Source = Watching(c.Source, "mail", "reports-*")
			c.want(mail, reports)
		}},
	}
}

type watchedReader interface {
	ReadWatched(ctx context.Context, watched *glob.Selector) (exporter.Snapshot, error)
}

type watching struct {
	exporter.Source
	selector *glob.Selector
}

// Watching returns src as the exporter reads it for one target with these queues.
func Watching(src exporter.Source, queues ...string) exporter.Source {
	w := watching{src, &glob.Selector{}}
	w.selector.Add(queues, nil)
	return w
}

func (w watching) Read(ctx context.Context) (exporter.Snapshot, error) {
	if src, ok := w.Source.(watchedReader); ok {
		return src.ReadWatched(ctx, w.selector)
	}
	return w.Source.Read(ctx)
}
