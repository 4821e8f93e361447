package resque

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/tidwall/gjson"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/queueset"
	"github.com/spillway/spillway/exporter/internal/redisread"
)

// A worker is the keys of one worker process, which runs one job at a time.
type worker struct {
	// id is its host, its process id and its queues, as in "web1:42:high,low".
	id, heartbeat string
	// job exists only while it runs one.
	job, started, processed *redis.StringCmd
}

func (s *source) askWorker(ctx context.Context, p redis.Pipeliner, id, heartbeat string) worker {
	key := s.key("worker:" + id)
	// The queue and the time come before the payload, which is left in Redis.
	const jobStart = 1024
	return worker{id, heartbeat, p.GetRange(ctx, key, 0, jobStart), p.Get(ctx, key+":started"), p.Get(ctx, s.key("stat:processed:"+id))}
}

// alive also says whether that is certain. A worker that is killed stays listed until
// another starts. One without heartbeats, as before Resque 1.26, may be either.
func (w worker) alive(now time.Time, pruneInterval time.Duration) (alive, certain bool) {
	beat, _ := time.Parse(time.RFC3339, w.heartbeat)
	if silence, ok := redisread.Age(now, beat); ok {
		return silence <= pruneInterval, true
	}
	started, _ := time.Parse("2006-01-02 15:04:05 -0700", strings.Replace(w.started.Val(), "UTC", "+0000", 1))
	age, ok := redisread.Age(now, started)
	return true, ok && age <= pruneInterval
}

// A member is a live worker.
type member struct {
	exporter.Worker
	// running is the queue of its job, and processed its count of those before.
	running, processed string
}

// A crew is the live workers.
type crew struct {
	members []member
	// complete says that each of them is certainly alive, and says what it serves.
	complete bool
}

// newCrew also adds the workers' jobs to the queues. That of a dead worker is lost:
// Resque moves it to the failed list, and does not run it again.
func newCrew(workers []worker, queues *queueset.Set, now time.Time, pruneInterval time.Duration) crew {
	c, names, expanded := crew{complete: true}, queues.Names(), map[string][]string{}
	slices.SortFunc(workers, func(a, b worker) int { return cmp.Compare(a.id, b.id) })
	for _, w := range workers {
		alive, certain := w.alive(now, pruneInterval)
		if !alive {
			continue
		}
		host, rest, _ := strings.Cut(w.id, ":")
		pidText, served, _ := strings.Cut(rest, ":")
		pid, _ := strconv.Atoi(pidText)
		if _, known := expanded[served]; !known {
			expanded[served] = expand(served, names)
		}
		m := member{exporter.Worker{Name: host, PID: pid, Queues: expanded[served], Slots: 1}, gjson.Get(w.job.Val(), "queue").Str, w.processed.Val()}
		if w.job.Val() != "" {
			m.Busy = 1
		}
		if m.running != "" {
			q := queues.Get(m.running)
			age, _ := redisread.Age(now, gjson.Get(w.job.Val(), "run_at").Time())
			q.RunningJobs, q.LongestRunning = q.RunningJobs+1, max(q.LongestRunning, age)
		}
		c.members, c.complete = append(c.members, m), c.complete && certain && served != "" && w.job.Err() == nil
	}
	return c
}

// expand returns the queues that a worker's list of names and patterns stands for. Nil means all.
func expand(served string, names []string) (queues []string) {
	// In Ruby's patterns a slash is like any other character, and "[!" means "none of".
	plain := strings.NewReplacer("/", "\x00")
	for pattern := range strings.SplitSeq(served, ",") {
		if pattern == "*" {
			return nil
		}
		before := len(queues)
		if strings.ContainsAny(pattern, "*?[") {
			asGo := strings.ReplaceAll(plain.Replace(pattern), "[!", "[^")
			for _, name := range names {
				if matches, _ := path.Match(asGo, plain.Replace(name)); matches {
					queues = append(queues, name)
				}
			}
		}
		if len(queues) == before { // Also a pattern that matches none, as an empty list would mean all.
			queues = append(queues, pattern)
		}
	}
	slices.Sort(queues)
	return slices.Compact(queues)
}

func (c crew) describe() (workers []exporter.Worker) {
	for _, m := range c.members {
		workers = append(workers, m.Worker)
	}
	return workers
}

// progress returns a text that changes when a worker may have taken a job from the queue.
// It leaves out the workers that are busy with another queue, since they may be starving this one.
func (c crew) progress(queue string) string {
	var text strings.Builder
	for _, m := range c.members {
		_, serves := slices.BinarySearch(m.Queues, queue)
		if m.running == queue || m.running == "" && (serves || m.Queues == nil) {
			text.WriteString(" " + m.processed + "+" + strconv.Itoa(m.Busy))
		}
	}
	return text.String()
}
