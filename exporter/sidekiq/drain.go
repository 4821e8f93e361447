package sidekiq

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/tidwall/gjson"

	"github.com/spillway/spillway/exporter/internal/redisread"
	"github.com/spillway/spillway/internal/base/drain"
)

// The signals that a process takes from its list, one with each heartbeat.
const (
	signalQuiet = "TSTP"
	signalStop  = "TERM"
)

// A drainer signals processes as Sidekiq's Web UI does.
type drainer struct{ source *source }

// DrainSystem returns the only part of this package that writes to Redis.
func (s *source) DrainSystem() drain.System { return drainer{s} }

// Processes goes by the expiry of each hash. A process whose heartbeat is merely late
// is no capacity to a Read, but may well be running jobs.
func (d drainer) Processes(ctx context.Context) ([]drain.Process, error) {
	s := d.source
	var (
		identities *redis.StringSliceCmd
		canShorten func() bool
	)
	now, err := s.FirstTrip(ctx, func(p redis.Pipeliner) {
		identities = p.SMembers(ctx, s.prefix+"processes")
		canShorten = s.shorten.Load(ctx, p)
	})
	if err != nil {
		return nil, err
	} else if identities.Err() != nil {
		return nil, errors.New("the key processes is not Sidekiq's set of processes")
	}
	var fetch payloads
	if canShorten() {
		fetch.script = s.shorten
	}

	hashes := make([]process, len(identities.Val()))
	work := newRunning(*s.reports.Load())
	err = s.Trips(ctx, func(p redis.Pipeliner) {
		for i, identity := range identities.Val() {
			hashes[i] = askProcess(ctx, p, s.prefix+identity)
		}
	}, func(p redis.Pipeliner) {
		for _, proc := range hashes {
			if worker, _ := proc.worker(); s.readRunning && worker.Busy > 0 {
				work.ask(ctx, p, fetch, proc.heartbeat())
			}
		}
	})
	if err != nil {
		return nil, err
	}

	var processes []drain.Process
	jobs := work.collect()
	for i, proc := range hashes {
		if proc.field(fieldInfo) != "" || proc.field(fieldBusy) != "" {
			processes = append(processes, proc.forDrain(identities.Val()[i], jobs[proc.heartbeat()], now))
		}
	}
	return processes, nil
}

func (proc process) forDrain(identity string, jobs []runningJob, now time.Time) drain.Process {
	w, complete := proc.worker()
	p := drain.Process{ID: identity, Host: w.Name, PID: w.PID, Queues: w.Queues, Jobs: w.Busy, Quiet: w.Quiet}
	if !complete && proc.field(fieldBusy) != "0" {
		p.Jobs = max(p.Jobs, 1) // Unknown is not idle.
	}
	if gjson.Get(proc.field(fieldInfo), "embedded").Bool() {
		p.ID = "" // Inside another program, Sidekiq ignores its signals.
	}
	p.ReportAge, _ = redisread.Age(now, proc.lastBeat())
	for _, job := range jobs {
		age, _ := redisread.Age(now, job.started)
		p.Oldest = max(p.Oldest, age)
	}
	return p
}

func (d drainer) Quiet(ctx context.Context, ids []string) error {
	return d.signal(ctx, ids, signalQuiet)
}

func (d drainer) Stop(ctx context.Context, ids []string) error {
	return d.signal(ctx, ids, signalStop)
}

func (d drainer) Resume(ctx context.Context, ids []string) error {
	return d.source.Write(ctx, func(p redis.Pipeliner) {
		for _, id := range ids {
			p.LRem(ctx, d.signalsKey(id), 0, signalQuiet)
		}
	})
}

func (d drainer) signal(ctx context.Context, ids []string, signal string) error {
	return d.source.Write(ctx, func(p redis.Pipeliner) {
		for _, id := range ids {
			key := d.signalsKey(id)
			p.LRem(ctx, key, 0, signal) // A repeat would hold up the next signal for a heartbeat.
			p.LPush(ctx, key, signal)
			p.Expire(ctx, key, drain.RequestLifetime)
		}
	})
}

func (d drainer) signalsKey(id string) string { return d.source.prefix + id + "-signals" }
