package sqlread

import (
	"context"
	"database/sql"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// sqliteApp runs SQL on a new database, which it keeps open, and returns its URL.
func sqliteApp(t *testing.T, setup string) string {
	path := filepath.Join(t.TempDir(), "queue.sqlite3")
	app, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = app.Close() })
	if _, err := app.ExecContext(t.Context(), `PRAGMA synchronous = off;`+setup); err != nil {
		t.Fatal(err)
	}
	return "sqlite3:" + path
}

func inSQLite(t *testing.T, url string, timeout time.Duration, use func(plainSession) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	db, err := Open(url, timeout)
	if err == nil {
		err = db.view(ctx, func(s session) error { return use(s.(plainSession)) })
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestSQLiteHasTheWholeReadUnlessWritersWait(t *testing.T) {
	for _, c := range []struct {
		mode             string
		set, least, most time.Duration
	}{
		{"wal", 0, 8 * time.Minute, 9 * time.Minute},
		{"delete", 0, 8 * time.Minute, 9 * time.Minute},
		{"persist", 0, defaultTimeout, defaultTimeout}, // Its journal stays, so a read takes the lock.
		{"persist", time.Minute, time.Minute, time.Minute},
		{"wal", time.Second, time.Second, time.Second},
	} {
		inSQLite(t, sqliteApp(t, `PRAGMA journal_mode = `+c.mode+`; CREATE TABLE jobs (queue)`), c.set, func(s plainSession) error {
			if s.timeout < c.least || s.timeout > c.most {
				t.Errorf("%+v: a statement has %s", c, s.timeout)
			}
			return nil
		})
	}
}

func TestSQLiteCountsWaitingJobsAlongTheirIndex(t *testing.T) {
	url := sqliteApp(t, `CREATE TABLE ready (queue text, priority int, since datetime); CREATE INDEX by_queue ON ready (queue, priority)`)
	inSQLite(t, url, 0, func(s plainSession) error {
		tables, err := s.describe(t.Context(), System{Needs: []Need{{Table: "ready"}}})
		if err != nil {
			return err
		}
		var plan string
		err = s.run(t.Context(), statement{`EXPLAIN QUERY PLAN ` + Waiting{tables["ready"], "queue", "since"}.count(""), func(row scanner) error {
			var step string
			err := row.Scan(new(int), new(int), new(int), &step)
			plan += step + "\n"
			return err
		}})
		if !strings.Contains(plan, "INDEX by_queue") || strings.Contains(plan, "TEMP") {
			t.Errorf("the plan is:\n%s", plan)
		}
		return err
	})
}
