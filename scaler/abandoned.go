package scaler

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"sync"
)

// logPool is the Pool of a target that has no provider, and so no real workers.
const logPool = "log"

// abandoned follows the records of targets that are no longer configured.
type abandoned struct {
	mu      sync.Mutex
	records map[string]leftover
}

type leftover struct {
	raw   []byte
	state state
	name  string
	// extra counts the workers above the baseline that nothing will remove.
	extra int
}

func (a *abandoned) sync(records map[string][]byte, targets map[string]*target, logger *slog.Logger) {
	a.mu.Lock()
	defer a.mu.Unlock()
	before := a.records
	a.records = map[string]leftover{}
	for key, raw := range records {
		name, pool, isTarget := strings.Cut(key, keySeparator)
		if t := targets[name]; !isTarget || t != nil && t.keyIn(records) == key {
			continue
		}
		if known := before[key]; bytes.Equal(known.raw, raw) {
			a.records[key] = known
			continue
		}
		left := leftover{raw: raw, name: name}
		if st, err := decodeState(raw); err == nil && !st.Forgotten && pool != logPool {
			left.state, left.extra = st, st.Workers-st.Baseline
			if st.Intent != nil {
				left.extra = max(left.extra, st.Intent.Workers-st.Baseline)
			}
		}
		if left.extra > 0 {
			logger.Warn("A target was removed in mid-event, and nothing will scale it down",
				"target", name, "pool", pool, "workers", left.state.Workers, "baseline", left.state.Baseline)
		}
		a.records[key] = left
	}
}

// Abandoned returns, by name, how many workers above its baseline each target
// had when it was removed from the configuration.
func (s *Scaler) Abandoned() map[string]int {
	s.abandoned.mu.Lock()
	defer s.abandoned.mu.Unlock()
	extra := map[string]int{}
	for _, left := range s.abandoned.records {
		if left.extra > 0 {
			extra[left.name] += left.extra
		}
	}
	return extra
}

// Forget stops the reports of an abandoned target. Its baseline is kept, since
// another installation that shares the store may own it.
func (s *Scaler) Forget(ctx context.Context, name string) error {
	s.abandoned.mu.Lock()
	records := s.abandoned.records // sync replaces the map, and never changes it.
	s.abandoned.mu.Unlock()
	result := fmt.Errorf("%w: %s is not abandoned", ErrUnknownTarget, quote(name))
	for key, left := range records {
		if left.name != name || left.extra <= 0 {
			continue
		}
		st := left.state
		st.Forgotten = true
		st.Serial++
		raw, err := json.Marshal(st)
		if err != nil {
			return err
		}
		if swapped, err := s.opts.Store.Swap(ctx, key, left.raw, raw); err != nil {
			return err
		} else if !swapped {
			return errConflict
		}
		result = nil
	}
	return result
}
