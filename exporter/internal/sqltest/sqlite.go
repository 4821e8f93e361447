package sqltest

import (
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite" // For sql.Open.

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/internal/testenv"
)

// SQLite is the engine for files in WAL mode, which the application keeps open.
type SQLite struct{}

func (SQLite) String() string { return "SQLite" }

// File returns the path in a SQLite database's URL.
func File(url string) string { return strings.TrimPrefix(url, "sqlite3:") }

func (SQLite) create(t testing.TB, template string) string {
	dir, _ := testenv.UnprivilegedDir(t) // Its name, unlike a test's, needs no escaping.
	var content string
	if template != "" {
		content = readFile(t, File(template))
	}
	return "sqlite3:" + testenv.WriteFile(t, dir, "queue.sqlite3", content)
}

func (SQLite) connect(t testing.TB, url string) *sql.DB {
	testenv.Slow(t, "SQLite")
	return connect(t, "sqlite", File(url), `PRAGMA busy_timeout = 60000; PRAGMA synchronous = off; PRAGMA journal_mode = wal`)
}

func (SQLite) translate(sql string) string {
	sql = strings.NewReplacer("bigserial", "integer", " CASCADE", "").Replace(plainTypes(sql))
	return macro(macro(sql, "at", "datetime(${1}, 'unixepoch', 'subsec')"), "unix", "unixepoch(${1})")
}

func (SQLite) analyze(*DB) {} // Neither Rails nor Laravel does.

func (SQLite) complete(db *DB, h *sourcetest.Harness) {
	// A checkpoint would change the one, and a write the other.
	h.Dump = func() string {
		return readFile(db.t, File(db.URL)) + readFile(db.t, File(db.URL)+"-wal")
	}
}

// mount returns a URL that reaches a database through a link to its directory, and a function that removes the link.
func mount(t testing.TB, url string) (linked string, cut func() (restore func())) {
	link := filepath.Join(t.TempDir(), "storage")
	restore := func() { must(t, os.Symlink(filepath.Dir(File(url)), link)) }
	restore()
	return "sqlite3:" + filepath.Join(link, filepath.Base(url)), func() func() {
		must(t, os.Remove(link))
		return restore
	}
}

func readFile(t testing.TB, path string) string {
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (SQLite) contract(t *testing.T, s *Server) {
	mail := exporter.Queue{Name: "mail", Jobs: 1, Latency: time.Minute}
	alone := func(t *testing.T, path string, want ...string) {
		t.Helper()
		if got, _ := filepath.Glob(path + "*"); !slices.Equal(got, want) {
			t.Errorf("the files are %q, want %q", got, want)
		}
	}
	s.Run(t, "nothing is created beside a file that is closed", func(t *testing.T, db *DB, src exporter.Source) {
		db.Add("mail", "ready", time.Minute, time.Minute)
		db.Disconnect()
		db.Want(src, mail)
		alone(t, File(db.URL), File(db.URL))
	})
	s.Run(t, "a file that is missing, replaced or no database", func(t *testing.T, db *DB, src exporter.Source) {
		db.Want(src, exporter.Queue{Name: "mail"})
		db.Disconnect()
		restored := s.NewDB(t)
		restored.Add("mail", "ready", time.Minute, time.Minute)
		restored.Disconnect()
		path := File(db.URL)
		must(t, os.Rename(File(restored.URL), path))
		db.Want(src, mail)

		must(t, os.Remove(path))
		sourcetest.Fails(t, src, path+" does not exist")
		alone(t, path)
		must(t, os.WriteFile(path, []byte(strings.Repeat(sourcetest.Payload, 100)), 0o600))
		sourcetest.Fails(t, src, "not a database")
		sourcetest.Fails(t, db.Open("sqlite3:"+filepath.Dir(path), ""), "is not a file")
	})
	s.Run(t, "a link leads to the log too", func(t *testing.T, db *DB, _ exporter.Source) {
		db.Add("mail", "ready", time.Minute, time.Minute)
		link := filepath.Join(filepath.Dir(File(db.URL)), "what? 100% #1")
		must(t, os.Symlink(File(db.URL), link))
		db.Want(db.Open("sqlite3:"+filepath.Dir(link)+"/what%3F 100%25 #1?timeout=5000", ""), mail)
	})
	s.Run(t, "an open write neither shows nor holds up a read", func(_ *testing.T, db *DB, src exporter.Source) {
		db.Add("mail", "ready", time.Minute, time.Minute)
		db.Exec("BEGIN EXCLUSIVE")
		db.Add("mail", "ready", time.Hour, time.Hour)
		db.Want(src, mail)
	})
}
