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

// abandoned tracks the records of targets that are no longer configured.
type abandoned struct {
	mu      sync.Mutex
	records map[string]abandonedRecord
}

type abandonedRecord struct {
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
	a.records = map[string]abandonedRecord{}
	for key, raw := range records {
		name, pool, isTarget := strings.Cut(key, keySeparator)
		if t := targets[name]; !isTarget || t != nil && t.keyIn(records) == key {
			continue
		}
		if known := before[key]; bytes.Equal(known.raw, raw) {
			a.records[key] = known
			continue
		}
		record := abandonedRecord{raw: raw, name: name}
		if st, err := decodeState(raw); err == nil && !st.Forgotten && pool != logPool {
			record.state, record.extra = st, st.Workers-st.Baseline
			if st.Intent != nil {
				record.extra = max(record.extra, st.Intent.Workers-st.Baseline)
			}
		}
		if quiet := record.state.mayBeQuiet(); len(quiet) > 0 {
			record.extra = max(record.extra, len(quiet))
			logger.Warn("A target was removed in mid-drain: restart its quiet workers by hand", "target", name, "workers", quiet)
		} else if record.extra > 0 {
			logger.Warn("A target was removed in mid-event, and nothing will scale it down",
				"target", name, "pool", pool, "workers", record.state.Workers, "baseline", record.state.Baseline)
		}
		a.records[key] = record
	}
}

// Abandoned returns, by name, how many workers above its baseline each target
// had when it was removed from the configuration.
func (s *Scaler) Abandoned() map[string]int {
	s.abandoned.mu.Lock()
	defer s.abandoned.mu.Unlock()
	extra := map[string]int{}
	for _, record := range s.abandoned.records {
		if record.extra > 0 {
			extra[record.name] += record.extra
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
	for key, record := range records {
		if record.name != name || record.extra <= 0 {
			continue
		}
		st := record.state
		st.Forgotten = true
		st.Serial++
		raw, err := json.Marshal(st)
		if err != nil {
			return err
		}
		if swapped, err := s.opts.Store.Swap(ctx, key, record.raw, raw); err != nil {
			return err
		} else if !swapped {
			return errConflict
		}
		result = nil
	}
	return result
}
