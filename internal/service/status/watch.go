package status

import (
	"sync"

	"github.com/spillway/spillway/internal/base/glob"
	"github.com/spillway/spillway/internal/service/config"
)

// Watchers tells which targets watch a queue. It matches each queue only once, so
// make a new one for each configuration.
type Watchers struct {
	sources map[string]*sourceTargets

	mu    sync.Mutex
	known map[queueID][]string
}

type sourceTargets struct {
	selector glob.Selector
	names    []string
}

type queueID struct{ source, name string }

// maxKnownQueues bounds the memory of a process whose queues come and go.
const maxKnownQueues = 50_000

// NewWatchers returns the Watchers of the targets.
func NewWatchers(targets []config.Target) *Watchers {
	w := &Watchers{sources: map[string]*sourceTargets{}, known: map[queueID][]string{}}
	for _, t := range targets {
		if w.sources[t.Source] == nil {
			w.sources[t.Source] = &sourceTargets{}
		}
		s := w.sources[t.Source]
		s.selector.Add(t.Queues, t.ExcludeQueues)
		s.names = append(s.names, t.Name)
	}
	return w
}

// Of returns the names of the targets that watch a queue.
func (w *Watchers) Of(source, queue string) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	id := queueID{source, queue}
	names, known := w.known[id]
	if known || w.sources[source] == nil {
		return names
	}
	for _, i := range w.sources[source].selector.Watchers(queue) {
		names = append(names, w.sources[source].names[i])
	}
	if len(w.known) >= maxKnownQueues {
		clear(w.known)
	}
	w.known[id] = names
	return names
}
