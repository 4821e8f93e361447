package sqltest

import (
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/internal/testenv"
)

// Standby checks, as a role with no privilege but to read the jobs, that a
// standby is read only while it is up to date.
func Standby(t *testing.T, db *DB, _ exporter.Source) {
	db.Grant()
	db.Add("mail", "ready", time.Minute, time.Minute)
	u := parse(t, db.URL)
	u.Host = startStandby(t, db)
	admin := u.String()
	u.User = parse(t, db.Reader()).User
	src := db.Open(u.String(), "")
	awaitJobs := func(want int64) {
		testenv.Eventually(t, time.Minute, "the standby to be read", func() bool {
			snap, err := src.Read(t.Context())
			return err == nil && sourcetest.Queue(snap, "mail").Jobs == want
		})
	}
	awaitError := func(cause string) {
		testenv.Eventually(t, time.Minute, "the read to fail", func() bool { _, err := src.Read(t.Context()); return err != nil })
		sourcetest.Fails(t, src, cause)
	}
	awaitJobs(1) // It has replayed no transaction since it started, so it cannot tell how old its data is.

	Exec(t, admin, "SELECT pg_wal_replay_pause()")
	db.Add("mail", "ready", time.Minute, time.Minute)
	awaitError("lags its primary")
	Exec(t, admin, "SELECT pg_wal_replay_resume()")
	awaitJobs(2)

	Exec(t, admin, "ALTER SYSTEM SET primary_conninfo = ''")
	Exec(t, admin, "SELECT pg_reload_conf()")
	awaitError("not receiving")
}

// startStandby copies the database's server, and returns the copy's address.
func startStandby(t *testing.T, db *DB) string {
	bin := db.Text(`SELECT setting FROM pg_config WHERE name = 'BINDIR'`)
	dir, attr := testenv.UnprivilegedDir(t)
	backup := exec.Command(filepath.Join(bin, "pg_basebackup"), "-d", db.URL, "-D", "data", "-R", "--checkpoint=fast", "--no-sync")
	backup.SysProcAttr, backup.Dir = attr, dir
	testenv.Output(t, backup)

	u := parse(t, db.URL)
	u.Host = testenv.FreeAddr(t)
	serve := exec.Command(filepath.Join(bin, "postgres"), "-D", "data", "-h", "127.0.0.1", "-p", u.Port(), "-k", "", "-F")
	serve.SysProcAttr, serve.Dir = attr, dir
	standby := testenv.Start(t, serve)
	t.Cleanup(func() { standby.Signal(syscall.SIGINT) }) // SIGTERM would wait for the clients.
	testenv.Eventually(t, time.Minute, "the standby to start", func() bool {
		conn, err := pgx.Connect(t.Context(), u.String())
		return err == nil && conn.Close(t.Context()) == nil
	})
	return u.Host
}
