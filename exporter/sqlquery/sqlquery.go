// Package sqlquery measures any queue in PostgreSQL, MySQL or SQLite, with the user's own query.
package sqlquery

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sqlread"
	"github.com/spillway/spillway/internal/base/glob"
)

// Config is the settings of a source of kind sql.
type Config struct {
	// URL is that of the database.
	URL string `yaml:"url"`
	// Query is one SELECT that returns a row for each queue, with the columns
	// queue, jobs and latency (seconds or an interval). It may add overdue_jobs,
	// overdue, running_jobs, longest_running, paused, upcoming_jobs, upcoming_in
	// and upcoming_over.
	Query string `yaml:"query"`
	// StatementTimeout bounds each query. The default is 5 seconds or, for most reads of SQLite, none.
	StatementTimeout time.Duration `yaml:"statement_timeout"`
}

// maxRows bounds a result in which the watched queues are looked for.
const maxRows = 20 * exporter.MaxQueues

type source struct {
	*sqlread.DB
	query string
}

// New returns a Source, which is also an io.Closer. It does not connect.
func New(cfg Config) (exporter.Source, error) {
	if strings.TrimSpace(cfg.Query) == "" {
		return nil, errors.New("query is required: want one SELECT that returns the columns queue, jobs and latency")
	}
	db, err := sqlread.Open(cfg.URL, cfg.StatementTimeout)
	if err != nil {
		return nil, err
	}
	return &source{db, cfg.Query}, nil
}

func (s *source) Read(ctx context.Context) (exporter.Snapshot, error) { return s.ReadWatched(ctx, nil) }

// ReadWatched is Read, but leaves out the unwatched queues if there are too many.
func (s *source) ReadWatched(ctx context.Context, watched *glob.Selector) (exporter.Snapshot, error) {
	limit := exporter.MaxQueues
	if watched != nil {
		limit = maxRows
	}
	var snap exporter.Snapshot
	err := s.Select(ctx, s.query, limit+1, func(result sqlread.Result) (err error) {
		snap, err = readQueues(result, limit, watched)
		return err
	})
	return snap, err
}
