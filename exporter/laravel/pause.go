package laravel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/glob"
)

// A driver reads the queues.
type driver interface {
	exporter.Source
	ReadWatched(context.Context, *glob.Selector) (exporter.Snapshot, error)
	io.Closer
}

// A pausable marks the queues that queue:pause has paused, which only the application's cache shows.
// Nothing about that cache is guessed, as the pause of another application would remove workers.
type pausable struct {
	driver
	cache              cache
	prefix, connection string
}

var plainPrefix = regexp.MustCompile(`^[\w.:{}-]*$`)

// withPauses closes the driver if it fails.
func withPauses(d driver, cfg Config, defaultConnection string) (_ exporter.Source, err error) {
	p := pausable{driver: d, connection: cmp.Or(cfg.Connection, defaultConnection)}
	switch {
	case cfg.CacheURL == "" && cfg.CachePrefix == nil && cfg.Connection == "":
		return d, nil
	case cfg.CacheURL == "" || cfg.CachePrefix == nil:
		err = errors.New("to see paused queues, set both cache_url and cache_prefix")
	case !plainPrefix.MatchString(*cfg.CachePrefix):
		err = fmt.Errorf("cache_prefix is %q: want letters, digits and any of _-.:{}", *cfg.CachePrefix)
	default:
		p.prefix = *cfg.CachePrefix
		if p.cache, err = openCache(usualURL(cfg.CacheURL), cfg); err == nil {
			return p, nil
		}
		err = fmt.Errorf("cache_url: %w", err)
	}
	return nil, errors.Join(err, d.Close())
}

func (p pausable) Close() error { return errors.Join(p.driver.Close(), p.cache.Close()) }

// BusyIsApportioned is as for Redis. A database lists no workers.
func (pausable) BusyIsApportioned() {}

func (p pausable) Read(ctx context.Context) (exporter.Snapshot, error) {
	return p.ReadWatched(ctx, nil)
}

func (p pausable) ReadWatched(ctx context.Context, watched *glob.Selector) (exporter.Snapshot, error) {
	snap, err := p.driver.ReadWatched(ctx, watched)
	if err != nil {
		return exporter.Snapshot{}, err
	}
	start := p.prefix + "illuminate:queue"
	all, own := start+"s:paused", start+":paused:"+p.connection+":"
	keys := []string{all}
	for _, q := range snap.Queues {
		keys = append(keys, own+q.Name)
	}
	set, err := p.cache.has(ctx, start, keys)
	if err != nil {
		return exporter.Snapshot{}, fmt.Errorf("look for paused queues at cache_url: %w", err)
	}
	paused := func(queue string) bool { return set[all] || set[own+queue] }
	for i, q := range snap.Queues {
		snap.Queues[i].Paused = paused(q.Name)
	}
	snap.Upcoming = slices.DeleteFunc(snap.Upcoming, func(u exporter.Upcoming) bool { return paused(u.Queue) })
	return snap, nil
}
