// Package sqltest holds what the tests of all PostgreSQL sources share.
package sqltest

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/internal/testenv"
)

// Moments is the age to expect of what a real client did during the test.
const Moments = time.Millisecond

// A Kind is one table layout of one kind of source.
type Kind struct {
	// New returns the source. An empty schema means the default.
	New func(url, schema string) (exporter.Source, error)
	// Install creates the tables, in Schema ("public" if empty).
	Install func(t testing.TB, url string)
	Schema  string
	// Table is the one that holds ready jobs.
	Table string
	// Load is SQL that stores the rows of the table seed as the system would:
	//
	//	n         a number that no other job has
	//	queue     text
	//	state     ready, scheduled, retry, running, finished or discarded
	//	created, due, started  timestamptz; only a job that ran has the last
	//	payload   jsonb
	Load string
	// Pause is SQL that pauses the queue $1, if the system can.
	Pause string
	// Abandon is SQL that makes the worker of the one running job dead. The job
	// started two hours ago.
	Abandon string
	// IncompleteWorker is SQL that adds a live worker whose record lacks something.
	IncompleteWorker string
	// Stages says that a worker must move a scheduled job once it is due.
	Stages bool
	// ListsIdle says that a queue is listed while it has only finished jobs.
	ListsIdle bool
	// OwnQuery says that the user's query, not the source, names the tables.
	OwnQuery bool
}

// A Server hands out databases in which one Kind is installed.
type Server struct {
	Kind
	pg       *testenv.Postgres
	template string
	copies   int
}

// Install runs the kind's migrations, once for all databases.
func Install(t testing.TB, pg *testenv.Postgres, kind Kind) *Server {
	t.Helper()
	kind.Schema = cmp.Or(kind.Schema, "public")
	template := pg.NewDatabase(t)
	kind.Install(t, template)
	Exec(t, pg.URL, `DO $$ BEGIN CREATE ROLE reader LOGIN; EXCEPTION WHEN duplicate_object OR unique_violation THEN END $$`)
	return &Server{Kind: kind, pg: pg, template: strings.TrimPrefix(parse(t, template).Path, "/")}
}

// A DB is a database for one test, with no job in it at first.
type DB struct {
	Kind
	URL string
	// Began is from before any job was added.
	Began time.Time
	t     testing.TB
	conn  *pgx.Conn
	jobs  int
}

// NewDB returns a database that is dropped when the test ends.
func (s *Server) NewDB(t testing.TB) *DB {
	t.Helper()
	s.copies++
	name := fmt.Sprintf("%s_%d", s.template, s.copies)
	Exec(t, s.pg.URL, "CREATE DATABASE "+name+" TEMPLATE "+s.template)
	t.Cleanup(func() { Exec(t, s.pg.URL, "DROP DATABASE "+name+" WITH (FORCE)") })
	u := parse(t, s.pg.URL)
	u.Path, u.User = "/"+name, url.UserPassword("postgres", sourcetest.Password)

	db := &DB{Kind: s.Kind, URL: u.String(), Began: time.Now(), t: t, conn: Connect(t, u.String())}
	db.Exec(`SET TimeZone = 'UTC'; -- As Rails and Ecto do.
		CREATE TEMP TABLE seed (n int, queue text, state text, created timestamptz, due timestamptz, started timestamptz,
			payload jsonb DEFAULT '{"card": "` + sourcetest.Payload + `"}')`)
	return db
}

// Exec runs SQL as the application would.
func (db *DB) Exec(sql string, args ...any) {
	db.t.Helper()
	if _, err := db.conn.Exec(db.t.Context(), sql, args...); err != nil {
		db.t.Fatalf("%v in:\n%s", err, sql)
	}
}

// Text returns the one value that the query gives.
func (db *DB) Text(sql string, args ...any) (text string) {
	db.t.Helper()
	if err := db.conn.QueryRow(db.t.Context(), "SELECT ("+sql+")::text", args...).Scan(&text); err != nil {
		db.t.Fatalf("%v in:\n%s", err, sql)
	}
	return text
}

// Add stores a job. Its times are given as how long ago they were.
func (db *DB) Add(queue, state string, created, due time.Duration) {
	db.t.Helper()
	db.addMany(1, `SELECT $1::text, $2::text, $3::interval, $4::interval`, queue, state, created, due)
}

// addMany stores n jobs. For each number i, the query gives what Add takes.
// A job that ran started when it was due.
func (db *DB) addMany(n int, query string, args ...any) {
	db.t.Helper()
	db.Exec(fmt.Sprintf(`
		INSERT INTO seed (n, queue, state, created, due, started)
		SELECT %d + i, queue, state, now() - created, now() - due, CASE WHEN state IN ('running', 'finished') THEN now() - due END
		FROM generate_series(1, %d) i, LATERAL (%s) job (queue, state, created, due)`, db.jobs, n, query), args...)
	db.jobs += n
	db.Exec(db.Load + "; TRUNCATE seed")
}

// Open returns a source for any URL and schema, which is closed when the test ends.
func (db *DB) Open(url, schema string) exporter.Source {
	db.t.Helper()
	src, err := db.New(url, schema)
	if err != nil {
		db.t.Fatal(err)
	}
	return sourcetest.Closing(db.t, src)
}

// Want reads the source once, compares the named queues, and returns all that it read.
func (db *DB) Want(src exporter.Source, queues ...exporter.Queue) exporter.Snapshot {
	db.t.Helper()
	snap := sourcetest.Read(db.t, src)
	for _, want := range queues {
		sourcetest.Expect(db.t, db.Began, sourcetest.Queue(snap, want.Name), want)
	}
	return snap
}

// Reader returns the URL of a role that may log in, and has no grant.
func (db *DB) Reader() string {
	u := parse(db.t, db.URL)
	u.User = url.UserPassword("reader", sourcetest.Password)
	return u.String()
}

// Grant gives the Reader what the docs ask for.
func (db *DB) Grant() {
	db.Exec("GRANT USAGE ON SCHEMA " + db.Schema + " TO reader; GRANT SELECT ON ALL TABLES IN SCHEMA " + db.Schema + " TO reader")
}

// Connect returns a connection that lasts until the test ends.
func Connect(t testing.TB, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.WithoutCancel(t.Context())) })
	return conn
}

// Exec runs SQL on a connection of its own, also while the test cleans up.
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

// Script returns a Kind.Install that runs SQL.
func Script(sql string) func(testing.TB, string) {
	return func(t testing.TB, url string) { Exec(t, url, sql) }
}

// Command runs a real client to its end.
func Command(t testing.TB, name string, args ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	if out, err := exec.CommandContext(ctx, name, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, out)
	}
}

// StartClient runs a real client until the test ends, and waits until it prints "ready".
func StartClient(t testing.TB, name string, args ...string) *testenv.Process {
	t.Helper()
	client := testenv.Start(t, exec.Command(name, args...))
	testenv.Eventually(t, 2*time.Minute, "the client to be ready", func() bool {
		select {
		case <-client.Done():
			t.Fatal("the client ended early")
		default:
		}
		return strings.Contains("\n"+client.Output(), "\nready\n")
	})
	return client
}

func parse(t testing.TB, raw string) *url.URL {
	t.Helper()
	u, err := url.Parse(raw)
	if err != nil {
		t.Fatal(err)
	}
	return u
}
