package e2e_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/spillway/spillway/internal/testenv"
)

// These helpers run real Sidekiq workers, and give them jobs that sleep.

// sidekiqPool returns a process provider, in YAML. Its workers serve the queues in strict order.
func (r *rig) sidekiqPool(workers, threads int, queues ...string) string {
	argv, _ := testenv.Sidekiq{Queue: queues[0]}.Worker(r.t, threads) // They inherit REDIS_URL.
	for _, queue := range queues[1:] {
		argv = append(argv, "-q", queue)
	}
	// A line for each job would bury Spillway's own log.
	command, _ := json.Marshal(append([]string{"sh", "-c", `exec "$@" >/dev/null`, "sh"}, argv...))
	return fmt.Sprintf("{kind: process, command: %s, workers: %d, grace_period: 10s}", command, workers)
}

// runPools runs Spillway on the targets, and waits until that many workers are alive.
// The state is a file, so that Spillway could act while Redis is away.
func (r *rig) runPools(workers int64, targets string) *spillway {
	r.t.Helper()
	s := r.start("run", r.configFile(`
poll_interval: 1s
state: {url: "file:state.json"}
sources: {jobs: {kind: sidekiq, url: "${REDIS_URL}"}}
targets:`+targets))
	r.awaitWorkers(workers)
	return s
}

// startDyno runs a worker under the name of the stand-in's first dyno.
func (r *rig) startDyno(threads int) {
	r.t.Helper()
	argv, env := testenv.Sidekiq{URL: r.redis.URL}.Worker(r.t, threads)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = append(append(os.Environ(), env...), "DYNO=worker.1")
	testenv.Start(r.t, cmd)
	r.awaitWorkers(1)
}

func (r *rig) awaitWorkers(n int64) {
	r.t.Helper()
	r.await(fmt.Sprint(n, " live workers"), func() bool { return r.redis.Client.SCard(r.t.Context(), "processes").Val() >= n })
}

// onlyWorker returns the process of the one worker that has sent a heartbeat.
func (r *rig) onlyWorker() *os.Process {
	r.t.Helper()
	names := r.redis.Client.SMembers(r.t.Context(), "processes").Val()
	if len(names) != 1 {
		r.t.Fatalf("the workers are %q, want one", names)
	}
	var info struct{ Pid int }
	if err := json.Unmarshal([]byte(r.redis.Client.HGet(r.t.Context(), names[0], "info").Val()), &info); err != nil || info.Pid <= 1 {
		r.t.Fatalf("the heartbeat names the process %d: %v", info.Pid, err)
	}
	process, err := os.FindProcess(info.Pid)
	if err != nil {
		r.t.Fatal(err)
	}
	return process
}

// push enqueues n jobs of one second, as Sidekiq's client would have at that time.
func (r *rig) push(queue string, n int, at time.Time) {
	r.t.Helper()
	if err := r.tryPush(queue, n, at); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) tryPush(queue string, n int, at time.Time) error {
	ctx, tx := r.t.Context(), r.redis.Client.TxPipeline()
	tx.SAdd(ctx, "queues", queue)
	for range n {
		tx.LPush(ctx, "queue:"+queue, fmt.Sprintf(`{"class":"SleepJob","queue":%q,"jid":"%024x","args":[1,%.3f],"enqueued_at":%.3[3]f}`,
			queue, rand.Uint64(), float64(at.UnixMilli())/1000))
	}
	_, err := tx.Exec(ctx)
	return err
}

// feed pushes that many jobs a second, until stop is called or the test ends.
func (r *rig) feed(queue string, perSecond int) (stop func()) {
	var feeding sync.WaitGroup
	done := make(chan struct{})
	feeding.Go(func() {
		for tick := time.Tick(time.Second / time.Duration(perSecond)); ; {
			select {
			case <-done:
				return
			case <-tick:
				if err := r.tryPush(queue, 1, time.Now()); err != nil && r.t.Context().Err() == nil {
					r.t.Error(err)
					return
				}
			}
		}
	})
	stop = sync.OnceFunc(func() {
		close(done)
		feeding.Wait()
	})
	r.t.Cleanup(stop)
	return stop
}

// awaitJobs waits until the workers have reported n more finished jobs.
func (r *rig) awaitJobs(n int) {
	r.t.Helper()
	finished := func() int {
		count, _ := r.redis.Client.Get(r.t.Context(), "stat:processed").Int() // It is unset at first.
		return count
	}
	want := finished() + n
	r.await(fmt.Sprint(n, " jobs to finish"), func() bool { return finished() >= want })
}

func (r *rig) awaitEmpty(queue string) {
	r.t.Helper()
	r.await("the queue "+queue+" to be empty", func() bool {
		jobs, err := r.redis.Client.LLen(r.t.Context(), "queue:"+queue).Result()
		return err == nil && jobs == 0
	})
}

// await is for what takes up to a minute or so on a quiet machine.
func (r *rig) await(what string, ok func() bool) {
	r.t.Helper()
	testenv.Eventually(r.t, 2*patience, what, func() bool {
		time.Sleep(250 * time.Millisecond)
		return ok()
	})
}
