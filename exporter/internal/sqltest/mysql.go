package sqltest

import (
	"database/sql"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/internal/testenv"
)

// MySQL is the engine for MariaDB or MySQL.
type MySQL struct {
	*testenv.MySQL
	databases int
}

// StartMySQL starts a server with the users app, who may do anything, and reader, who has no grant.
func StartMySQL(t testing.TB, args ...string) *MySQL {
	t.Helper()
	m := &MySQL{MySQL: testenv.StartMySQL(t, args...)}
	m.Exec(t, fmt.Sprintf(`CREATE USER app IDENTIFIED BY '%[1]s', reader IDENTIFIED BY '%[1]s'; GRANT ALL ON *.* TO app`, sourcetest.Password))
	return m
}

func (*MySQL) String() string { return "MySQL" }

func (m *MySQL) create(t testing.TB, template string) string {
	m.databases++
	name := fmt.Sprint("test", m.databases)
	m.Exec(t, "CREATE DATABASE "+name)
	if template != "" {
		from := parse(t, template).Path[1:]
		for _, table := range (&DB{t: t, conn: m.Root}).rows("SHOW TABLES FROM " + from) {
			m.Exec(t, fmt.Sprintf("CREATE TABLE %[1]s.%[3]s LIKE %[2]s.%[3]s", name, from, table))
		}
	}
	return "mysql2://app:" + sourcetest.Password + "@" + m.Addr + "/" + name
}

func (m *MySQL) connect(t testing.TB, url string) *sql.DB {
	return connect(t, "mysql", m.DSN(parse(t, url).Path[1:]), `SET time_zone = '+00:00', sql_mode = 'ANSI_QUOTES,PIPES_AS_CONCAT,STRICT_ALL_TABLES'
		/*M! , max_recursive_iterations = 2000000 */ /*!80000 , cte_max_recursion_depth = 2000000 */`)
}

var timeType = regexp.MustCompile(`\btimestamp(tz)?\b`)

// plainTypes replaces the types that only PostgreSQL has with those that Rails uses elsewhere.
func plainTypes(sql string) string {
	return strings.ReplaceAll(timeType.ReplaceAllString(sql, "datetime(6)"), "jsonb", "text")
}

func (*MySQL) translate(sql string) string {
	sql = strings.NewReplacer("bigserial", "bigint AUTO_INCREMENT", "$1", "?").Replace(plainTypes(sql))
	return macro(macro(sql, "at", "from_unixtime(${1})"), "unix", "floor(unix_timestamp(${1}))")
}

func (*MySQL) analyze(db *DB) {
	db.Exec("ANALYZE TABLE " + strings.Join(db.rows("SHOW TABLES"), ", "))
}

// reader grants the user reader a privilege on the database, and returns its URL.
func (*MySQL) reader(db *DB, privilege string) string {
	u := parse(db.t, db.URL)
	db.Exec("GRANT " + privilege + " ON " + u.Path[1:] + ".* TO reader")
	u.User = url.UserPassword("reader", sourcetest.Password)
	return u.String()
}

func (m *MySQL) complete(db *DB, h *sourcetest.Harness) {
	h.Dump = func() string { return db.dump("SHOW TABLES") }
	h.ReadOnly = func() exporter.Source { return db.Open(m.reader(db, "SELECT"), "") }
	h.Denied = func() (exporter.Source, string) { return db.Open(m.reader(db, "INSERT"), ""), "grant this user SELECT" }
	h.At = func(addr string) exporter.Source { return db.Open(db.at(addr), "") }
}

