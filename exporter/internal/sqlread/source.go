package sqlread

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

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
	// Schema holds the tables. Empty means the role's search_path.
	Schema string
	// TimeZone is the zone of timestamps that are stored without one; UTC by
	// default. In a Plan, localtimestamp is the present in that zone.
	TimeZone string
	Needs    []Need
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
	names := map[string]string{system.Schema: "schema"}
	for _, need := range system.Needs {
		names[need.Table] = "table"
	}
	for name, key := range names {
		if len(name) > 63 || strings.ContainsRune(name, 0) {
			return nil, fmt.Errorf("%s %q is no PostgreSQL name: want at most 63 bytes, none of them NUL", key, name)
		}
	}
	system.TimeZone = cmp.Or(system.TimeZone, "UTC")
	db, err := Open(system.URL, system.StatementTimeout)
	if err != nil {
		return nil, err
	}
	return &source{System: system, DB: db}, nil
}

// Close ends the look-ahead, for which the connections would otherwise wait.
func (s *source) Close() error {
	s.ahead.Stop()
	return s.DB.Close()
}

func (s *source) Read(ctx context.Context) (exporter.Snapshot, error) {
	return s.read(ctx, queueset.New(nil))
}

// ReadWatched is Read, but leaves out the unwatched queues if there are too many.
func (s *source) ReadWatched(ctx context.Context, watched *glob.Selector) (exporter.Snapshot, error) {
	if watched == nil {
		return s.Read(ctx)
	}
	if at := s.tooManyAt.Load(); at == nil || time.Since(*at) > recountAfter {
		all := queueset.New(nil)
		for name := range watched.Named() { // A worker's wildcard may serve one that has had no job.
			all.Get(name)
		}
		snapshot, err := s.read(ctx, all)
		if !errors.Is(err, exporter.ErrTooManyQueues) {
			return snapshot, err
		}
		s.tooManyAt.Store(new(time.Now()))
	}
	queues := queueset.New(watched)
	queues.KeepOnlyWatched()
	queues.AddNamed()
	return s.read(ctx, queues)
}

func (s *source) read(ctx context.Context, queues *queueset.Set) (snapshot exporter.Snapshot, err error) {
	err = s.View(ctx, func(tx pgx.Tx) error {
		tables, err := s.describe(ctx, tx)
		if err == nil {
			snapshot, err = s.Plan(tables).run(ctx, tx, queues)
		}
		return err
	})
	if err != nil {
		return snapshot, err
	}
	s.ahead.Refresh(ctx, s.lookAhead)
	if snapshot.Upcoming = s.ahead.List(queues); len(snapshot.Upcoming) > 0 {
		snapshot.Queues, err = queues.Sorted() // There may be more of them now.
	}
	return snapshot, err
}
