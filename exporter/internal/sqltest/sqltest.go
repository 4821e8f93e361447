// Package sqltest holds what the tests of all SQL sources share.
//
// The SQL of a test runs on every engine if it writes its times with two macros:
// ago(SECONDS) is the time so long ago, and unix(COLUMN) a time in whole seconds since 1970.
package sqltest

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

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
	// Install creates the tables, in Schema ("public" if empty) if it is given PostgreSQL.
	Install func(t testing.TB, url string)
	// Layout is SQL that does so, in place of Install.
	Layout string
	Schema string
	// Table is the one that holds ready jobs.
	Table string
	// Load is SQL that stores the rows of the table seed as the system would:
	//
	//	n         a number that no other job has
	//	queue     text
	//	state     ready, scheduled, retry, running, finished or discarded
	//	created, due, started  timestamptz; only a job that ran has the last
	//	payload   jsonb, or text outside PostgreSQL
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

// An Engine is a kind of database.
type Engine interface {
	fmt.Stringer
	// create returns the URL of a database that lasts as long as the test: an empty one, or a copy of that at a URL.
	create(t testing.TB, template string) string
	// connect returns the application's connection, whose times are in UTC.
	connect(t testing.TB, url string) *sql.DB
	// translate replaces at(SECONDS), which is a time since 1970, and whatever else differs from PostgreSQL.
	translate(sql string) string
	// complete adds what is particular to the engine to a harness.
	complete(*DB, *sourcetest.Harness)
	// contract runs what holds for all kinds on this engine.
	contract(*testing.T, *Server)
	// analyze brings the planner's statistics up to date.
	analyze(*DB)
}

// Everywhere runs a test on each engine, with the kind installed.
func Everywhere(t *testing.T, kind Kind, test func(*testing.T, *Server)) {
	t.Run("PostgreSQL", func(t *testing.T) { test(t, Install(t, testenv.StartPostgres(t), kind)) })
	t.Run("MySQL", func(t *testing.T) { test(t, InstallOn(t, StartMySQL(t), kind)) })
	t.Run("SQLite", func(t *testing.T) { test(t, InstallOn(t, SQLite{}, kind)) })
}

// A Server hands out databases in which one Kind is installed.
type Server struct {
	Kind
	Engine   Engine
	template string
}

// InstallOn runs the kind's migrations, once for all databases.
func InstallOn(t testing.TB, engine Engine, kind Kind) *Server {
	t.Helper()
	kind.Schema = cmp.Or(kind.Schema, "public")
	template := engine.create(t, "")
	if kind.Install != nil {
		kind.Install(t, template)
	} else {
		db := &DB{Engine: engine, t: t, conn: engine.connect(t, template)}
		db.Exec(kind.Layout)
		db.Disconnect()
	}
	return &Server{kind, engine, template}
}

// A DB is a database for one test, with no job in it at first.
type DB struct {
	Kind
	Engine Engine
	URL    string
	// Began is from before any job was added.
	Began time.Time
	t     testing.TB
	conn  *sql.DB
	jobs  int
}

// NewDB returns a database that is dropped when the test ends.
func (s *Server) NewDB(t testing.TB) *DB {
	t.Helper()
	db := &DB{Kind: s.Kind, Engine: s.Engine, URL: s.Engine.create(t, s.template), Began: time.Now(), t: t}
	db.conn = s.Engine.connect(t, db.URL)
	db.Exec(`CREATE TEMPORARY TABLE seed (n int, queue text, state text, created timestamptz, due timestamptz, started timestamptz, payload jsonb)`)
	return db
}

// connect returns a pool of one connection, so that its settings and temporary tables last.
func connect(t testing.TB, driver, dsn, setup string) *sql.DB {
	t.Helper()
	conn, err := sql.Open(driver, dsn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	conn.SetMaxOpenConns(1)
	if _, err := conn.ExecContext(t.Context(), setup); err != nil {
		t.Fatal(err)
	}
	return conn
}

// Disconnect ends the application's connection.
func (db *DB) Disconnect() { _ = db.conn.Close() }

// macro replaces each NAME(ARGUMENT) in SQL. In the replacement, ${1} is the argument, which has no brackets.
func macro(sql, name, replacement string) string {
	return regexp.MustCompile(`\b`+name+`\(([^()]*)\)`).ReplaceAllString(sql, replacement)
}

func seconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

func (db *DB) translate(sql string) string {
	return db.Engine.translate(macro(sql, "ago", fmt.Sprintf("at(%f - ${1})", seconds(time.Now()))))
}

// Exec runs SQL as the application would.
func (db *DB) Exec(sql string, args ...any) {
	db.t.Helper()
	if _, err := db.conn.ExecContext(db.t.Context(), db.translate(sql), args...); err != nil {
		db.t.Fatalf("%v in:\n%s", err, sql)
	}
}

// Text returns the one value that the query gives.
func (db *DB) Text(sql string, args ...any) (text string) {
	db.t.Helper()
	if err := db.conn.QueryRowContext(db.t.Context(), db.translate("SELECT ("+sql+") || ''"), args...).Scan(&text); err != nil {
		db.t.Fatalf("%v in:\n%s", err, sql)
	}
	return text
}

// Add stores a job. Its times are given as how long ago they were.
func (db *DB) Add(queue, state string, created, due time.Duration) {
	db.t.Helper()
	now := time.Now()
	db.add(batch{jobs: 1, queue: queue, state: state, created: now.Add(-created), due: now.Add(-due)})
}

// A batch is jobs in one state. A job that ran started when it was due.
type batch struct {
	jobs int
	// With a number of queues, queue is the prefix of their names.
	queue, state string
	queues       int
	// created and due are those of the first job, and the others are spread over the time that follows.
	created, due time.Time
	over         time.Duration
}

func (db *DB) add(b batch) {
	db.t.Helper()
	if b.jobs == 0 {
		return
	}
	at := func(first time.Time) string {
		return fmt.Sprintf("at(%f + i * %.9f)", seconds(first), b.over.Seconds()/float64(b.jobs))
	}
	queue, started := `'`+strings.ReplaceAll(b.queue, `'`, `''`)+`'`, "NULL"
	if b.queues > 0 {
		queue += fmt.Sprintf(" || (i %% %d)", b.queues)
	}
	if b.state == "running" || b.state == "finished" {
		started = at(b.due)
	}
	db.Exec(fmt.Sprintf(`INSERT INTO seed WITH RECURSIVE series (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM series WHERE i + 1 < %d)
		SELECT %d + i, %s, '%s', %s, %s, %s, '{"card": "%s"}' FROM series`,
		b.jobs, db.jobs+1, queue, b.state, at(b.created), at(b.due), started, sourcetest.Payload))
	db.jobs += b.jobs
	db.Exec(db.Load + "; DELETE FROM seed")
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
