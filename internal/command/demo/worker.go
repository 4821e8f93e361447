package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

const workerSlots = 4

// A worker runs jobs, and writes to Redis what a Sidekiq server writes.
type worker struct {
	client   *redis.Client
	log      *slog.Logger
	identity string
	// running holds each slot's entry for the hash of work, or nil.
	running   [workerSlots]atomic.Pointer[string]
	processed atomic.Int64
}

// work runs jobs until ctx ends, finishes those under way, and signs off.
func work(ctx context.Context, redisURL string, log *slog.Logger) error {
	client, err := openRedis(redisURL)
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	w := &worker{client: client, log: log, identity: fmt.Sprintf("%s:%d:%08x", host, os.Getpid(), rand.Uint32())}
	info := fmt.Sprintf(`{"hostname":%q,"pid":%d,"identity":%q,"started_at":%f,"concurrency":%d,"queues":[%q,%q]}`,
		host, os.Getpid(), w.identity, epoch(time.Now()), workerSlots, defaultQueue, mailQueue)

	var slots sync.WaitGroup
	for slot := range workerSlots {
		slots.Go(func() { w.fetch(ctx, slot) })
	}
	lasting := context.WithoutCancel(ctx)
	for live := true; live; live = sleep(ctx, time.Second) {
		w.beat(lasting, info, false)
	}
	w.beat(lasting, info, true)
	slots.Wait()

	_, err = client.TxPipelined(lasting, func(p redis.Pipeliner) error {
		p.IncrBy(lasting, "stat:processed", w.processed.Swap(0))
		p.SRem(lasting, "processes", w.identity)
		p.Del(lasting, w.identity, w.identity+":work")
		return nil
	})
	return err
}

// fetch is the loop of one slot.
func (w *worker) fetch(ctx context.Context, slot int) {
	for ctx.Err() == nil {
		// Sidekiq's weights: the queue with twice the jobs is first twice as often.
		keys := []string{"queue:" + defaultQueue, "queue:" + mailQueue}
		if rand.N(3) == 0 {
			keys[0], keys[1] = keys[1], keys[0]
		}
		// To cancel the wait could lose a job that is already on its way.
		popped, err := w.client.BRPop(context.WithoutCancel(ctx), time.Second, keys...).Result()
		if errors.Is(err, redis.Nil) {
			continue
		}
		var j job
		if err == nil {
			err = json.Unmarshal([]byte(popped[1]), &j)
		}
		if err != nil {
			w.log.Warn("Could not fetch a job", "err", err)
			sleep(ctx, time.Second)
			continue
		}
		w.running[slot].Store(new(fmt.Sprintf(`{"queue":%q,"payload":%s,"run_at":%d}`, j.Queue, popped[1], time.Now().Unix())))
		time.Sleep(time.Duration(j.Args[0]) * time.Millisecond)
		w.running[slot].Store(nil)
		w.processed.Add(1)
	}
}

func (w *worker) beat(ctx context.Context, info string, quiet bool) {
	_, err := w.client.TxPipelined(ctx, func(p redis.Pipeliner) error {
		work, busy := w.identity+":work", 0
		p.Del(ctx, work)
		for slot := range w.running {
			if entry := w.running[slot].Load(); entry != nil {
				p.HSet(ctx, work, slot, *entry)
				busy++
			}
		}
		p.IncrBy(ctx, "stat:processed", w.processed.Swap(0))
		p.SAdd(ctx, "processes", w.identity)
		p.HSet(ctx, w.identity, "info", info, "busy", busy, "beat", epoch(time.Now()), "quiet", strconv.FormatBool(quiet))
		p.Expire(ctx, w.identity, time.Minute)
		p.Expire(ctx, work, time.Minute)
		return nil
	})
	if err != nil {
		w.log.Warn("Could not send a heartbeat", "err", err)
	}
}
