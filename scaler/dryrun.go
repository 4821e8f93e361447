package scaler

import (
	"bytes"
	"context"
	"maps"
	"sync"
)

// A dryRunProvider reads a real provider, and simulates the writes.
type dryRunProvider struct {
	real Provider
	*dryRunCount
}

type dryRunCount struct {
	// decided stands in for the real count for as long as that stays at actual.
	decided *int
	actual  int
}

func (p *dryRunProvider) Workers(ctx context.Context) (int, error) {
	live, err := p.real.Workers(ctx)
	if err != nil {
		return 0, err
	}
	if p.decided != nil && live == p.actual {
		return *p.decided, nil
	}
	p.decided, p.actual = nil, live
	return live, nil
}

func (p *dryRunProvider) ScaleUp(_ context.Context, c Change) error {
	p.decided = &c.Workers
	return nil
}

func (p *dryRunProvider) ScaleDown(ctx context.Context, c Change) error { return p.ScaleUp(ctx, c) }

// A dryRunStore reads a real store, and keeps its own writes in memory.
type dryRunStore struct {
	real    Store
	mu      sync.Mutex
	written map[string][]byte
}

func (s *dryRunStore) Load(ctx context.Context, key string) ([]byte, error) {
	s.mu.Lock()
	raw, ok := s.written[key]
	s.mu.Unlock()
	if ok {
		return raw, nil
	}
	return s.real.Load(ctx, key)
}

func (s *dryRunStore) LoadAll(ctx context.Context) (map[string][]byte, error) {
	stored, err := s.real.LoadAll(ctx)
	if err != nil {
		return nil, err
	}
	all := map[string][]byte{}
	maps.Copy(all, stored)
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(all, s.written)
	return all, nil
}

func (s *dryRunStore) Swap(_ context.Context, key string, old, next []byte) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if raw, ok := s.written[key]; ok && !bytes.Equal(raw, old) {
		return false, nil
	}
	s.written[key] = next
	return true, nil
}
