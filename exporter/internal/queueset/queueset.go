// Package queueset gathers the queues of one read, within exporter.MaxQueues.
package queueset

import (
	"maps"
	"slices"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/glob"
)

// A Set holds queues by name. It keeps all of them until they are too many, and
// from then on only those that a target watches.
type Set struct {
	watched *glob.Selector
	queues  map[string]*exporter.Queue
	partial bool
	err     error
}

// New returns an empty set. If watched is nil, every queue is wanted.
func New(watched *glob.Selector) *Set {
	return &Set{watched: watched, queues: map[string]*exporter.Queue{}}
}

// Get returns the named queue, which it adds if need be. If the set does not
// keep that queue, what is written to the result is dropped.
func (s *Set) Get(name string) *exporter.Queue {
	if q := s.queues[name]; q != nil {
		return q
	}
	if len(s.queues) == exporter.MaxQueues {
		s.KeepOnlyWatched()
	}
	q := &exporter.Queue{Name: name}
	switch {
	case s.partial && !s.watches(name):
	case len(s.queues) == exporter.MaxQueues:
		s.err = exporter.ErrTooManyQueues
	default:
		s.queues[name] = q
	}
	return q
}

// Find returns the named queue, or nil if the set does not hold it.
func (s *Set) Find(name string) *exporter.Queue { return s.queues[name] }

// AddNamed adds the queues that a target names in full.
func (s *Set) AddNamed() {
	if s.watched == nil {
		return
	}
	for name := range s.watched.Named() {
		s.Get(name)
	}
}

// KeepOnlyWatched drops the queues that no target watches, now and from now on.
func (s *Set) KeepOnlyWatched() {
	if s.watched != nil && !s.partial {
		s.partial = true
		maps.DeleteFunc(s.queues, func(name string, _ *exporter.Queue) bool { return !s.watches(name) })
	}
}

func (s *Set) watches(name string) bool { return len(s.watched.Watchers(name)) > 0 }

// Partial reports whether the set leaves out the queues that no target watches.
func (s *Set) Partial() bool { return s.partial }

// Err is exporter.ErrTooManyQueues once a wanted queue has not fitted.
func (s *Set) Err() error { return s.err }

// Names lists the names in order.
func (s *Set) Names() []string { return slices.Sorted(maps.Keys(s.queues)) }

// Sorted lists the queues in order of name.
func (s *Set) Sorted() ([]exporter.Queue, error) {
	if s.err != nil {
		return nil, s.err
	}
	list := slices.Grow([]exporter.Queue(nil), len(s.queues))
	for _, name := range s.Names() {
		list = append(list, *s.queues[name])
	}
	return list, nil
}
