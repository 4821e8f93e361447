//go:build calibrate

// Package calibrate checks the simulator's model against real Sidekiq workers.
// It takes six minutes:
//
//	go test -tags calibrate -v ./test/calibrate
//
// With -replay FILE it replays that file instead, in real time.
package calibrate

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/sidekiq"
	"github.com/spillway/spillway/internal/command/sim"
	"github.com/spillway/spillway/internal/command/sim/load"
	"github.com/spillway/spillway/internal/command/sim/world"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/process"
)

// A light load, a burst, and a batch.
const trace = `time,jobs
0,280
70,3000
170,360
260,600
262,392
360,0
`

// It cannot be called -trace: "go test" has a flag of that name, and would overwrite the file.
var traceFile = flag.String("replay", "", "a trace that needs at most 10 workers, in place of the built-in one")

func TestSimulatorAgreesWithSidekiq(t *testing.T) {
	text := trace
	if *traceFile != "" {
		contents, err := os.ReadFile(*traceFile)
		must(t, err)
		text = string(contents)
	}
	l, err := load.ReadTrace("trace", strings.NewReader(text))
	must(t, err)
	o := sim.DefaultOptions()
	o.MaxWorkers, o.Heartbeat = 10, 5*time.Second // Debian's Sidekiq is 6.

	actual := runSidekiq(t, l, o)
	t.Logf("Sidekiq:   %.1f%% late, %.0f worker-seconds, changes %v, boot %s", 100*actual.late, actual.workerSeconds, actual.actions, actual.boot)

	// The boot time is the one thing that the simulator is told of that run.
	o.Boot = actual.boot
	result, err := sim.Run(t.Context(), sim.Rate, []load.Load{l}, o, func(float64) {})
	must(t, err)
	late, workerSeconds := result.Total.LateRatio(), result.Total.WorkerHours*3600
	t.Logf("Simulator: %.1f%% late, %.0f worker-seconds, changes %v", 100*late, workerSeconds, result.Total.Actions)

	if math.Abs(late-actual.late) > 0.05 || math.Abs(workerSeconds/actual.workerSeconds-1) > 0.15 {
		t.Error("the two are more than 5 points of late jobs, or 15% of worker-time, apart")
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type measured struct {
	late, workerSeconds float64
	boot                time.Duration
	actions             []world.Action
}

func runSidekiq(t *testing.T, l load.Load, o sim.Options) measured {
	t.Helper()
	app := testenv.Sidekiq{URL: testenv.StartRedis(t).URL, WaitLog: t.TempDir() + "/waits"}
	source, err := sidekiq.New(sidekiq.Config{URL: app.URL})
	must(t, err)
	provider := startPool(t, app, o.Concurrency)
	testenv.Eventually(t, 2*time.Minute, "the first worker", func() bool {
		s, err := source.Read(t.Context())
		return err == nil && len(s.Workers) == 1
	})
	policy := scaler.DefaultPolicy(sim.Rate)
	policy.MaxWorkers = o.MaxWorkers
	loop, err := sim.NewSpillway(sim.Setup{Source: source, Provider: provider, Policy: policy, Now: time.Now, Every: o.Tick})
	must(t, err)

	var m measured
	start := time.Now()
	g, ctx := errgroup.WithContext(t.Context())
	g.Go(func() error { return enqueue(ctx, app.URL, l, o, start) })
	g.Go(func() error { return m.watch(ctx, source, provider, start, l.Length()) })
	g.Go(func() error {
		for at := time.Duration(0); at < l.Length(); at += o.Tick {
			time.Sleep(time.Until(start.Add(at)))
			if _, err := loop.Tick(ctx); err != nil {
				return err
			}
		}
		return nil
	})
	must(t, g.Wait())

	waits := app.Waits(t)
	if left := l.Jobs() - int64(len(waits)); left > l.Jobs()/100 {
		t.Fatalf("%d jobs never started", left)
	}
	for _, wait := range waits {
		if wait > o.LatencyThreshold {
			m.late += 1 / float64(l.Jobs())
		}
	}
	return m
}

// startPool runs workers that take a while to boot, as an application does.
func startPool(t *testing.T, app testenv.Sidekiq, concurrency int) scaler.Provider {
	t.Helper()
	argv, pairs := app.Worker(t, concurrency)
	env := map[string]string{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	command := append([]string{"sh", "-c", `sleep 15; exec "$@" >/dev/null`, "sh"}, argv...)
	provider, err := process.New(process.Config{Command: command, Env: env}, slog.New(slog.DiscardHandler))
	must(t, err)
	pool, ok := provider.(interface {
		Start() error
		io.Closer
	})
	if !ok {
		t.Fatal("the process provider cannot be started")
	}
	must(t, pool.Start())
	t.Cleanup(func() { must(t, pool.Close()) })
	return provider
}

// enqueue pushes the load's jobs as Sidekiq's client does. They arrive when the
// simulator's do, and their durations are drawn separately.
func enqueue(ctx context.Context, url string, l load.Load, o sim.Options, start time.Time) error {
	options, err := redis.ParseURL(url)
	if err != nil {
		return err
	}
	client := redis.NewClient(options)
	defer func() { _ = client.Close() }()
	if err := client.SAdd(ctx, "queues", "default").Err(); err != nil {
		return err
	}
	jobTime, rng := world.LogNormal(o.JobDuration, o.JobSpread), rand.New(rand.NewPCG(o.Seed, 2))
	for a := l.Arrivals(o.Seed); a.At != load.Never; a.Next() {
		time.Sleep(time.Until(start.Add(a.At)))
		job := fmt.Sprintf(`{"class":"SleepJob","queue":"default","jid":"%024x","args":[%f,%f],"enqueued_at":%[3]f}`,
			int64(a.At), jobTime(rng, 0).Seconds(), float64(time.Now().UnixMicro())/1e6)
		if err := client.LPush(ctx, "queue:default", job).Err(); err != nil {
			return err
		}
	}
	return nil
}

// watch adds up the time of workers, be they booting, working or stopping.
func (m *measured) watch(ctx context.Context, source exporter.Source, provider scaler.Provider, start time.Time, length time.Duration) error {
	var booting time.Duration
	size, added := 1, 0
	for last := time.Duration(0); last < length; time.Sleep(100 * time.Millisecond) {
		s, err := source.Read(ctx)
		if err != nil {
			return err
		}
		wanted, err := provider.Workers(ctx)
		if err != nil {
			return err
		}
		now := time.Since(start)
		if wanted != size {
			m.actions = append(m.actions, world.Action{At: now.Round(time.Second), Workers: wanted})
			added, size = added+max(wanted-size, 0), wanted
		}
		m.workerSeconds += float64(max(wanted, len(s.Workers))) * (now - last).Seconds()
		booting += time.Duration(max(wanted-len(s.Workers), 0)) * (now - last)
		last = now
	}
	m.boot = (booting / time.Duration(max(added, 1))).Round(100 * time.Millisecond)
	return nil
}
