package sidekiq_test

import (
	"os"
	"path/filepath"
	"reflect"
	"syscall"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/internal/testenv"
)

func TestRealSidekiq(t *testing.T) {
	for name, l := range map[string]layout{"plain": sidekiq6(), "in a namespace": namespaced()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel() // Most of the time goes in waiting for heartbeats.
			s, src := newStore(t, l)
			app := testenv.Sidekiq{URL: s.r.URL, Namespace: l.namespace, Queue: "mail", WaitLog: filepath.Join(t.TempDir(), "waits")}
			var snap exporter.Snapshot
			await := func(what string, ok func(exporter.Queue) bool) exporter.Queue {
				testenv.Eventually(t, 2*time.Minute, what, func() bool {
					snap = sourcetest.Read(t, src)
					return ok(sourcetest.Queue(snap, "mail"))
				})
				return sourcetest.Queue(snap, "mail")
			}

			began := time.Now()
			app.Push(t, 3, 0)
			app.Push(t, 4, time.Hour)
			later := testenv.Sidekiq{URL: app.URL, Namespace: app.Namespace, Queue: "later"}
			later.Schedule(t, 2, 0, 2*time.Second)
			later.Schedule(t, 50, 0, 8*time.Minute)
			sourcetest.ReadAhead(t, src).Want(t, "later", 50, 0, began.Add(8*time.Minute), time.Now().Add(8*time.Minute+time.Second))
			mail := await("jobs to fall due", func(exporter.Queue) bool { return sourcetest.Queue(snap, "later").OverdueJobs == 2 })
			sourcetest.Expect(t, began, mail, exporter.Queue{Name: "mail", Jobs: 7, Latency: 2 * time.Second})

			host, _ := os.Hostname()
			worker := app.StartWorker(t, 2)
			mail = await("two long jobs to run", func(q exporter.Queue) bool {
				return q.RunningJobs == 2 && q.Jobs == 2 && snap.Processed == 3 && snap.Workers[0].Busy == 2
			})
			if want := []exporter.Worker{{Name: host, PID: worker.Pid(), Queues: []string{"mail"}, Slots: 2, Busy: 2}}; !reflect.DeepEqual(snap.Workers, want) {
				t.Errorf("got the workers %+v, want %+v", snap.Workers, want)
			}
			if mail.LongestRunning <= 0 || mail.LongestRunning > time.Since(began) {
				t.Errorf("the longest job has run for %s", mail.LongestRunning)
			}
			worker.Signal(syscall.SIGTSTP)
			await("the worker to be quiet", func(exporter.Queue) bool { return len(snap.Workers) == 1 && snap.Workers[0].Quiet })
			if waits := app.Waits(t); len(waits) != 5 || waits[0] < time.Second {
				t.Errorf("the jobs waited %v", waits)
			}
			worker.Kill()
		})
	}
}
