package dburl_test

import (
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/spillway/spillway/internal/base/dburl"
	"github.com/spillway/spillway/internal/testenv"
)

const password = "hunter2"

// check compares a result, or else the error, which must not have the password.
func check(t *testing.T, url, got string, err error, want string) {
	t.Helper()
	cause, fails := strings.CutPrefix(want, "error: ")
	if fails && (err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), password)) || !fails && (err != nil || got != want) {
		t.Errorf("%s\n got %q, %v\nwant %s", url, got, err, want)
	}
}

func TestSQLite(t *testing.T) {
	t.Chdir("/usr")
	for url, want := range map[string]string{
		"sqlite3:storage/queue.sqlite3":              "/usr/storage/queue.sqlite3",
		"\tsqlite3:./queue.db?pool=5&timeout=5000\n": "/usr/queue.db",
		"sqlite3:/data/queue.db":                     "/data/queue.db",
		"sqlite3:///data/my%20queue@1.db":            "/data/my queue@1.db",
		"sqlite3:////data/queue.db":                  "/data/queue.db",
		"sqlite3://localhost/data/queue.db":          "/data/queue.db",
		"sqlite3:file:queue.db?mode=rwc":             "/usr/queue.db",
		"sqlite:queue.db":                            "/usr/queue.db",
		"sqlite:////data/queue.db?journal_mode=wal":  "/data/queue.db",
		"sqlite:///data/queue.db":                    "error: Laravel a relative one",
		"sqlite3://storage/queue.db":                 "error: is a host",
		"sqlite3::memory:":                           "error: in memory",
		"sqlite3:file:queue?mode=memory":             "error: in memory",
		"sqlite3:":                                   "error: no path",
		"sqlite3:100%.db":                            "error: stray %",
		"sqlite3:queue.db?key=" + password:           "error: the option key",
		"sqlite3:queue.db?_pragma=wal_checkpoint(1)": "error: the option _pragma",
	} {
		got, err := dburl.SQLite(url)
		check(t, url, got, err, want)
	}
}

func TestMySQL(t *testing.T) {
	for url, want := range map[string]string{
		"mysql2://app:p%40ss+@db/shop?reconnect=true&encoding=utf8mb4&pool=5": "app:p@ss+ tcp db:3306 shop",
		"trilogy://app@[::1]:3307/shop?read_timeout=5":                        "app: tcp [::1]:3307 shop",
		"jdbc:mariadb://db/shop?user=app&password=a+b&serverTimezone=UTC":     "app:a+b tcp db:3306 shop",
		"mysql+pymysql:///shop?unix_socket=%2Frun%2Fm.sock&charset=utf8":      ": unix /run/m.sock shop",
		"MYSQL://db/shop?socket=/run/m.sock&username=app":                     "app: tcp db:3306 shop",
		"mysql://app:hunter2#1@db/shop":                                       "error: percent-encode",
		"mysql://app:hunter2@db:99999/shop":                                   "error: port is invalid",
		"mysql:shop":                                                          "error: want mysql://",
		"mysql://db/shop?hunter2":                                             "error: want name=value",
		"mysql://db/shop?sslcipher=hunter2":                                   "error: the option sslcipher",
		"mysql://db/shop?init_command=USE%20other":                            "error: the option init_command",
		"mysql://db/shop?prefix=app_":                                         "error: the option prefix",
		"mysql://db/shop?ssl-mode=hunter2":                                    "error: the option ssl-mode",
		"mysql://db/shop?sslca=/nowhere":                                      "error: the option sslca",
		"mysql://db/shop?sslkey=/nowhere":                                     "error: the option sslkey",
		"mysql://db/shop?enable_cleartext_plugin=true":                        "error: unencrypted",
	} {
		var got string
		cfg, err := dburl.MySQL(url)
		if err == nil && dburl.IsMySQL(url) {
			got = fmt.Sprintf("%s:%s %s %s %s", cfg.User, cfg.Passwd, cfg.Net, cfg.Addr, cfg.DBName)
		}
		check(t, url, got, err, want)
	}
}

