package store

import (
	"bytes"
	"context"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/spillway/spillway/internal/service/journal"
)

// A Journal is a journal.Store with connections to close.
type Journal interface {
	journal.Store
	io.Closer
}

// OpenJournal returns the journal's store, beside the state at cfg.URL. It has
// connections of its own, so that the scaler never waits for one.
func OpenJournal(cfg Config) (Journal, error) {
	s, err := open(cfg)
	if err != nil {
		return nil, err
	}
	return s.asJournal(), nil
}

// MemoryJournal lasts as long as the process. Its zero value is ready.
type MemoryJournal struct {
	mu      sync.Mutex
	targets map[string]map[string][]byte
}

// Load implements journal.Store.
func (m *MemoryJournal) Load(_ context.Context, target string, names ...string) ([][]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	pages := make([][]byte, len(names))
	for i, name := range names {
		pages[i] = m.targets[target][name]
	}
	return pages, nil
}

// Commit implements journal.Store.
func (m *MemoryJournal) Commit(_ context.Context, target string, c journal.Change) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !bytes.Equal(m.targets[target][journal.Head], c.OldHead) {
		return false, nil
	}
	if m.targets == nil {
		m.targets = map[string]map[string][]byte{}
	}
	if m.targets[target] == nil {
		m.targets[target] = map[string][]byte{}
	}
	pages := m.targets[target]
	maps.Copy(pages, c.Pages)
	pages[journal.Head] = c.NewHead
	maps.DeleteFunc(pages, func(name string, _ []byte) bool { return len(c.Keep) > 0 && !slices.Contains(c.Keep, name) })
	return true, nil
}

// Sweep implements journal.Store. A removed target stays until the process ends.
func (m *MemoryJournal) Sweep(context.Context) error { return nil }

// Close implements io.Closer.
func (m *MemoryJournal) Close() error { return nil }
