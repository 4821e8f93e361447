package cli_test

import (
	"context"
	"database/sql"
	"net/url"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/spillway/spillway/internal/testenv"
)

// connect returns a function that runs statements in one session.
func connect(t *testing.T, database string) func(sql string) {
	conn, err := pgx.Connect(t.Context(), database)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return func(sql string) {
		t.Helper()
		if _, err := conn.Exec(t.Context(), sql); err != nil {
			t.Fatal(err)
		}
	}
}

func TestInitFromPostgres(t *testing.T) {
	database := testenv.StartPostgres(t).NewDatabase(t)
	exec := connect(t, database)
	s := newSite(t, testenv.StartRedis(t), 2)
	s.env["DATABASE_URL"] = database
	initialize(t, s.env).want(0, "kind: sidekiq", "its kind is a guess")

	// Rails 8 keeps the queue apart. A hosted plan's limit is that of the role.
	exec("CREATE ROLE app LOGIN PASSWORD 'db-secret' CONNECTION LIMIT 40; CREATE SCHEMA queue; SET search_path = queue")
	exec(testenv.ReadFile(t, "exporter/solidqueue/testdata/layout.sql"))
	exec(`INSERT INTO solid_queue_processes (id, kind, pid, hostname, last_heartbeat_at, metadata)
		SELECT n, 'Worker', n, 'host' || n % 2, now() AT TIME ZONE 'UTC', '{"queues": "within_5_minutes", "thread_pool_size": 3}' FROM generate_series(1, 4) n`)
	app, _ := url.Parse(database)
	app.User, app.Path = url.UserPassword("app", "db-secret"), "/postgres"
	s.env["QUEUE_DATABASE_URL"], s.env["DATABASE_URL"] = database, app.String()
	w := initialize(t, s.env)
	w.want(0, `kind: solid_queue url: "${QUEUE_DATABASE_URL}" schema: queue`, `state: url: "${QUEUE_DATABASE_URL}"`, "allows 40 connections", "!-secret")
	w.wantTargets("worker heroku:my-app/worker [within_5_minutes] 1-4")
	if b := w.cfg.Targets[0].Budgets; len(b) != 1 || b[0].Limit != 32 || b[0].PerWorker != 6 {
		t.Errorf("the budgets are %+v, want 32 connections and 6 for each worker", b)
	}
	w.check().want(0, "0 failures, 0 warnings")

	exec("ALTER ROLE app CONNECTION LIMIT 10")
	initialize(t, s.env).want(0, "No budget is suggested. DATABASE_URL allows 10 connections", "!budgets:")
}

func TestInitTellsThePostgresKindsApart(t *testing.T) {
	server, redis := testenv.StartPostgres(t), testenv.StartRedis(t)
	// The last two are the columns that a read uses. Those kinds' own tests have the real migrations.
	for _, c := range []struct{ source, tables, job string }{
		{`kind: good_job url: "${DATABASE_URL}"`, testenv.ReadFile(t, "exporter/goodjob/testdata/layout.sql"),
			`INSERT INTO good_jobs (queue_name, created_at, scheduled_at) VALUES ('within_1_hour', localtimestamp, '2020-01-01')`},
		{`kind: oban url: "${DATABASE_URL}" schema: private`, "CREATE SCHEMA private; SET search_path = private;" + testenv.ReadFile(t, "exporter/oban/testdata/layout.sql"),
			`INSERT INTO oban_jobs (state, queue, args, inserted_at, scheduled_at) VALUES ('available', 'within_1_hour', '{}', localtimestamp, '2020-01-01')`},
		{`kind: river url: "${DATABASE_URL}"`,
			`CREATE TABLE river_job (queue text, state text, priority int, created_at timestamptz, scheduled_at timestamptz, attempted_at timestamptz)`,
			`INSERT INTO river_job VALUES ('within_1_hour', 'available', 1, now(), now(), NULL)`},
		{`kind: pg_boss url: "${DATABASE_URL}" schema: boss`, `CREATE SCHEMA boss; CREATE TYPE boss.job_state AS ENUM ('created', 'retry', 'active', 'completed');
			CREATE TABLE boss.job (name text, state boss.job_state, priority int, data jsonb, created_on timestamptz, start_after timestamptz, started_on timestamptz, expire_seconds int)`,
			`INSERT INTO boss.job VALUES ('within_1_hour', 'created', 0, '{}', now(), now(), NULL, 900)`},
	} {
		s, database := newSite(t, redis, 2), server.NewDatabase(t)
		s.env["DATABASE_URL"] = database
		exec := connect(t, database)
		exec(c.tables)
		initialize(t, s.env).want(0, "jobs: "+c.source, "shows no queue yet")
		exec(c.job)
		w := initialize(t, s.env)
		w.want(0, "jobs: "+c.source, "within_1_hour: 1h", "!shows no queue yet")
		w.wantTargets("worker heroku:my-app/worker [*] 1-4")
		w.check().want(0)
		exec(`DO $$ BEGIN ASSERT NOT EXISTS (SELECT FROM pg_class WHERE relname LIKE 'spillway%'), 'init or check made a table'; END $$`)
	}
}

const delayedJobs = `CREATE TABLE delayed_jobs (id integer, priority integer, queue varchar(99), created_at datetime, run_at datetime, locked_at datetime, failed_at datetime);
	INSERT INTO delayed_jobs VALUES (1, 0, 'within_1_hour', '2020-01-01 00:00:00', '2020-01-01 00:00:00', NULL, NULL)`

func TestInitFromMySQLAndSQLite(t *testing.T) {
	s, mysql, file := newSite(t, testenv.StartRedis(t), 2), testenv.StartMySQL(t), filepath.Join(t.TempDir(), "jobs.sqlite3")
	mysql.Exec(t, `CREATE DATABASE shop; USE shop; `+delayedJobs+`;
		CREATE USER app@'127.0.0.1' IDENTIFIED BY 'db-secret' WITH MAX_USER_CONNECTIONS 60; GRANT SELECT ON shop.* TO app@'127.0.0.1'`)
	sqlite, err := sql.Open("sqlite", file)
	if err == nil {
		defer func() { _ = sqlite.Close() }()
		_, err = sqlite.ExecContext(t.Context(), delayedJobs)
	}
	if err != nil {
		t.Fatal(err)
	}
	s.heroku.AddProcessType("mailer", "QUEUES=mail,news bundle exec rake jobs:work", 1)
	s.env["RAILS_MAX_THREADS"] = "3"
	for url, want := range map[string][]string{
		"mysql2://app:db-secret@" + mysql.Addr + "/shop": {"allows 60 connections", "mailer: 3", "!-secret"},
		"sqlite3:" + file: {"No budget is suggested"},
	} {
		s.env["DATABASE_URL"] = url
		w := initialize(t, s.env)
		w.want(0, append(want, `kind: delayed_job url: "${DATABASE_URL}"`, "within_1_hour: 1h", `state: url: "${REDIS_URL}"`)...)
		w.wantTargets("worker heroku:my-app/worker [*] but [mail news] 1-4", "mailer heroku:my-app/mailer [mail news] 1-3")
		w.check().want(0)
	}
}
