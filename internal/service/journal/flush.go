package journal

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// A Flush is due every flushInterval, or flushIntervalPerTarget if that comes to more.
	flushInterval          = 15 * time.Second
	flushIntervalPerTarget = 100 * time.Millisecond
	// missedFlushes is how many the writer may miss before another replica takes over.
	missedFlushes = 3
	// closeTimeout is how long the last flush may delay the end of the process.
	closeTimeout = 3 * time.Second
	// parallelism is how many targets are read or written at once.
	parallelism = 4
	// maxClockSkew is how far another replica's clock may be ahead without a warning.
	maxClockSkew = 5 * minute
)

// Interval returns how long to wait between two calls of Flush.
func (j *Journal) Interval() time.Duration {
	j.mu.Lock()
	defer j.mu.Unlock()
	return max(flushInterval, time.Duration(len(j.buffers))*flushIntervalPerTarget)
}

// Flush stores what has been recorded, unless another replica is storing the same.
// What cannot be stored stays in memory for the next call, as far as there is room.
func (j *Journal) Flush(ctx context.Context) {
	limited, cancel := context.WithTimeout(ctx, j.Interval())
	defer cancel()
	err := j.flushAll(limited, false)
	if now := j.opts.Now(); err == nil && !j.opts.ReadOnly && now.Sub(j.sweptAt) >= 24*time.Hour {
		j.sweptAt = now
		err = j.opts.Store.Sweep(limited)
	}
	if ctx.Err() == nil {
		j.setErr(err)
	}
}

// Close stores the rest, and lets another replica take over at once.
func (j *Journal) Close() {
	if j.opts.ReadOnly {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	j.setErr(j.flushAll(ctx, true))
}

func (j *Journal) setErr(err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err != nil && j.err == nil {
		j.opts.Logger.Warn("Cannot write the journal; history may be lost, and scaling goes on", "err", err)
	} else if err == nil && j.err != nil {
		j.opts.Logger.Info("The journal is back")
	}
	j.err = err
}

// flushAll goes through the targets in random order, so that a slow store starves none.
func (j *Journal) flushAll(ctx context.Context, closing bool) error {
	j.mu.Lock()
	targets := slices.Collect(maps.Keys(j.buffers))
	for key, m := range j.meters {
		if len(m.steps) > 0 {
			targets = append(targets, key)
		} else if j.opts.Now().UnixMilli()-m.at > hour {
			delete(j.meters, key) // Its source has been removed, or is down.
		}
	}
	j.mu.Unlock()
	lease := missedFlushes * j.Interval().Milliseconds()

	var group errgroup.Group
	group.SetLimit(parallelism)
	for _, target := range targets {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			stored, err := j.flush(ctx, target, lease, closing)
			j.mu.Lock()
			defer j.mu.Unlock()
			if b := j.buffers[target]; b != nil && err == nil {
				b.trim(stored)
			}
			if m := j.meters[target]; m != nil && err == nil {
				m.trim(stored)
			}
			return err
		})
	}
	return group.Wait()
}

// flush returns the time up to which the store now accounts for the target.
func (j *Journal) flush(ctx context.Context, target string, lease int64, closing bool) (stored int64, err error) {
	h, old, err := j.loadHead(ctx, target)
	if err != nil {
		return 0, err
	}
	now, stored := j.opts.Now().UnixMilli(), h.Until
	if stored-now > maxClockSkew {
		return 0, fmt.Errorf("the journal of %s is %s ahead of this host's clock", target, length(stored-now))
	}
	switch otherWrites := h.Writer != "" && h.Writer != j.id && now-stored < lease; {
	case j.opts.ReadOnly, otherWrites && !closing:
		return stored, nil
	case otherWrites: // It may be gone, so what this replica knows is stored too.
	case closing:
		h.Writer = ""
	default:
		h.Writer = j.id
	}

	before := h.pageNames()
	h.add(j.buffered(target))
	h.addMetered(j.metered(target))
	p := &pages{Journal: j, target: target, head: h, added: map[string][]byte{}}
	if err := h.compact(ctx, p, now); err != nil {
		return 0, err
	}
	change := Change{OldHead: old, Pages: p.added}
	if after := h.pageNames(); stored == 0 || !slices.Equal(before, after) {
		change.Keep = after
	}
	if change.NewHead, err = j.codec.encode(h); err != nil {
		return 0, err
	}
	committed, err := j.opts.Store.Commit(ctx, target, change)
	if committed {
		stored = h.Until
	}
	return stored, err
}
