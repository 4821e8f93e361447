package world

import (
	"container/heap"
	"time"

	"github.com/spillway/spillway/internal/command/sim/load"
)

type eventKind uint8

const (
	booted eventKind = iota
	heartbeat
	jobDone
	timedOut
)

type event struct {
	at     time.Duration
	worker *worker
	thread int
	kind   eventKind
}

// events is a heap, soonest first. There is an event for each job, so add and
// take keep them out of the interface values of heap.Push and heap.Pop.
type events []event

func (e *events) Len() int           { return len(*e) }
func (e *events) Less(i, j int) bool { return (*e)[i].at < (*e)[j].at }
func (e *events) Swap(i, j int)      { (*e)[i], (*e)[j] = (*e)[j], (*e)[i] }
func (e *events) Push(any)           { *e = append(*e, event{at: load.Never}) }
func (e *events) Pop() any           { *e = (*e)[:len(*e)-1]; return nil }

func (e *events) add(ev event) {
	heap.Push(e, nil)
	last := len(*e) - 1
	(*e)[last] = ev
	heap.Fix(e, last)
}

func (e *events) take() event {
	ev := (*e)[0]
	heap.Pop(e)
	return ev
}
