package laravel

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter/internal/redisread"
)

const (
	// samplesPerPrefix is how many keys of one page are opened to see whether a prefix is Laravel's.
	samplesPerPrefix = 10
	maxPrefixes      = 3
)

// An appFinder knows under which prefix the application keeps its queues.
type appFinder struct {
	conn *redisread.Conn
	cfg  Config
	// prefixes finds those that have a job of Laravel's now.
	prefixes *redisread.Scan[[]string]
	found    atomic.Pointer[app]
}

func newAppFinder(conn *redisread.Conn, cfg Config) *appFinder {
	f := &appFinder{conn: conn, cfg: cfg}
	f.prefixes = redisread.NewScan(conn, redisread.ScanOptions[[]string]{Match: "*" + queuesInfix + "*", Add: f.addPrefixes, Pages: 10, Now: time.Now})
	if cfg.Prefix != nil {
		f.found.Store(newApp(conn, *cfg.Prefix, cfg.HorizonPrefix))
	}
	return f
}

// find returns nil while no prefix is set and no job has been seen. Without the
// setting the search goes on, since a second application makes the first a guess.
func (f *appFinder) find(ctx context.Context) (*app, error) {
	if f.cfg.Prefix != nil {
		return f.found.Load(), nil
	}
	prefixes, err := f.prefixes.Result(ctx)
	if err != nil {
		return nil, err
	}
	if len(prefixes) == 1 && f.found.Load() == nil {
		f.found.CompareAndSwap(nil, newApp(f.conn, prefixes[0], f.cfg.HorizonPrefix))
	}
	known := f.found.Load()
	if known != nil && !slices.Contains(prefixes, known.prefix) {
		prefixes = append([]string{known.prefix}, prefixes...)
	}
	if len(prefixes) > 1 {
		return nil, fmt.Errorf("this Redis has Laravel's queues under the prefixes %q: set prefix to that of your application", prefixes)
	}
	return known, nil
}

// confirmEmpty is for a source that has never seen a job. It fails if this Redis has
// others, since the settings are then likely wrong and an empty snapshot would hide a backlog.
func (f *appFinder) confirmEmpty(ctx context.Context) error {
	if own := f.cfg.Prefix; own != nil {
		prefixes, err := f.prefixes.Result(ctx)
		if err != nil {
			return err
		}
		if len(prefixes) > 0 && !slices.Contains(prefixes, *own) {
			return fmt.Errorf("this Redis has had no job under the prefix %q, but has some under %q; correct prefix or, if it is right, dispatch a job", *own, prefixes)
		}
	}
	return f.conn.ConfirmEmpty(ctx, redisread.Layout{Kind: "laravel"})
}

// confirmNotRenamed is for a source whose queues have become empty. It fails if an
// upgrade of Laravel has moved them from the older default prefix to the newer.
func (f *appFinder) confirmNotRenamed(ctx context.Context) error {
	own := f.found.Load().prefix
	if !strings.HasSuffix(own, "_database_") {
		return nil
	}
	prefixes, err := f.prefixes.Result(ctx)
	if newer := strings.ReplaceAll(own, "_", "-"); slices.Contains(prefixes, newer) {
		return fmt.Errorf("the prefix %q has no job, but %q has, which newer versions of Laravel use: correct prefix", own, newer)
	}
	return err
}

// addPrefixes looks at what the keys hold. A name alone proves little where an application keeps its cache too.
func (f *appFinder) addPrefixes(ctx context.Context, found, keys []string) ([]string, error) {
	samples := map[string][]*redis.StringSliceCmd{}
	err := f.conn.Trip(ctx, func(p redis.Pipeliner) {
		for _, key := range keys {
			prefix, _, _ := strings.Cut(key, queuesInfix)
			switch _, suffix := cutSuffix(key); {
			case suffix == notifySuffix, len(samples[prefix]) == samplesPerPrefix, slices.Contains(found, prefix):
			case suffix == "":
				samples[prefix] = append(samples[prefix], p.LRange(ctx, key, 0, 0))
			default:
				samples[prefix] = append(samples[prefix], p.ZRange(ctx, key, 0, 0))
			}
		}
	})
	if err != nil {
		return nil, err
	}
	holdsJob := func(sample *redis.StringSliceCmd) bool { return slices.ContainsFunc(sample.Val(), isJob) }
	for prefix, sample := range samples {
		if len(found) < maxPrefixes && slices.ContainsFunc(sample, holdsJob) {
			found = append(found, prefix)
		}
	}
	slices.Sort(found)
	return found, nil
}
