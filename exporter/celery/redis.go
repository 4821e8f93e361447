package celery

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/queueset"
	"github.com/spillway/spillway/exporter/internal/redisread"
	"github.com/spillway/spillway/internal/base/glob"
	"github.com/spillway/spillway/internal/base/kind"
)

const (
	defaultQueue     = "celery"
	defaultSeparator = "\x06\x16"
)

type redisSource struct {
	*redisread.Conn
	cfg      Config // With its defaults.
	bindings *redisread.Scan[bindings]
	dropBody *redisread.Script
}

func newRedisSource(url string, cfg Config) (exporter.Source, error) {
	conn, err := redisread.Open(url, cfg.InsecureSkipVerify)
	if err != nil {
		return nil, err
	}
	cfg.Sep = cmp.Or(cfg.Sep, defaultSeparator)
	cfg.UnackedKey, cfg.UnackedIndexKey = cmp.Or(cfg.UnackedKey, "unacked"), cmp.Or(cfg.UnackedIndexKey, "unacked_index")
	// Celery's manual suggests the colon.
	search := bindingSearch{conn, cfg.GlobalKeyprefix, []string{defaultSeparator, cfg.Sep, ":"}}
	return &redisSource{conn, cfg, search.scan(), redisread.NewScript(dropBodyLua)}, nil
}

func (s *redisSource) Read(ctx context.Context) (exporter.Snapshot, error) {
	return s.ReadWatched(ctx, nil)
}

// ReadWatched makes three round trips at most: for the lengths of the lists, for the
// tasks at their ends and the tags of those that workers hold, and for those tasks.
func (s *redisSource) ReadWatched(ctx context.Context, watched *glob.Selector) (exporter.Snapshot, error) {
	found, err := s.bindings.Result(ctx)
	if err = cmp.Or(err, found.check()); err != nil {
		return exporter.Snapshot{}, err
	}
	measured := queueset.New(watched)
	for _, list := range found.byExchange {
		for _, b := range list {
			measured.Get(b.queue)
		}
	}
	if measured.AddNamed(); measured.Err() != nil {
		return exporter.Snapshot{}, measured.Err()
	}
	names := measured.Names()
	if measured.Find(defaultQueue) == nil { // Its binding may have been evicted, or not have been found yet.
		names = append(names, defaultQueue)
	}

	var (
		prefix     = s.cfg.GlobalKeyprefix
		separators = withSeparator(found.separators, s.cfg.Sep)
		queues     = make([]*queue, len(names))
		held       = unacked{hash: prefix + s.cfg.UnackedKey, index: prefix + s.cfg.UnackedIndexKey}
		canDrop    func() bool
		fetch      fetcher
	)
	now, err := s.FirstTrip(ctx, func(p redis.Pipeliner) {
		for i, name := range names {
			queues[i] = askQueue(ctx, p, prefix, name, separators)
		}
		held.askSize(ctx, p)
		canDrop = s.dropBody.Load(ctx, p)
	})
	if err != nil {
		return exporter.Snapshot{}, err
	}
	if canDrop() {
		fetch.script = s.dropBody
	}
	err = s.Trips(ctx, func(p redis.Pipeliner) {
		for _, q := range queues {
			q.askTasks(ctx, p, fetch)
		}
		held.askTags(ctx, p)
	}, func(p redis.Pipeliner) {
		for _, q := range queues {
			q.askMoreTasks(ctx, p, fetch, now)
		}
		held.askTasks(ctx, p, fetch)
	})
	if err == nil && len(found.byExchange) == 0 && held.size.Val() == 0 && !slices.ContainsFunc(queues, (*queue).hasTasks) {
		err = s.confirmEmpty(ctx, found)
	}
	if err != nil {
		return exporter.Snapshot{}, err
	}

	for _, q := range queues {
		if q.hasTasks() || measured.Find(q.name) != nil {
			q.measure(measured.Get(q.name), now)
		}
	}
	held.measure(measured, found, s.cfg, now)
	sorted, err := measured.Sorted()
	return exporter.Snapshot{Queues: sorted}, err
}

// confirmEmpty fails if the database holds the queues of another prefix or job system.
func (s *redisSource) confirmEmpty(ctx context.Context, found bindings) error {
	if found.hasOther {
		err := fmt.Errorf("this Redis has no Celery queues with global_keyprefix: %q, but it has some with global_keyprefix: %.100q; "+
			"correct the source or, if it is right, send its first task", s.cfg.GlobalKeyprefix, found.otherPrefix)
		return &kind.AbsentError{Err: err, Instead: []kind.Setting{kind.Literal("global_keyprefix", found.otherPrefix)}}
	}
	return s.ConfirmEmpty(ctx, redisread.Layout{Kind: "celery"})
}
