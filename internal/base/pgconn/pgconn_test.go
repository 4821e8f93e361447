package pgconn_test

import (
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/base/pgconn"
	"github.com/spillway/spillway/internal/testenv"
)

func TestBadURLsNameTheCauseButNotThePassword(t *testing.T) {
	for url, want := range map[string]string{
		" ":                                        "url is required",
		"redis://:hunter2@127.0.0.1/0":             "want postgres://",
		"postgres:hunter2":                         "want postgres://",
		"host=127.0.0.1 password=hunter2":          "want postgres://",
		"postgres://u:hunter2#x@127.0.0.1/db":      "percent-encode",
		"postgres://u:hunter2@127.0.0.1:99999/db":  "port",
		"postgres://u:hunter2@127.0.0.1?sslmode=x": "sslmode",
		"postgres://127.0.0.1/db?password=hunter2&sslmode=verify-full&sslrootcert=/no/ca.pem": "/no/ca.pem",
	} {
		_, err := pgconn.Open(url)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Open(%q) = %v, want an error with %q and no password", url, err, want)
		}
	}
}

func TestOpenDoesNotConnect(t *testing.T) {
	pool, err := pgconn.Open("postgres://u:hunter2@" + testenv.FreeAddr(t) + "/db?pool_max_conns=9")
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	if n := pool.Stat().MaxConns(); n != 2 {
		t.Errorf("the pool allows %d connections, want 2", n)
	}
	if err := pool.Ping(t.Context()); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("Ping = %v, want an error without the password", err)
	}
}

func TestURLsAsApplicationsWriteThem(t *testing.T) {
	url := testenv.StartPostgres(t).URL
	rest := strings.TrimPrefix(url, "postgres")
	for _, url := range []string{
		" " + url + "\n",
		"postgresql" + rest + "&schema=public&pgbouncer=true",
		"postgis" + rest + "&pool=5&encoding=unicode",
		"ecto" + rest + "&pool_size=10",
	} {
		pool, err := pgconn.Open(url)
		if err != nil {
			t.Fatal(err)
		}
		var name string
		if err := pool.QueryRow(t.Context(), "SHOW application_name").Scan(&name); err != nil || name != "spillway" {
			t.Errorf("%q: application_name = %q, %v", url, name, err)
		}
		pool.Close()
	}
}
