package testenv

import (
	"database/sql"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql" // For sql.Open.
)

// A MySQL is a real MariaDB server, or MySQL's own if its mysqld comes first in PATH.
type MySQL struct {
	*Process
	Addr, Socket string
	// Root may do anything, and several statements at once.
	Root *sql.DB
}

// StartMySQL starts an empty server with further arguments. Its time zone is not UTC,
// so that a query that confuses the two fails, and its collation ignores case.
func StartMySQL(t testing.TB, args ...string) *MySQL {
	t.Helper()
	mysqld := Need(t, "mysqld", "/usr/sbin/mysqld")
	dir, attr := UnprivilegedDir(t)
	// A server that starts deletes the temporary tables in its tmpdir, including those that another server is using.
	common := []string{"--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--tmpdir=" + dir, "--innodb-flush-log-at-trx-commit=0",
		"--loose-innodb-log-file-size=16M", "--loose-debug-no-sync"}

	create := exec.Command(mysqld, append(common, "--initialize-insecure")...)
	if version, _ := exec.Command(mysqld, "--version").Output(); strings.Contains(string(version), "MariaDB") {
		create = exec.Command(Need(t, "mariadb-install-db"), append(common, "--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve")...)
	}
	create.SysProcAttr, create.Dir = attr, dir
	if out, err := create.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", create.Path, err, out)
	}

	m := &MySQL{Addr: FreeAddr(t), Socket: filepath.Join(dir, "socket")}
	_, port, _ := net.SplitHostPort(m.Addr)
	serve := exec.Command(mysqld, slices.Concat(common, []string{
		"--bind-address=127.0.0.1", "--port=" + port, "--socket=" + m.Socket, "--loose-mysqlx=OFF", "--server-id=" + port,
		"--default-time-zone=+05:30", "--character-set-server=utf8mb4", "--innodb-file-per-table=OFF",
	}, args)...)
	serve.SysProcAttr, serve.Dir = attr, dir
	m.Process = Start(t, serve)
	t.Cleanup(m.Kill) // Nothing is worth the wait for a clean end.
	m.WaitListening(t, m.Addr)

	var err error
	if m.Root, err = sql.Open("mysql", m.DSN("")); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = m.Root.Close() })
	Eventually(t, time.Minute, "MySQL to start", func() bool { return m.Root.PingContext(t.Context()) == nil })
	return m
}

// DSN returns what the driver needs to reach a database as root.
func (m *MySQL) DSN(database string) string {
	return "root@unix(" + m.Socket + ")/" + database + "?multiStatements=true"
}

// Exec runs SQL as root.
func (m *MySQL) Exec(t testing.TB, sql string) {
	t.Helper()
	if _, err := m.Root.ExecContext(t.Context(), sql); err != nil {
		t.Fatalf("%v in:\n%s", err, sql)
	}
}
