package laravel_test

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/exporter/internal/sqltest"
	"github.com/spillway/spillway/exporter/laravel"
	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/internal/service/kinds"
	"github.com/spillway/spillway/internal/testenv"
)

// php returns an interpreter that has Laravel and its drivers.
func php(t testing.TB) string {
	const check = `require 'Illuminate/autoload.php'; exit(count(array_diff(['redis', 'pdo_mysql', 'pdo_pgsql', 'pdo_sqlite'], get_loaded_extensions())));`
	path := testenv.Need(t, "php")
	if exec.Command(path, "-r", check).Run() != nil {
		testenv.Missing(t, "PHP with Laravel, and drivers for Redis, MySQL, PostgreSQL and SQLite")
	}
	return path
}

func open(t testing.TB, cfg laravel.Config) exporter.Source {
	t.Helper()
	src, err := laravel.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return sourcetest.Closing(t, src)
}

func inDatabase(t testing.TB) sqltest.Kind {
	php := php(t)
	return sqltest.Kind{
		New: func(url, schema string) (exporter.Source, error) {
			return laravel.New(laravel.Config{URL: strings.Replace(url, "postgres:/", "pgsql:/", 1), Schema: schema, RetryAfter: 119 * time.Minute})
		},
		Install: func(t testing.TB, url string) { sqltest.Command(t, php, "testdata/client.php", "migrate", url) },
		Table:   "jobs",
		Load: `INSERT INTO jobs (queue, payload, attempts, created_at, available_at, reserved_at)
			SELECT queue, payload, 0, unix(created), unix(due), unix(started) FROM seed WHERE state NOT IN ('finished', 'discarded')`,
		Abandon: `UPDATE jobs SET attempts = 1`, // Its reservation has run out by itself.
	}
}

func TestDatabase(t *testing.T) {
	sqltest.Everywhere(t, inDatabase(t), func(t *testing.T, server *sqltest.Server) {
		server.Contract(t)
		server.Run(t, "the real framework", func(t *testing.T, db *sqltest.DB, src exporter.Source) {
			sqltest.StartClient(t, php(t), "testdata/client.php", "work", db.URL)
			db.Want(src,
				exporter.Queue{Name: "mail", Jobs: 2, Latency: sqltest.Moments},
				exporter.Queue{Name: "backdated", Jobs: 1, Latency: sqltest.Moments},
				exporter.Queue{Name: "default", Jobs: 1, Latency: sqltest.Moments},
				exporter.Queue{Name: "hang", RunningJobs: 1, LongestRunning: sqltest.Moments},
				exporter.Queue{Name: "retry"}, exporter.Queue{Name: "dead"})
			db.WantUpcoming(src, "mail")
		})
		server.Run(t, "another table, and a reservation of 90 s", func(t *testing.T, db *sqltest.DB, _ exporter.Source) {
			db.Add("mail", "running", time.Hour, 10*time.Minute)
			db.Exec(`ALTER TABLE jobs RENAME TO "app ""jobs""; --"`)
			db.Want(open(t, laravel.Config{URL: db.URL, Table: `app "jobs"; --`}), exporter.Queue{Name: "mail", Jobs: 1, Latency: 510 * time.Second})
		})
		server.Run(t, "pauses", pausesInDatabase)
		if server.Engine.String() == "MySQL" {
			t.Run("the binary scales a pool", func(t *testing.T) { server.Scales(t, "kind: laravel, retry_after: 1h", `DELETE FROM jobs`) })
		}
	})
}

func TestBadSettings(t *testing.T) {
	for want, cfg := range map[string]laravel.Config{
		"url is required":    {},
		"picks the driver":   {URL: "sqs://key:" + sourcetest.Password + "@host"},
		"retry_after is -1s": {URL: "redis://127.0.0.1", RetryAfter: -time.Second},
		"are for a database": {URL: "redis://127.0.0.1", Table: "jobs"},
		"set both":           {URL: "redis://127.0.0.1", CacheURL: "redis://127.0.0.1/1"},
		"cache_prefix is":    {URL: "redis://127.0.0.1", CacheURL: "mysql://127.0.0.1/db", CachePrefix: new("it's")},
		"cache_url: want":    {URL: "redis://127.0.0.1", CacheURL: "memcached://key:" + sourcetest.Password + "@127.0.0.1", CachePrefix: new("")},
		"are for Redis":      {URL: "mysql://127.0.0.1/db", Prefix: new("app_")},
	} {
		if _, err := laravel.New(cfg); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), sourcetest.Password) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkBacklog(b *testing.B) { sqltest.BenchmarkBacklog(b, inDatabase(b)) }

func TestOnlyARedisHoldsTheState(t *testing.T) {
	for url, want := range map[string]string{
		"rediss://127.0.0.1:1":         "rediss://127.0.0.1:1",
		"mysql://127.0.0.1:1/db":       config.DefaultStateURL,
		"tls://127.0.0.1:1?database=2": "rediss://127.0.0.1:1?db=2",
		"sqlite3:jobs.db":              config.DefaultStateURL,
	} {
		cfg, err := config.Parse([]byte(`{sources: {jobs: {kind: laravel, url: "`+url+`"}}, targets: {worker: {}}}`), nil, kinds.Builtin())
		if err != nil {
			t.Fatal(err)
		}
		if state, _, err := cfg.State(); err != nil || state.URL != want {
			t.Errorf("beside %s the state is at %s (%v), want %s", url, state.URL, err, want)
		}
	}
}
