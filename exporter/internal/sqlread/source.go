package sqlread

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/queueset"
	"github.com/spillway/spillway/exporter/internal/upcoming"
	"github.com/spillway/spillway/internal/base/drain"
	"github.com/spillway/spillway/internal/base/glob"
)

// A System is one kind of job system, and where to find it.
type System struct {
	Kind             string
	URL              string
	StatementTimeout time.Duration
	// Portable says that its Plan is written with a Dialect, and so works beyond PostgreSQL.
	Portable bool
	// Schema holds the tables. Empty means the role's search_path, or the database in the URL.
	Schema string
	// TimeZone is the zone of timestamps that are stored without one; UTC by
	// default. In a Plan, Dialect.Now and PostgreSQL's localtimestamp are the present in that zone.
	TimeZone string
	// UnixTimes says that its times are seconds since 1970.
	UnixTimes bool
	Needs     []Need
	// Plan writes the queries for the needed tables, which it gets by name.
	Plan func(tables map[string]Table) Plan
	// Drain is set if its workers can be told to take no more jobs.
	Drain func(Database) drain.System
}

// recountAfter is how long a system that had too many queues is taken to have them still.
const recountAfter = time.Minute

type source struct {
	System
	*DB
	tooManyAt atomic.Pointer[time.Time]
	ahead     upcoming.Background
}

// New returns a Source, which is also an io.Closer. It does not connect.
func New(system System) (exporter.Source, error) {
	system.TimeZone = cmp.Or(system.TimeZone, "UTC")
	db, err := open(system.URL, system.StatementTimeout, system.Portable)
	if err != nil {
		return nil, err
	}
	if err := db.engine.check(system); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &source{System: system, DB: db}, nil
}

// Close ends the look-ahead, for which the connections would otherwise wait.
func (s *source) Close() error {
	s.ahead.Stop()
	return s.DB.Close()
}

func (s *source) Read(ctx context.Context) (exporter.Snapshot, error) {
	return s.read(ctx, nil, func() *queueset.Set { return queueset.New(nil) })
}

// ReadWatched is Read, but leaves out the unwatched queues if there are too many.
func (s *source) ReadWatched(ctx context.Context, watched *glob.Selector) (exporter.Snapshot, error) {
	if watched == nil {
		return s.Read(ctx)
	}
	if at := s.tooManyAt.Load(); at == nil || time.Since(*at) > recountAfter {
		snapshot, err := s.read(ctx, watched, func() *queueset.Set {
			all := queueset.New(nil)
			for name := range watched.Named() { // A worker's wildcard may serve one that has had no job.
				all.Get(name)
			}
			return all
		})
		if !errors.Is(err, exporter.ErrTooManyQueues) {
			return snapshot, err
		}
		s.tooManyAt.Store(new(time.Now()))
	}
	return s.read(ctx, watched, func() *queueset.Set {
		queues := queueset.New(watched)
		queues.KeepOnlyWatched()
		queues.AddNamed()
		return queues
	})
}

func (s *source) read(ctx context.Context, watched *glob.Selector, newSet func() *queueset.Set) (snapshot exporter.Snapshot, err error) {
	var queues *queueset.Set
	err = s.withPlan(ctx, watched, func(tx session, p Plan, names naming) (err error) {
		queues = newSet()
		snapshot, err = p.run(ctx, tx, names, queues)
		return err
	})
	if err != nil {
		return snapshot, err
	}
	s.ahead.Refresh(ctx, func(ctx context.Context) (upcoming.Result, error) { return s.lookAhead(ctx, watched) })
	if snapshot.Upcoming, snapshot.UpcomingErr = s.ahead.List(queues); len(snapshot.Upcoming) > 0 {
		snapshot.Queues, err = queues.Sorted() // There may be more of them now.
	}
	return snapshot, err
}

// withPlan calls use within a transaction, with the plan for the tables as they are now.
func (s *source) withPlan(ctx context.Context, watched *glob.Selector, use func(session, Plan, naming) error) error {
	return s.view(ctx, func(tx session) error {
		tables, err := s.describe(ctx, tx)
		if err != nil {
			return err
		}
		p := s.Plan(tables)
		names, err := p.naming(ctx, tx, watched)
		if err != nil {
			return err
		}
		return use(tx, p, names)
	})
}