func (m *MySQL) contract(t *testing.T, s *Server) {
	s.Run(t, "a limit on rows that the server sets hides nothing", func(t *testing.T, db *DB, src exporter.Source) {
		db.Add("mail", "ready", time.Minute, time.Minute)
		db.Add("reports", "ready", time.Minute, time.Minute)
		db.Exec("SET GLOBAL sql_select_limit = 1")
		defer db.Exec("SET GLOBAL sql_select_limit = DEFAULT")
		if got := sourcetest.Read(t, sourcetest.Watching(src, "*")).Queues; len(got) != 2 {
			t.Errorf("got %+v", got)
		}
	})
	if s.OwnQuery {
		return
	}
	s.Run(t, "spellings of one name", spellings)
	s.Run(t, "schema names another database", func(t *testing.T, db *DB, _ exporter.Source) {
		db.Add("mail", "ready", time.Minute, time.Minute)
		u := parse(t, db.URL)
		schema := u.Path[1:]
		u.Path = ""
		db.Want(db.Open(u.String(), schema), exporter.Queue{Name: "mail", Jobs: 1, Latency: time.Minute})
		sourcetest.Fails(t, db.Open(u.String(), ""), "No database selected")
		sourcetest.Fails(t, db.Open(u.String(), "a`b"), "`a``b`")
	})
}

func spellings(_ *testing.T, db *DB, src exporter.Source) {
	for _, name := range []string{"Mail", "mail", "MAIL", "Reports_eu", "Other"} {
		db.Add(name, "ready", time.Minute, time.Minute)
	}
	waiting := func(name string, jobs int64) exporter.Queue {
		return exporter.Queue{Name: name, Jobs: jobs, Latency: time.Minute}
	}
	db.Want(src, waiting("Mail", 1), waiting("mail", 1), waiting("MAIL", 1))
	db.Want(sourcetest.Watching(src, "mail", "reports*"), waiting("mail", 3), waiting("reports_eu", 1), waiting("Other", 1))

	// Where the collation tells them apart, so do the workers.
	for _, table := range db.rows("SHOW TABLES") {
		db.Exec("ALTER TABLE " + table + " CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_bin")
	}
	db.Want(sourcetest.Watching(src, "mail"), waiting("Mail", 1), waiting("mail", 1))
}

// Replica checks that a replica is read only while it is up to date. The server must keep a binary log.
func (m *MySQL) Replica(t *testing.T, db *DB, _ exporter.Source) {
	db.Add("mail", "ready", time.Minute, time.Minute)
	replica := testenv.StartMySQL(t, "--read-only")
	host, port, _ := net.SplitHostPort(m.Addr)
	change := func(settings string) {
		sql := "CHANGE MASTER TO " + settings
		if !strings.Contains(db.Text("version()"), "MariaDB") {
			sql = "CHANGE REPLICATION SOURCE TO SOURCE_SSL = 1, " + strings.ReplaceAll(settings, "MASTER", "SOURCE")
		}
		replica.Exec(t, sql+"; START REPLICA")
	}
	reader := parse(t, m.reader(db, "SELECT"))
	reader.Host = replica.Addr
	change(fmt.Sprintf(`MASTER_HOST = '%s', MASTER_PORT = %s, MASTER_USER = 'app', MASTER_PASSWORD = '%s'`, host, port, sourcetest.Password))

	src := db.Open(db.at(replica.Addr), "")
	await := func(src exporter.Source, cause string) {
		testenv.Eventually(t, time.Minute, "the replica to give "+cause, func() bool {
			snap, err := src.Read(t.Context())
			return strings.Contains(fmt.Sprint(sourcetest.Queue(snap, "mail").Jobs, " jobs, ", err), cause)
		})
	}
	await(src, "1 jobs, <nil>")
	await(db.Open(reader.String(), ""), "does not say whether it is up to date")

	replica.Exec(t, "STOP REPLICA")
	sourcetest.Fails(t, src, "not following its primary")
	// The replica holds back a write that seems to be a minute old.
	change("MASTER_DELAY = 3600")
	db.Exec("SET TIMESTAMP = unix_timestamp() - 60")
	db.Add("mail", "ready", time.Minute, time.Minute)
	await(src, "lags its primary")
}
