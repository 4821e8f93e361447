package sqltest

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
)

const day = 24 * time.Hour

// Contract runs the suite of all sources, and what holds for all in a database.
func (s *Server) Contract(t *testing.T) {
	sourcetest.Run(t, func(t *testing.T) sourcetest.Harness { return s.NewDB(t).harness() })

	s.Engine.contract(t, s)
	s.Run(t, "a table that goes missing is an error", func(t *testing.T, db *DB, src exporter.Source) {
		db.Want(src)
		db.Exec("DROP TABLE " + db.table() + " CASCADE")
		sourcetest.Fails(t, src, db.Table)
		if !db.OwnQuery {
			sourcetest.Fails(t, src, "does not exist")
		}
	})
	if s.ListsIdle {
		s.Run(t, "an idle queue is listed", func(t *testing.T, db *DB, src exporter.Source) {
			db.Add("mail", "finished", day, day)
			db.Add("reports", "scheduled", 0, -day)
			if got, want := db.Want(src).Queues, []exporter.Queue{{Name: "mail"}, {Name: "reports"}}; !slices.Equal(got, want) {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
	if !s.OwnQuery {
		s.Run(t, "a cancelled job is not upcoming", cancelledIsNotUpcoming)
		s.Run(t, "a table of the same name is told apart", func(t *testing.T, db *DB, src exporter.Source) {
			table := db.table()
			db.Exec("DROP TABLE " + table + " CASCADE; CREATE TABLE " + table + " (id int)")
			sourcetest.Fails(t, src, "has no column")
		})
	}
}

// Run runs a subtest with a database of its own, and a source for it.
func (s *Server) Run(t *testing.T, name string, test func(*testing.T, *DB, exporter.Source)) {
	t.Run(name, func(t *testing.T) {
		db := s.NewDB(t)
		test(t, db, db.Open(db.URL, ""))
	})
}

func (db *DB) harness() sourcetest.Harness {
	ready := func(queue string, created, due time.Duration) { db.Add(queue, "ready", created, due) }
	h := sourcetest.Harness{
		Source:    db.Open(db.URL, ""),
		Ready:     func(queue string, age time.Duration) { ready(queue, age, age) },
		Promoted:  ready,
		Backdated: ready,
		Future:    func(queue string, wait time.Duration) { db.Add(queue, "scheduled", day, -wait) },
		Retry:     func(queue string, wait time.Duration) { db.Add(queue, "retry", day, -wait) },
		Running:   func(queue string, age time.Duration) { db.Add(queue, "running", day, age) },
		Finished:  func(queue string) { db.Add(queue, "finished", time.Hour, time.Hour) },
		Discarded: func(queue string) { db.Add(queue, "discarded", time.Hour, time.Hour) },
		ManyQueues: func(n int) {
			db.add(batch{jobs: n, queue: "q", queues: n, state: "ready", created: db.Began, due: db.Began})
		},
	}
	if db.Stages {
		h.Overdue = func(queue string, late time.Duration) { db.Add(queue, "scheduled", day, late) }
	}
	if db.Pause != "" {
		h.Pause = func(queue string) { db.Exec(db.Pause, queue) }
	}
	if db.Abandon != "" {
		h.Abandon = func(queue string) {
			db.Add(queue, "running", day, 2*time.Hour)
			db.Exec(db.Abandon)
		}
	}
	if db.IncompleteWorker != "" {
		h.IncompleteWorker = func() { db.Exec(db.IncompleteWorker) }
	}
	if !db.OwnQuery {
		h.WrongKind, h.Schedule = db.wrongKind, db.Schedule
	}
	db.Engine.complete(db, &h)
	return h
}

// InPostgres says whether the engine is PostgreSQL.
func (s *Server) InPostgres() bool { return inPostgres(s.Engine) }

// table returns the table of ready jobs, for SQL.
func (db *DB) table() string {
	if inPostgres(db.Engine) {
		return db.Schema + "." + db.Table
	}
	return db.Table
}

func (db *DB) wrongKind() (exporter.Source, string) {
	kind, table := "delayed_job", "delayed_jobs (run_at timestamp)"
	if db.Table == "delayed_jobs" {
		kind, table = "laravel", "jobs (available_at int)"
	}
	db.Exec("DROP TABLE " + db.Table + "; CREATE TABLE " + table)
	return db.Open(db.URL, ""), "has jobs of kind " + kind
}

// at returns the URL with another host and port.
func (db *DB) at(addr string) string {
	u := parse(db.t, db.URL)
	u.Host = addr
	return u.String()
}

// dump returns the rows of the tables that a query names.
func (db *DB) dump(tables string) string {
	var all []string
	for _, table := range db.rows(tables) {
		all = append(append(all, table), db.rows("SELECT * FROM "+table)...)
	}
	return strings.Join(all, "\n")
}

func (db *DB) rows(query string) (all []string) {
	rows, err := db.conn.QueryContext(db.t.Context(), query)
	if err != nil {
		db.t.Fatal(err)
	}
	defer func() { _ = rows.Close() }()
	columns, _ := rows.Columns() // Scan fails if this does.
	for rows.Next() {
		values, dest := make([][]byte, len(columns)), []any{}
		for i := range values {
			dest = append(dest, &values[i])
		}
		if err := rows.Scan(dest...); err != nil {
			db.t.Fatal(err)
		}
		all = append(all, string(bytes.Join(values, []byte(","))))
	}
	return all
}

// Scales runs the built binary on a source with these settings beside its url. empty is SQL that removes all jobs.
func (s *Server) Scales(t *testing.T, settings, empty string) {
	db := s.NewDB(t)
	scaling, url := sourcetest.Scaling{Fill: db.harness().Backlog, Empty: func() { db.Exec(empty) }}, db.URL
	if host := parse(t, url).Host; host != "" {
		link := sourcetest.NewLink(t, host)
		url, scaling.Cut = db.at(link.Addr), link.Cut
	} else {
		url, scaling.Cut = mount(t, url)
	}
	scaling.Source = fmt.Sprintf(`{%s, url: %q}`, settings, url)
	sourcetest.Scales(t, scaling)
}
