package sqltest

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/testenv"
)

// throughPooler has two sources and an application share one server connection.
// Prepared statements would collide on it, and session settings would leak.
func throughPooler(t *testing.T, db *DB, _ exporter.Source) {
	db.Add("mail", "ready", time.Minute, time.Minute)
	pooled := startPooler(t, db.URL)
	app := Connect(t, pooled+"&application_name=app")
	session := func() (state string) {
		if err := app.QueryRow(t.Context(), `
			SELECT concat_ws(' ', pg_backend_pid(), (SELECT count(*) FROM pg_prepared_statements),
				(SELECT count(*) FROM pg_cursors WHERE name <> ''), md5(string_agg(setting, ',' ORDER BY name)))
			FROM pg_settings`, pgx.QueryExecModeExec).Scan(&state); err != nil {
			t.Fatal(err)
		}
		return state
	}

	before := session()
	first, second := db.Open(pooled, ""), db.Open(pooled, "")
	for _, src := range []exporter.Source{first, second, first} {
		db.Want(src, exporter.Queue{Name: "mail", Jobs: 1, Latency: time.Minute})
	}
	if after := session(); after != before {
		t.Errorf("backend, statements, cursors and settings were %q, and are now %q", before, after)
	}
}

// startPooler puts pgbouncer in transaction mode before a database, and returns its URL.
func startPooler(t testing.TB, url string) string {
	t.Helper()
	pgbouncer := testenv.Need(t, "pgbouncer", "/usr/sbin/pgbouncer")
	u := parse(t, url)
	addr := testenv.FreeAddr(t)
	_, port, _ := net.SplitHostPort(addr)
	dir, attr := testenv.UnprivilegedDir(t)
	ini := filepath.Join(dir, "pgbouncer.ini")
	if err := os.WriteFile(ini, []byte(`[databases]
* = host=127.0.0.1 port=`+u.Port()+` user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = `+port+`
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 1
`), 0o644); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(pgbouncer, ini)
	cmd.SysProcAttr, cmd.Dir = attr, dir
	testenv.Start(t, cmd).WaitListening(t, addr)
	u.Host = addr
	return u.String()
}
