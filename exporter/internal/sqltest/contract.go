package sqltest

import (
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
)

const day = 24 * time.Hour

// Contract runs the suite of all sources, and what holds for all in PostgreSQL.
func (s *Server) Contract(t *testing.T) {
	sourcetest.Run(t, func(t *testing.T) sourcetest.Harness { return s.NewDB(t).harness() })

	s.Run(t, "through a transaction pooler", throughPooler)
	s.Run(t, "row-level security is an error", func(t *testing.T, db *DB, _ exporter.Source) {
		db.Add("mail", "ready", time.Minute, time.Minute)
		db.Grant()
		db.Exec("ALTER TABLE " + db.Schema + "." + db.Table + " ENABLE ROW LEVEL SECURITY")
		sourcetest.Fails(t, db.Open(db.Reader(), ""), "BYPASSRLS")
	})
	s.Run(t, "a table that goes missing is an error", func(t *testing.T, db *DB, src exporter.Source) {
		db.Want(src)
		db.Exec("DROP TABLE " + db.Schema + "." + db.Table + " CASCADE")
		sourcetest.Fails(t, src, db.Table+`" does not exist`)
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
		s.Run(t, "a schema's name stays text", oddSchema)
		s.Run(t, "a cancelled job is not upcoming", cancelledIsNotUpcoming)
		s.Run(t, "a table of the same name is told apart", func(t *testing.T, db *DB, src exporter.Source) {
			table := db.Schema + "." + db.Table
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

func oddSchema(t *testing.T, db *DB, src exporter.Source) {
	const name = `My "jobs".$1 %s'; --`
	db.Add("mail", "ready", time.Minute, time.Minute)
	db.Exec("ALTER SCHEMA " + db.Schema + " RENAME TO " + pgx.Identifier{name}.Sanitize())
	db.Want(db.Open(db.URL, name), exporter.Queue{Name: "mail", Jobs: 1, Latency: time.Minute})
	sourcetest.Fails(t, src, `in schema "`+name+`"`)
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
			db.addMany(n, `SELECT 'q' || i, 'ready', interval '1s', interval '1s'`)
		},
		Dump: func() string { return db.Text(`schema_to_xml($1, true, false, '')`, db.Schema) },
		ReadOnly: func() exporter.Source {
			db.Grant()
			return db.Open(db.Reader(), "")
		},
		Denied: func() (exporter.Source, string) { return db.Open(db.Reader(), ""), "permission denied" },
		At: func(addr string) exporter.Source {
			u := parse(db.t, db.URL)
			u.Host = addr
			return db.Open(u.String(), "")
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
	return h
}

func (db *DB) wrongKind() (exporter.Source, string) {
	kind, table := "oban", "oban_jobs (inserted_at timestamp)"
	if db.Table == "oban_jobs" {
		kind, table = "river", "river_job (finalized_at timestamptz)"
	}
	db.Exec("DROP SCHEMA " + db.Schema + " CASCADE; CREATE SCHEMA IF NOT EXISTS public; CREATE TABLE public." + table)
	return db.Open(db.URL, ""), "has jobs of kind " + kind
}
