// Package journal keeps 30 days of each target's history, and reports on it. It also
// keeps some days of each source's load, for a replay.
//
// Every replica observes, and holds its latest observations in memory. One of them
// adds its own to the store every few seconds. A report is made from the store and
// from the observations that are newer than it, so any replica can make one.
//
// The journal is apart from the scaler's state. Nothing that scales waits for it.
package journal

import (
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"sync"
	"time"
)

// Retention is how far back the journal goes.
const Retention = 30 * 24 * time.Hour

// A Store holds named pages for each target.
type Store interface {
	// Load returns pages in the order of their names, with nil for one that is not there.
	Load(ctx context.Context, target string, names ...string) ([][]byte, error)
	// Commit makes a change, unless the page named Head no longer equals its OldHead.
	Commit(ctx context.Context, target string, change Change) (committed bool, err error)
	// Sweep deletes the targets that have had no commit within the Retention.
	Sweep(ctx context.Context) error
}

// Head is the name of the page that lists a target's other pages.
const Head = "head"

// A Change is one write to a target's pages. A store that cannot make it all at once
// writes Pages, then NewHead, and deletes last.
type Change struct {
	// OldHead is nil if there must be none.
	OldHead, NewHead []byte
	Pages            map[string][]byte
	// Keep, unless it is empty, names the only pages that stay. It includes Head.
	Keep []string
}

// Options are what a Journal keeps for its whole life.
type Options struct {
	Store Store
	// ReadOnly is for a replica that leaves the writing to others.
	ReadOnly bool
	Logger   *slog.Logger
	Now      func() time.Time
}

// A Journal is safe for concurrent use, but calls of Flush and Close must not overlap.
type Journal struct {
	opts Options
	// id tells this process from other replicas.
	id      string
	codec   codec
	sweptAt time.Time

	mu      sync.Mutex
	buffers map[string]*buffer
	// meters is by sourceKey.
	meters map[string]*meter
	err    error
}

// New returns a Journal. It does not touch the store yet.
func New(opts Options) *Journal {
	return &Journal{opts: opts, id: rand.Text(), meters: map[string]*meter{}}
}

// Record takes an observation of every target, and only holds them in memory. Call it
// every few seconds: a longer time between two calls counts as unobserved.
func (j *Journal) Record(at time.Time, observations []Observation) {
	j.mu.Lock()
	defer j.mu.Unlock()
	buffers := make(map[string]*buffer, len(observations))
	for _, o := range observations {
		b := j.buffers[o.Target]
		if b == nil {
			b = &buffer{}
		}
		b.add(at.UnixMilli(), o)
		buffers[o.Target] = b
	}
	j.buffers = buffers
}

// buffered returns a copy of what is in memory of a target.
func (j *Journal) buffered(target string) []span {
	j.mu.Lock()
	defer j.mu.Unlock()
	if b := j.buffers[target]; b != nil {
		return slices.Clone(b.spans)
	}
	return nil
}

// Err returns why the last Flush failed, or nil.
func (j *Journal) Err() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.err
}
