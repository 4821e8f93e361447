package loop

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"sync"
	"time"
)

// The keys of the checkpoints' store. Replicas overwrite each other's records, since
// each has learned the same.
const (
	modelKey  = "model"
	rulesKey  = "rules"
	countsKey = "counts"
)

const (
	// checkpointFormat is stored in each record. One of another format is passed over.
	checkpointFormat = 1
	storeTimeout     = 3 * time.Second
	// A checkpoint is saved every saveInterval, or saveIntervalPerTarget if that comes to more.
	saveInterval          = 5 * time.Second
	saveIntervalPerTarget = 30 * time.Millisecond
	// The rules' timers start anew after a longer time without an evaluation.
	longestDowntime = 10 * time.Minute
)

type record struct {
	Format int `json:"format"`
	// At is the time of the last tick that it knows of.
	At   time.Time       `json:"at"`
	Data json.RawMessage `json:"data"`
}

// A saver is what the loop remembers of its writes.
type saver struct {
	mu sync.Mutex
	// stored is each record as it was last seen, for compare-and-swap.
	stored map[string][]byte
	// savedTick is the tick of the last checkpoint that was begun.
	savedTick     time.Time
	savedNoTimers bool
	sharedCounts  countsRecord
	failing       bool
}

// Restore takes over what an earlier process learned. It must come before the first
// Tick. If it fails, that only costs the time to learn it again.
func (l *Loop) Restore(ctx context.Context) {
	l.withStore(ctx, func(ctx context.Context, s *stage) error {
		var errs []error
		if s.exporter != nil {
			errs = append(errs, l.load(ctx, modelKey, func(r record) error { return s.exporter.Restore(r.Data) }))
		}
		if l.opts.Evaluates {
			errs = append(errs, l.load(ctx, rulesKey, func(r record) error { return l.restoreRules(r, s.PollInterval) }))
		}
		return errors.Join(append(errs, l.loadCounts(ctx))...)
	})
}

func (l *Loop) restoreRules(r record, pollInterval time.Duration) error {
	downtime := l.opts.Now().Sub(r.At)
	switch {
	case downtime < 0 || downtime > max(longestDowntime, 2*pollInterval):
		return nil
	case downtime <= pollInterval+saveInterval:
		downtime = 0 // No more than passes between two ticks anyway.
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.evaluator.Restore(r.Data, downtime)
}

// Persist saves a checkpoint if one is due, and passes the counts from a scaler to an
// exporter that runs apart. Call it every second or two.
func (l *Loop) Persist(ctx context.Context) {
	l.withStore(ctx, func(ctx context.Context, s *stage) error {
		every := max(saveInterval, time.Duration(len(s.Targets))*saveIntervalPerTarget)
		return errors.Join(l.loadCounts(ctx), l.shareCounts(ctx, s), l.checkpoint(ctx, s, every))
	})
}

// Save saves a checkpoint now, as before the process ends. It does so even if there has
// been no tick since the last, which the shutdown may have cut short.
func (l *Loop) Save(ctx context.Context) {
	l.withStore(ctx, func(ctx context.Context, s *stage) error { return l.checkpoint(ctx, s, 0) })
}

// withStore logs the first of a run of failures.
func (l *Loop) withStore(ctx context.Context, use func(context.Context, *stage) error) {
	if l.opts.Checkpoints == nil {
		return
	}
	l.saver.mu.Lock()
	defer l.saver.mu.Unlock()
	if l.saver.stored == nil {
		l.saver.stored = map[string][]byte{}
	}
	limited, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if err := use(limited, l.stage.Load()); err != nil && ctx.Err() == nil && !l.saver.failing {
		l.saver.failing = true
		l.opts.Logger.Warn("Cannot use the checkpoints, so a restart will forget what was learned", "err", err)
	}
}

func (l *Loop) checkpoint(ctx context.Context, s *stage, every time.Duration) error {
	l.mu.Lock()
	tick := l.tickedAt
	if !l.opts.Saves || tick.IsZero() || tick.Sub(l.saver.savedTick) < every {
		l.mu.Unlock()
		return nil
	}
	l.saver.savedTick = tick
	var timers []byte
	var err error
	if l.evaluator != nil {
		timers, err = l.evaluator.Checkpoint()
	}
	l.mu.Unlock()

	// Most of the time no timer runs, and that need be saved only once.
	if none := string(timers) == "{}"; err == nil && timers != nil && (!none || !l.saver.savedNoTimers) {
		err = l.save(ctx, rulesKey, tick, timers)
		l.saver.savedNoTimers = none && err == nil
	}
	// An exporter of step targets alone learns too little to need the right to write.
	if err != nil || s.exporter == nil || l.opts.Scaler == nil && !s.usesModel() {
		return err
	}
	learned, err := s.exporter.Checkpoint()
	if err != nil {
		return err
	}
	return l.save(ctx, modelKey, tick, learned)
}

func (c Config) usesModel() bool {
	for i := range c.Targets {
		if t := &c.Targets[i]; t.SizedByModel() && t.Policy.Kind == "rate" {
			return true
		}
	}
	return false
}

func (l *Loop) shareCounts(ctx context.Context, s *stage) error {
	if l.opts.Scaler == nil || s.exporter != nil || !l.opts.Saves {
		return nil
	}
	l.counts.set(l.opts.Now(), l.opts.Scaler.Status())
	now, shared := l.counts.latest.Load(), &l.saver.sharedCounts
	if maps.Equal(now.Workers, shared.Workers) && now.At.Sub(shared.At) < countsRefresh {
		return nil
	}
	data, err := json.Marshal(now.Workers)
	if err == nil {
		err = l.save(ctx, countsKey, now.At, data)
	}
	if err == nil {
		*shared = *now
	}
	return err
}

func (l *Loop) loadCounts(ctx context.Context) error {
	if l.opts.Scaler != nil {
		return nil
	}
	return l.load(ctx, countsKey, func(r record) error {
		shared := &countsRecord{At: r.At}
		err := json.Unmarshal(r.Data, &shared.Workers)
		if err == nil {
			l.counts.latest.Store(shared)
		}
		return err
	})
}

// load calls use if there is a record of this format under the key.
func (l *Loop) load(ctx context.Context, key string, use func(record) error) error {
	raw, err := l.opts.Checkpoints.Load(ctx, key)
	if err != nil || raw == nil {
		return err
	}
	l.saver.stored[key] = raw
	var r record
	if err := json.Unmarshal(raw, &r); err != nil || r.Format != checkpointFormat {
		return err
	}
	return use(r)
}

func (l *Loop) save(ctx context.Context, key string, at time.Time, data []byte) error {
	raw, err := json.Marshal(record{checkpointFormat, at, data})
	if err != nil {
		return err
	}
	// The second try is for when another replica has written. If it does so again, its record will do.
	for range 2 {
		swapped, err := l.opts.Checkpoints.Swap(ctx, key, l.saver.stored[key], raw)
		if err != nil {
			return err
		} else if swapped {
			l.saver.stored[key], l.saver.failing = raw, false
			break
		}
		if l.saver.stored[key], err = l.opts.Checkpoints.Load(ctx, key); err != nil {
			return err
		}
	}
	return nil
}