// selfSigned makes NAME.pem and NAME.key, which are valid for localhost but not for 127.0.0.1.
func selfSigned(t *testing.T, dir, name string) (cert, key string) {
	cert, key = filepath.Join(dir, name+".pem"), filepath.Join(dir, name+".key")
	out, err := exec.Command(testenv.Need(t, "openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN="+name,
		"-addext", "subjectAltName=DNS:localhost", "-out", cert, "-keyout", key).CombinedOutput()
	if err != nil || os.Chmod(key, 0o644) != nil {
		t.Fatalf("openssl: %v\n%s", err, out)
	}
	return cert, key
}

// connect says whether a connection is "encrypted" or "plain".
func connect(t *testing.T, url string) (string, error) {
	cfg, err := dburl.MySQL(url)
	if err != nil {
		return "", err
	}
	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		return "", err
	}
	db := sql.OpenDB(connector)
	defer func() { _ = db.Close() }()
	var name, cipher string
	err = db.QueryRowContext(t.Context(), `SHOW STATUS LIKE 'Ssl_cipher'`).Scan(&name, &cipher)
	if cipher == "" {
		return "plain", dburl.ExplainMySQL(err)
	}
	return "encrypted", err
}

func TestTLSAndPasswords(t *testing.T) {
	dir, _ := testenv.UnprivilegedDir(t)
	ca, key := selfSigned(t, dir, "server")
	client, clientKey := selfSigned(t, dir, "client")
	server := testenv.StartMySQL(t, "--ssl-cert="+ca, "--ssl-key="+key, "--ssl-ca="+client)
	server.Exec(t, `CREATE USER app IDENTIFIED BY 'hunter2'; CREATE USER certified IDENTIFIED BY 'hunter2' REQUIRE X509`)
	_, port, _ := net.SplitHostPort(server.Addr)
	byName, byAddress := "mysql2://app:hunter2@localhost:"+port+"?", "mysql2://app:hunter2@"+server.Addr+"?"
	certified := "mysql2://certified:hunter2@" + server.Addr + "?"
	const unknown, misnamed = "error: add sslca", "error: 127.0.0.1"
	for url, want := range map[string]string{
		byName:                                                   "encrypted",
		byName + "ssl_mode=disabled":                             "plain",
		byName + "ssl-mode=REQUIRED":                             "encrypted",
		byName + "useSSL=false&sslMode=REQUIRED":                 "encrypted",
		byName + "socket=" + server.Socket:                       "plain",
		byName + "ssl_mode=verify_ca":                            unknown,
		byName + "ssl_mode=SSL_MODE_VERIFY_IDENTITY":             unknown,
		byName + "sslaccept=strict":                              unknown,
		byName + "sslverify=true":                                unknown,
		byName + `ssl={"rejectUnauthorized":true}`:               unknown,
		byName + "tls=true":                                      unknown,
		byName + "sslca=" + client:                               unknown,
		byName + "ssl_mode=verify_identity&ssl_ca=" + ca:         "encrypted",
		byName + "sslaccept=strict&sslcert=" + ca:                "encrypted",
		byAddress + "sslca=" + ca:                                "encrypted",
		byAddress + "ssl_mode=verify_ca&sslcapath=" + dir:        "encrypted",
		byAddress + "ssl_mode=verify_identity&sslca=" + ca:       misnamed,
		certified + "sslcert=" + client + "&sslkey=" + clientKey: "encrypted",
		certified:                             "error: Access denied",
		"mysql://app:hunter23@" + server.Addr: "error: Access denied",
	} {
		got, err := connect(t, url)
		check(t, url, got, err, want)
	}

	plain := testenv.StartMySQL(t, "--loose-skip-ssl", "--loose-tls-version=")
	for options, want := range map[string]string{"": "plain", "ssl=true": "error: does not support TLS", "sslca=" + ca: "error: does not support TLS"} {
		got, err := connect(t, "mysql://root@"+plain.Addr+"?"+options)
		check(t, options, got, err, want)
	}
}
