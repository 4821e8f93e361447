package world

import (
	"cmp"
	"container/heap"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/spillway/spillway/internal/command/sim/load"
)

// QueueName is the name of the one queue of a load that names none.
const QueueName = "default"

// A Queue is one that a pool serves.
type Queue struct {
	// Name is what the job system calls it, and InLoad what the load does.
	Name, InLoad string
	// Late is the longest wait that counts as on time. If pools differ, the shortest counts.
	Late time.Duration
	// Estimated says that the load's number of jobs is an estimate.
	Estimated bool
}

type queue struct {
	Queue
	// index is its place in the world.
	index int
	pools []*Pool
	rng   *rand.Rand // for job times only, so that all policies meet the same jobs

	// It holds the returned jobs, then those from head up to tail. So a backlog takes no memory.
	head, tail *load.Arrivals
	waiting    int64
	returned   []job

	tally tally
}

type job struct {
	queue                    *queue
	enqueued, started, takes time.Duration
}

func newQueue(l load.Load, q Queue, cfg Config, index int) *queue {
	l = l.Only(q.InLoad)
	return &queue{
		Queue: q, index: index, head: l.Arrivals(cfg.Seed), tail: l.Arrivals(cfg.Seed),
		rng:   rand.New(rand.NewPCG(cfg.Seed, 1+uint64(crc32.ChecksumIEEE([]byte(q.InLoad))))),
		tally: newTally(l.Length(), q.Late, cfg.WarmUp),
	}
}

func (q *queue) jobs() int64 { return q.waiting + int64(len(q.returned)) }

// latency returns the age of the job that is next in line.
func (q *queue) latency(now time.Duration) time.Duration {
	switch {
	case len(q.returned) > 0:
		return now - q.returned[len(q.returned)-1].enqueued
	case q.waiting > 0:
		return now - q.head.At
	}
	return 0
}

// dispatch hands waiting jobs to the threads that have been idle longest, as Redis does.
func (q *queue) dispatch() {
	for q.jobs() > 0 {
		var first *Pool
		for _, p := range q.pools {
			if len(p.idle) > 0 && (first == nil || p.idle[0].since < first.idle[0].since) {
				first = p
			}
		}
		if first == nil {
			return
		}
		first.start(q)
	}
}

func (q *queue) fetch(p *Pool) job {
	if last := len(q.returned) - 1; last >= 0 {
		j := q.returned[last]
		q.returned = q.returned[:last]
		return j
	}
	j := job{queue: q, enqueued: q.head.At, takes: p.cfg.timeOf(q.head.Job, q.rng, p.running)}
	q.tally.wait(j.enqueued, p.now)
	q.waiting--
	q.head.Next()
	return j
}

// giveBack puts a job that was cut off at the front, with its first stamp.
func (q *queue) giveBack(j job, now time.Duration) {
	i, _ := slices.BinarySearchFunc(q.returned, j, func(a, b job) int { return cmp.Compare(b.enqueued, a.enqueued) })
	q.returned = slices.Insert(q.returned, i, j)
	q.tally.interrupt(now)
}

func (q *queue) finish(now time.Duration) *Outcome {
	for ; q.waiting > 0; q.waiting-- {
		q.tally.wait(q.head.At, now)
		q.head.Next()
	}
	o := q.tally.outcome(q.InLoad, now, 0)
	o.Threshold = q.tally.limit
	return o
}

// arriving is a heap of queues, by the time of their next job. It never grows or shrinks.
type arriving []*queue

func newArriving(queues []*queue) arriving {
	a := arriving(slices.Clone(queues))
	heap.Init(&a)
	return a
}

func (a *arriving) Len() int           { return len(*a) }
func (a *arriving) Less(i, j int) bool { return (*a)[i].tail.At < (*a)[j].tail.At }
func (a *arriving) Swap(i, j int)      { (*a)[i], (*a)[j] = (*a)[j], (*a)[i] }
func (a *arriving) Push(any)           {}
func (a *arriving) Pop() any           { return nil }

func (a *arriving) next() (*queue, time.Duration) {
	if len(*a) == 0 {
		return nil, load.Never
	}
	return (*a)[0], (*a)[0].tail.At
}

// arrive puts the next job in its queue.
func (a *arriving) arrive() {
	q, at := a.next()
	q.tally.arrive(at)
	q.waiting++
	q.tail.Next()
	heap.Fix(a, 0)
}
