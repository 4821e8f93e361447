package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	defaultQueue = "default"
	mailQueue    = "mailers"
	jobTime      = 400 * time.Millisecond
	// maxBacklog keeps Redis small when the load runs for days with no workers.
	maxBacklog = 10_000
)

// A job is a payload in Sidekiq's format. Its one argument is how many
// milliseconds it takes.
type job struct {
	Class      string   `json:"class"`
	Args       [1]int64 `json:"args"`
	Queue      string   `json:"queue"`
	Retry      bool     `json:"retry"`
	JID        string   `json:"jid"`
	CreatedAt  float64  `json:"created_at"`
	EnqueuedAt float64  `json:"enqueued_at"`
}

func epoch(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

// enqueue pushes n jobs as Sidekiq's client does.
func enqueue(ctx context.Context, client *redis.Client, n int) error {
	now := epoch(time.Now())
	_, err := client.Pipelined(ctx, func(p redis.Pipeliner) error {
		for range n {
			j := job{
				Class: "ResizeImage", Queue: defaultQueue, Args: [1]int64{about(jobTime).Milliseconds()},
				JID: fmt.Sprintf("%016x%08x", rand.Uint64(), rand.Uint32()), CreatedAt: now, EnqueuedAt: now,
			}
			if rand.N(3) == 0 {
				j.Class, j.Queue = "SendReceipt", mailQueue
			}
			payload, err := json.Marshal(j)
			if err != nil {
				return err
			}
			p.SAdd(ctx, "queues", j.Queue)
			p.LPush(ctx, "queue:"+j.Queue, payload)
			p.LTrim(ctx, "queue:"+j.Queue, 0, maxBacklog-1)
		}
		return nil
	})
	return err
}
