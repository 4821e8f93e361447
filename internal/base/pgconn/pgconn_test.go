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

		"postgres://u:hunter2,x/y@127.0.0.1/db":                           "percent-encode",
		"jdbc:postgresql://127.0.0.1/db?password=hunter2&ssl=maybe":       "option ssl",
		"postgres://127.0.0.1/db?password=%hunter2":                       "percent-encode",
		"postgres://127.0.0.1/db?password=a&hunter2":                      "name=value",
		"postgres://127.0.0.1/db?connect_timeout=hunter2":                 "option connect_timeout",
		"postgres://127.0.0.1/db?gssencmode=require":                      "option gssencmode",
		"postgres://127.0.0.1/db?sslMode=hunter2":                         "option sslMode",
		"postgres://127.0.0.1/db?sslaccept=hunter2":                       "option sslaccept",
		"postgres://127.0.0.1/db?sslidentity=a.p12&sslpassword=hunter2":   "option sslidentity",
		"postgres://127.0.0.1/db?sslfactory=com.example.Mine":             "option sslfactory",
		"postgres://127.0.0.1/db?oauth_client_secret=hunter2":             "option oauth_client_secret",
		"postgres://127.0.0.1/db?ssl_min_protocol_version=hunter2":        "option ssl_min_protocol_version",
		"postgres://127.0.0.1/db?sslmode=verify-full&sslcrl=/no/list.pem": "/no/list.pem",
		"postgres://127.0.0.1/db?hostaddr=hunter2":                        "option hostaddr",
		"postgres://127.0.0.1/db?hostaddr=127.0.0.1,127.0.0.2":            "option hostaddr",
		"postgres:///db?host=/tmp&hostaddr=127.0.0.1&sslmode=require":     "option hostaddr",
		"postgres:///db?host=/tmp&requirepeer=postgres":                   "option requirepeer",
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

// query returns the one value that sql gives, or "error: " and what went wrong.
func query(t *testing.T, url, sql string) (value string) {
	t.Helper()
	pool, err := pgconn.Open(url)
	if err == nil {
		defer pool.Close()
		err = pool.QueryRow(t.Context(), sql).Scan(&value)
	}
	if err != nil {
		return "error: " + err.Error()
	}
	return value
}

func TestURLsAsApplicationsWriteThem(t *testing.T) {
	p := testenv.StartPostgres(t)
	_, port, _ := strings.Cut(p.Addr, ":")
	rest := strings.TrimPrefix(p.URL, "postgres")
	const public = `"$user", public`
	for url, searchPath := range map[string]string{
		" " + p.URL + "\n": public,
		p.URL + "&keepalives=1&keepalives_idle=60&gssencmode=disable&tcp_user_timeout=9&fallback_application_name=a&requirepeer=a&&": public,
		"postgis" + rest + "&pool=5&encoding=unicode&reconnect=true&min_messages=warning&schema_search_path=a,b":                     "a,b",
		"ecto" + rest + "&pool_size=10&ssl=false&queue_target=5000&prepare=unnamed":                                                  public,
		"postgresql" + rest + "&schema=x&pgbouncer=true&socket_timeout=5&statement_cache_size=0":                                     public,
		p.URL + "&uselibpqcompat=true&query_timeout=5&idleTimeoutMillis=5&options=-c+search_path%3Da":                                "a",
		p.URL + "&pool_max_conns=9&default_query_exec_mode=cache_statement&search_path=a+b":                                          "a+b",
		p.URL + "&options=-c%20search_path=a": "a",
		"postgresql+psycopg" + rest:           public,
		"jdbc:postgresql://" + p.Addr + "/postgres?user=postgres&currentSchema=a,+b&ApplicationName=a&prepareThreshold=0&targetServerType=master": "a, b",
		"postgres://" + testenv.FreeAddr(t) + "," + p.Addr + "/postgres?username=postgres&load_balance_hosts=random":                              public,
		"postgres://postgres@%2Fno%2Fsocket," + p.Addr + "/postgres":                                                                              public,
		"postgres://postgres@127.0.0.2:1,127.0.0.2:" + port + "/postgres?hostaddr=,127.0.0.1":                                                     public,
	} {
		if got := query(t, url, "SELECT current_setting('application_name') || ' ' || current_setting('search_path')"); got != "spillway "+searchPath {
			t.Errorf("%q: got %s, want the search path %s", url, got, searchPath)
		}
	}
	// Only the server knows its own settings, so it is the server that names the rest.
	if got := query(t, p.URL+"&colour=hunter2", "SELECT ''"); !strings.Contains(got, `"colour"`) || strings.Contains(got, "hunter2") {
		t.Errorf("an unknown option: %s", got)
	}
}

func TestAVariableThatCannotBeHonouredIsNamed(t *testing.T) {
	t.Setenv("PGGSSENCMODE", "require")
	if _, err := pgconn.Open("postgres://127.0.0.1/db"); err == nil || !strings.Contains(err.Error(), "PGGSSENCMODE") {
		t.Errorf("got %v", err)
	}
	pool, err := pgconn.Open("postgres://127.0.0.1/db?gssencmode=disable")
	if err != nil {
		t.Fatalf("the URL does not override the variable: %v", err)
	}
	pool.Close()
}
