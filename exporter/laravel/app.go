package laravel

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spillway/spillway/exporter/internal/queueset"
	"github.com/spillway/spillway/exporter/internal/redisread"
	"github.com/spillway/spillway/internal/base/glob"
)

// A queue's keys are the prefix, the infix, its name, and one of the suffixes or none.
const (
	queuesInfix    = "queues:"
	delayedSuffix  = ":delayed"
	reservedSuffix = ":reserved"
	notifySuffix   = ":notify"
)

// A queue is still read for so long after it was last in use, unless so many others are.
const (
	rememberFor   = time.Hour
	maxRemembered = 1000
)

// An app is the keys under one prefix. Laravel keeps no list of its queues, and an empty
// one has no key. So they are searched for, and remembered from one search to the next.
type app struct {
	prefix, horizonPrefix string
	search                *redisread.QueueSearch

	mu       sync.Mutex
	lastUsed map[string]time.Time
	seen     signs
}

// signs say what an application has been seen to have. A job shows that the prefix is
// right. A supervisor shows that Horizon runs the workers, so that none means no worker.
type signs struct{ job, supervisor bool }

var (
	// defaultPrefix matches what Laravel makes of the application's name, in older and in newer versions.
	defaultPrefix = regexp.MustCompile(`^(.*)(_database_|-database-)$`)
	globSpecial   = regexp.MustCompile(`[][*?\\]`)
)

func newApp(conn *redisread.Conn, prefix, horizonPrefix string) *app {
	if match := defaultPrefix.FindStringSubmatch(prefix); match != nil {
		horizonPrefix = cmp.Or(horizonPrefix, strings.ReplaceAll(match[1], "-", "_")+"_horizon:")
	}
	start := prefix + queuesInfix
	return &app{prefix: prefix, horizonPrefix: cmp.Or(horizonPrefix, "horizon:"), lastUsed: map[string]time.Time{}, search: &redisread.QueueSearch{
		Conn: conn, Match: globSpecial.ReplaceAllString(start, `\$0`) + "*",
		Name: func(key string) (string, bool) {
			name, _ := cutSuffix(strings.TrimPrefix(key, start))
			return name, name != ""
		},
	}}
}

func cutSuffix(key string) (rest, suffix string) {
	for _, suffix := range []string{delayedSuffix, reservedSuffix, notifySuffix} {
		if rest, ok := strings.CutSuffix(key, suffix); ok {
			return rest, suffix
		}
	}
	return key, ""
}

// queues adds the known queues to the set, and returns those to read. "default" is always one of those.
func (a *app) queues(ctx context.Context, set *queueset.Set, watched *glob.Selector) ([]string, error) {
	if err := a.search.AddTo(ctx, set, watched); err != nil {
		return nil, err
	}
	set.AddNamed()
	names := append(set.Names(), "default")
	a.mu.Lock()
	defer a.mu.Unlock()
	names = slices.AppendSeq(names, maps.Keys(a.lastUsed))
	slices.Sort(names)
	return slices.Compact(names), set.Err()
}

// remember takes what a read found, and returns all that reads have seen so far.
func (a *app) remember(inUse []string, found signs) signs {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(a.lastUsed, func(_ string, at time.Time) bool { return now.Sub(at) > rememberFor })
	for _, name := range inUse {
		if _, known := a.lastUsed[name]; known || len(a.lastUsed) < maxRemembered {
			a.lastUsed[name] = now
		}
	}
	a.seen = signs{a.seen.job || found.job, a.seen.supervisor || found.supervisor}
	return a.seen
}
