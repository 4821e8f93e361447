package setup

import (
	"context"
	"database/sql"

	"github.com/go-sql-driver/mysql"

	"github.com/spillway/spillway/internal/base/dburl"
	"github.com/spillway/spillway/internal/base/pgconn"
)

// connections are a database's: how many it allows, and how many others hold now.
type connections struct{ limit, used int }

// postgresConnections takes the tightest of the limits of the server, the role and the
// database, of which -1 means none. A hosted plan is often the role's.
func postgresConnections(ctx context.Context, url string) (c connections, err error) {
	pool, err := pgconn.Open(url)
	if err != nil {
		return c, err
	}
	defer pool.Close()
	err = pool.QueryRow(ctx, `
		WITH others AS (SELECT usename, datname FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND datname IS NOT NULL AND usename IS NOT NULL)
		SELECT most, used FROM (
			SELECT current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int, (SELECT count(*) FROM others)
			UNION ALL SELECT rolconnlimit, (SELECT count(*) FROM others WHERE usename = rolname) FROM pg_roles WHERE rolname = session_user AND NOT rolsuper
			UNION ALL SELECT datconnlimit, (SELECT count(*) FROM others WHERE datname = current_database()) FROM pg_database WHERE datname = current_database()
		) limits (most, used) WHERE most >= 0 ORDER BY most - used LIMIT 1`).Scan(&c.limit, &c.used)
	return c, err
}

// mysqlConnections takes the user's limit, of which 0 means none, or else the server's. A user
// without the PROCESS privilege sees only its own connections.
func mysqlConnections(ctx context.Context, url string) (c connections, err error) {
	cfg, err := dburl.MySQL(url)
	if err != nil {
		return c, err
	}
	cfg.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		return c, err
	}
	db := sql.OpenDB(connector)
	defer func() { _ = db.Close() }()
	err = db.QueryRowContext(ctx, `SELECT if(@@max_user_connections > 0, least(@@max_user_connections, @@max_connections), @@max_connections), count(*)
		FROM information_schema.processlist WHERE id <> connection_id() AND db IS NOT NULL`).Scan(&c.limit, &c.used)
	return c, dburl.ExplainMySQL(err)
}
