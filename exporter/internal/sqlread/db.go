// Package sqlread measures job systems that live in PostgreSQL. A system says
// which tables it has and which rows are jobs; this package does the rest.
package sqlread

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/spillway/spillway/internal/base/pgconn"
)

const (
	defaultTimeout = 5 * time.Second
	maxTimeout     = time.Hour
)

// A DB is a database that is only ever read.
type DB struct {
	pool    *pgxpool.Pool
	timeout time.Duration
}

// Open checks the settings url and statement_timeout. It does not connect.
func Open(url string, timeout time.Duration) (*DB, error) {
	timeout = cmp.Or(timeout, defaultTimeout)
	if timeout < time.Millisecond || timeout > maxTimeout {
		return nil, fmt.Errorf("statement_timeout is %s: want 1ms to 1h", timeout)
	}
	pool, err := pgconn.Open(url)
	if err != nil {
		return nil, err
	}
	return &DB{pool: pool, timeout: timeout}, nil
}

// Close closes the connections.
func (db *DB) Close() error {
	db.pool.Close()
	return nil
}

// View calls read within a read-only transaction, whose statements all see the
// same moment. Every setting ends with it, as a pooler may then lend the
// server connection to the application.
func (db *DB) View(ctx context.Context, read func(pgx.Tx) error) error {
	conn, err := db.pool.Acquire(ctx)
	if err != nil {
		return fmt.Errorf("connect to PostgreSQL: %w", err)
	}
	defer conn.Release()

	timeout := db.timeout
	if deadline, ok := ctx.Deadline(); ok {
		// The server gives up first, so no query outlives its scrape.
		timeout = max(min(timeout, time.Until(deadline)*9/10), time.Millisecond)
	}
	if err := checkStandby(ctx, conn.Conn()); err != nil {
		return err
	}
	tx, err := conn.BeginTx(ctx, pgx.TxOptions{BeginQuery: begin(timeout)})
	if err != nil {
		return fmt.Errorf("begin a read-only transaction: %w", err)
	}
	defer func() { _ = tx.Rollback(ctx) }() // The pool drops a connection on which this fails.
	return explain(read(tx), timeout)
}

// begin turns row_security off, which grants nothing: it makes a query fail
// where a policy would otherwise hide rows without a word. The idle timeout
// keeps a reader that lost its network from holding back vacuum. A read takes
// one of the server's cores, since it costs most when the application needs them.
func begin(timeout time.Duration) string {
	return `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
		SET LOCAL statement_timeout = ` + strconv.FormatInt(timeout.Milliseconds(), 10) + `;
		SET LOCAL idle_in_transaction_session_timeout = '30s';
		SET LOCAL row_security = off;
		SET LOCAL max_parallel_workers_per_gather = 0;
		SET LOCAL jit = off`
}
