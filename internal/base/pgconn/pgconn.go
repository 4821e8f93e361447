// Package pgconn opens PostgreSQL connections the same way for every source
// and for the state store.
package pgconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/spillway/spillway/internal/base/secret"
)

// Open returns a pool of at most two connections. It does not connect yet.
//
// The pool keeps no prepared statements and no session settings, so it works
// behind a transaction pooler. Arguments travel as text, typed by their Go
// type alone: pass JSON as a string, as a []byte is taken for a bytea.
func Open(url string) (*pgxpool.Pool, error) {
	cfg, err := parse(url)
	if err != nil {
		return nil, err
	}
	cfg.MaxConns, cfg.MinConns, cfg.MinIdleConns = 2, 0, 0
	cfg.PingTimeout = time.Second // After a failover, leave time to try a new connection.

	conn := cfg.ConnConfig
	conn.DefaultQueryExecMode = pgx.QueryExecModeExec
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, 10*time.Second)
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "spillway")
	conn.RuntimeParams["client_encoding"] = "UTF8"
	// An application's DATABASE_URL may hold settings of its own driver (Rails,
	// Ecto, Prisma), which the server would refuse.
	for _, key := range []string{
		"pool", "encoding", "prepared_statements", "advisory_locks", "checkout_timeout", "reaping_frequency",
		"timeout", "pool_size", "pgbouncer", "connection_limit", "pool_timeout", "schema",
	} {
		delete(conn.RuntimeParams, key)
	}
	return pgxpool.NewWithConfig(context.Background(), cfg)
}

func parse(url string) (*pgxpool.Config, error) {
	const want = "want postgres://user:password@host:port/database"
	if strings.TrimSpace(url) == "" {
		return nil, errors.New("url is required: " + want)
	}
	u, err := secret.ParseURL(url)
	if err != nil {
		return nil, fmt.Errorf("url: %w", err)
	}
	// Rails writes postgis:// and Ecto ecto:// for the same server.
	if !slices.Contains([]string{"postgres", "postgresql", "postgis", "ecto"}, u.Scheme) || u.Opaque != "" {
		return nil, fmt.Errorf("url %s: %s", secret.URL(url), want)
	}
	u.Scheme = "postgres"
	// The driver's own error repeats the URL, and masks it only as best it can.
	cfg, err := pgxpool.ParseConfig(u.String())
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("url %s: %w", secret.URL(url), file)
	}
	if err != nil {
		return nil, fmt.Errorf("url %s: its port or a parameter is invalid: %s, with libpq's parameters, such as sslmode=disable, require or verify-full", secret.URL(url), want)
	}
	return cfg, nil
}
