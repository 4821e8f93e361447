package store

import (
	"bytes"
	"context"
	"maps"
	"sync"
)

// Memory is a store that lasts as long as the process. Its zero value is ready.
type Memory struct {
	mu      sync.Mutex
	records map[string][]byte
}

// Load implements scaler.Store.
func (m *Memory) Load(_ context.Context, key string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.records[key], nil
}

// LoadAll implements scaler.Store.
func (m *Memory) LoadAll(context.Context) (map[string][]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.records), nil
}

// Swap implements scaler.Store.
func (m *Memory) Swap(_ context.Context, key string, old, next []byte) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !bytes.Equal(m.records[key], old) {
		return false, nil
	}
	if m.records == nil {
		m.records = map[string][]byte{}
	}
	m.records[key] = next
	return true, nil
}
