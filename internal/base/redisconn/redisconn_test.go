package redisconn_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/base/redisconn"
	"github.com/spillway/spillway/internal/testenv"
)

func TestOpenRefusesBadURLs(t *testing.T) {
	for url, cause := range map[string]string{
		" ":                                  "url is empty",
		"localhost:6379":                     "want redis://",
		"redis:hunter2":                      "want redis://",
		"postgres://me:hunter2@localhost/db": "want redis://",
		"redis+sentinel://localhost/main":    "master_name=NAME",
		"redis://:hunter2#x@localhost":       "percent-encode",
		"redis://:hunter2@localhost/jobs":    "database number",
		"redis://localhost?db=hunter2":       "database number",
		"redis://localhost?pasword=hunter2":  "unknown option pasword",
		"redis://localhost?master_name=":     "master_name is empty",

		"redis://localhost?master_name=m&addr=hunter2":        "valid options",
		"redis://localhost?master_name=m&route_randomly=true": "not allowed",

		"redis://localhost?keyPrefix=hunter2":           "unknown option keyPrefix",
		"redis://localhost?tls=hunter2":                 "option tls",
		"unix:///tmp/redis.sock?tls=true":               "option tls",
		"redis://localhost?ssl_ca_certs=ca.pem":         "want rediss://",
		"rediss://localhost?ssl_ca_certs=/no/ca.pem":    "/no/ca.pem",
		"rediss://localhost?ssl_ca_data=hunter2":        "option ssl_ca_data",
		"rediss://localhost?ssl_password=hunter2":       "option ssl_password",
		"rediss://localhost?ssl_validate_ocsp=true":     "option ssl_validate_ocsp",
		"rediss://localhost?ssl_check_hostname=hunter2": "option ssl_check_hostname",
		"rediss://localhost?ssl_keyfile=key.pem":        "ssl_certfile",
	} {
		_, err := redisconn.Open(url, false)
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Open(%q): %v; want %q and no password", url, err, cause)
		}
	}
}

func TestOpenTakesURLsAsApplicationsHaveThem(t *testing.T) {
	r := testenv.StartRedis(t)
	for _, url := range []string{
		" redis://" + r.Addr + "\r\n",
		"REDIS://" + r.Addr + "/",
		r.URL + "?family=0",
		r.URL + "?ssl_cert_reqs=none",
		r.URL + "?socket_timeout=2.5&health_check_interval=30&retry_on_timeout=True&decode_responses=yes&protocol=3",
		r.URL + "?maxRetriesPerRequest=null&enableReadyCheck=false&connectTimeout=10000&tls=false",
		r.URL + "?dial_timeout=3&read_timeout=6s&pool_size=50",
		"redis://default@" + r.Addr,
		"redis://h@" + r.Addr,
	} {
		if err := get(t, url); !strings.Contains(err.Error(), connected) {
			t.Errorf("%q: %v", url, err)
		}
	}
}

func TestEachClientsWayToGiveAPassword(t *testing.T) {
	r := testenv.StartRedis(t, "--requirepass", "a/b", "--user", "app", "on", ">pw", "+@all", "~*")
	for _, url := range []string{
		"redis://a%2Fb@" + r.Addr,
		"redis://:a%2Fb@" + r.Addr + "?password=not-this",
		r.URL + "?password=a%2Fb",
		r.URL + "?username=app&password=pw",
		"redis://app@" + r.Addr + "?password=pw",
		"redis://:pw@" + r.Addr + "?username=app",
	} {
		if err := get(t, url); !strings.Contains(err.Error(), connected) {
			t.Errorf("%q: %v", url, err)
		}
	}
}

func TestExplainNamesTheFix(t *testing.T) {
	locked := testenv.StartRedis(t, "--requirepass", "right", "--user", "limited", "on", ">pw", "+ping")
	// The cluster bus listens too, by default 10,000 ports higher, where there may be no port.
	_, bus, _ := strings.Cut(testenv.FreeAddr(t), ":")
	cluster := testenv.StartRedis(t, "--cluster-enabled", "yes", "--cluster-port", bus)
	for url, fix := range map[string]string{
		locked.URL:                          "user name and password",
		"redis://:wrong@" + locked.Addr:     "user name and password",
		"redis://limited:pw@" + locked.Addr: "lacks a permission",
		cluster.URL:                         "Redis Cluster",
	} {
		if err := redisconn.Explain(get(t, url)); !strings.Contains(err.Error(), fix) {
			t.Errorf("%s: %v; want %q", url, err, fix)
		}
	}
	if err := redisconn.Explain(nil); err != nil {
		t.Errorf("Explain(nil) = %v", err)
	}
}

func TestADeadServerIsNotDialledOverAndOver(t *testing.T) {
	var log testenv.Buffer
	redisconn.LogTo(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	if err := get(t, "redis://"+testenv.FreeAddr(t)); !strings.Contains(err.Error(), "refused") {
		t.Error(err)
	}
	if got := log.String(); !strings.Contains(got, "level=DEBUG") || !strings.Contains(got, "after 1 attempt") {
		t.Errorf("go-redis logged %q", got)
	}
}

// connected is the error of get when all is well.
const connected = "redis: nil"

// get reads a key that does not exist, so there is always an error.
func get(t *testing.T, url string) error {
	t.Helper()
	client, err := redisconn.Open(url, false)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = client.Close() }()
	return client.Get(t.Context(), "absent").Err()
}
