package sqltest

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	_ "github.com/jackc/pgx/v5/stdlib" // For sql.Open.

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/internal/testenv"
)

type postgres struct {
	*testenv.Postgres
	copies int
}

func inPostgres(engine Engine) bool {
	_, ok := engine.(*postgres)
	return ok
}

// Install is InstallOn for PostgreSQL.
func Install(t testing.TB, pg *testenv.Postgres, kind Kind) *Server {
	t.Helper()
	Exec(t, pg.URL, `DO $$ BEGIN CREATE ROLE reader LOGIN; EXCEPTION WHEN duplicate_object OR unique_violation THEN END $$`)
	return InstallOn(t, &postgres{Postgres: pg}, kind)
}

func (*postgres) String() string { return "PostgreSQL" }

func (pg *postgres) create(t testing.TB, template string) string {
	if template == "" {
		return pg.NewDatabase(t)
	}
	u := parse(t, template)
	pg.copies++
	name := fmt.Sprintf("%s_%d", u.Path[1:], pg.copies)
	Exec(t, pg.URL, "CREATE DATABASE "+name+" TEMPLATE "+u.Path[1:])
	t.Cleanup(func() { Exec(t, pg.URL, "DROP DATABASE "+name+" WITH (FORCE)") })
	u.Path, u.User = "/"+name, url.UserPassword("postgres", sourcetest.Password)
	return u.String()
}

func (*postgres) connect(t testing.TB, url string) *sql.DB {
	return connect(t, "pgx", url, `SET TimeZone = 'UTC'`) // As Rails and Ecto do.
}

func (*postgres) translate(sql string) string {
	return macro(macro(sql, "at", "to_timestamp(${1})"), "unix", "floor(extract(epoch FROM ${1}))")
}

func (*postgres) analyze(db *DB) { db.Exec("VACUUM ANALYZE") }

func (*postgres) complete(db *DB, h *sourcetest.Harness) {
	h.Dump = func() string { return db.Text(`schema_to_xml($1, true, false, '')::text`, db.Schema) }
	h.ReadOnly = func() exporter.Source {
		db.Grant()
		return db.Open(db.Reader(), "")
	}
	h.Denied = func() (exporter.Source, string) { return db.Open(db.Reader(), ""), "permission denied" }
	h.At = func(addr string) exporter.Source { return db.Open(db.at(addr), "") }
	if h.WrongKind != nil {
		h.WrongKind = db.wrongKindInPostgres
	}
}

func (*postgres) contract(t *testing.T, s *Server) {
	s.Run(t, "through a transaction pooler", throughPooler)
	s.Run(t, "row-level security is an error", func(t *testing.T, db *DB, _ exporter.Source) {
		db.Add("mail", "ready", time.Minute, time.Minute)
		db.Grant()
		db.Exec("ALTER TABLE " + db.Schema + "." + db.Table + " ENABLE ROW LEVEL SECURITY")
		sourcetest.Fails(t, db.Open(db.Reader(), ""), "BYPASSRLS")
	})
	if !s.OwnQuery {
		s.Run(t, "a schema's name stays text", oddSchema)
	}
}

func oddSchema(t *testing.T, db *DB, src exporter.Source) {
	const name = `My "jobs".$1 %s'; --`
	db.Add("mail", "ready", time.Minute, time.Minute)
	db.Exec("ALTER SCHEMA " + db.Schema + " RENAME TO " + pgx.Identifier{name}.Sanitize())
	db.Want(db.Open(db.URL, name), exporter.Queue{Name: "mail", Jobs: 1, Latency: time.Minute})
	sourcetest.Fails(t, src, `in schema "`+name+`"`)
}

func (db *DB) wrongKindInPostgres() (exporter.Source, string) {
	kind, table := "oban", "oban_jobs (inserted_at timestamp)"
	if db.Table == "oban_jobs" {
		kind, table = "river", "river_job (finalized_at timestamptz)"
	}
	db.Exec("DROP SCHEMA " + db.Schema + " CASCADE; CREATE SCHEMA IF NOT EXISTS public; CREATE TABLE public." + table)
	return db.Open(db.URL, ""), "has jobs of kind " + kind
}

// Reader returns the URL of a PostgreSQL role that may log in, and has no grant.
func (db *DB) Reader() string {
	u := parse(db.t, db.URL)
	u.User = url.UserPassword("reader", sourcetest.Password)
	return u.String()
}

// Grant gives the Reader what the docs ask for.
func (db *DB) Grant() {
	db.Exec("GRANT USAGE ON SCHEMA " + db.Schema + " TO reader; GRANT SELECT ON ALL TABLES IN SCHEMA " + db.Schema + " TO reader")
}

// Connect returns a connection to PostgreSQL that lasts until the test ends.
func Connect(t testing.TB, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.WithoutCancel(t.Context())) })
	return conn
}

// Exec runs SQL on a connection of its own to PostgreSQL, also while the test cleans up.
func Exec(t testing.TB, url, sql string) {
	t.Helper()
	ctx := context.WithoutCancel(t.Context())
	conn, err := pgx.Connect(ctx, url)
	if err == nil {
		_, err = conn.Exec(ctx, sql)
		_ = conn.Close(ctx)
	}
	if err != nil {
		t.Fatalf("%v in:\n%s", err, sql)
	}
}
