package testenv

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// A Postgres is a real PostgreSQL server that trusts its user "postgres".
type Postgres struct {
	*Process
	Addr      string
	URL       string
	databases atomic.Int32
}

// StartPostgres starts an empty server. Its time zone is not UTC, so that a
// query that confuses the two fails.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	initdb := Need(t, append([]string{"initdb"}, debian...)...)
	dir, attr := UnprivilegedDir(t)

	create := exec.Command(initdb, "-D", dir, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
	create.SysProcAttr, create.Dir = attr, dir
	if out, err := create.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}

	addr := FreeAddr(t)
	_, port, _ := net.SplitHostPort(addr)
	serve := exec.Command(filepath.Join(filepath.Dir(initdb), "postgres"), "-D", dir, "-h", "127.0.0.1", "-p", port,
		"-k", "", "-F", "-c", "timezone=Asia/Kolkata")
	serve.SysProcAttr, serve.Dir = attr, dir
	p := &Postgres{Process: Start(t, serve), Addr: addr, URL: postgresURL(addr, "postgres")}
	t.Cleanup(func() { p.Signal(syscall.SIGINT) }) // SIGTERM would wait for the clients.
	Eventually(t, time.Minute, "PostgreSQL to start", func() bool { return p.exec(t.Context(), "SELECT 1") == nil })
	return p
}

// NewDatabase creates an empty database and returns its URL.
func (p *Postgres) NewDatabase(t testing.TB) string {
	t.Helper()
	name := fmt.Sprintf("test%d", p.databases.Add(1))
	if err := p.exec(t.Context(), "CREATE DATABASE "+name); err != nil {
		t.Fatal(err)
	}
	return postgresURL(p.Addr, name)
}

func (p *Postgres) exec(ctx context.Context, sql string) error {
	conn, err := pgx.Connect(ctx, p.URL)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	_, err = conn.Exec(ctx, sql)
	return err
}

func postgresURL(addr, database string) string {
	return "postgres://postgres@" + addr + "/" + database + "?sslmode=disable"
}

// UnprivilegedDir returns a temporary directory and the attributes of a process
// that owns it, for programs that refuse to run as root.
func UnprivilegedDir(t testing.TB) (string, *syscall.SysProcAttr) {
	t.Helper()
	dir, err := os.MkdirTemp("", "spillway-test-") //nolint:usetesting // Other users cannot enter t.TempDir.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if os.Geteuid() != 0 {
		return dir, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		t.Fatal(err)
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	if err := os.Chown(dir, uid, gid); err != nil {
		t.Fatal(err)
	}
	return dir, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
}
