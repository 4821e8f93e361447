package sqlread

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/spillway/spillway/internal/base/pgconn"
)

type postgres struct{ pool *pgxpool.Pool }

func openPostgres(url string) (engine, error) {
	pool, err := pgconn.Open(url)
	return postgres{pool}, err
}

func (p postgres) Close() error {
	p.pool.Close()
	return nil
}

func (postgres) check(system System) error { return checkNames(system, "PostgreSQL", 63) }

// view ends every setting with the transaction, as a pooler may then lend the
// server connection to the application.
func (p postgres) view(ctx context.Context, timeout time.Duration, read func(session) error) error {
	conn, err := p.pool.Acquire(ctx)
	if err != nil {
		return fmt.Errorf("connect to PostgreSQL: %w", err)
	}
	defer conn.Release()

	timeout = within(ctx, timeout)
	if err := checkStandby(ctx, conn.Conn()); err != nil {
		return err
	}
	tx, err := conn.BeginTx(ctx, pgx.TxOptions{BeginQuery: begin(timeout)})
	if err != nil {
		return fmt.Errorf("begin a read-only transaction: %w", err)
	}
	defer func() { _ = tx.Rollback(ctx) }() // The pool drops a connection on which this fails.
	return explainPostgres(read(postgresSession{tx}), timeout)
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

type postgresSession struct{ tx pgx.Tx }

// run takes one round trip.
func (s postgresSession) run(ctx context.Context, statements ...statement) error {
	var batch pgx.Batch
	for _, st := range statements {
		if queued := batch.Queue(st.sql); st.each != nil {
			queued.Query(func(rows pgx.Rows) error { return eachRow(rows, st.each) })
		}
	}
	return s.tx.SendBatch(ctx, &batch).Close()
}

// selectRows runs the query through a cursor. That admits only a single SELECT, and
// stops one that returns too many rows, without a change to its text.
func (s postgresSession) selectRows(ctx context.Context, query string, limit int, read func(Result) error) error {
	if err := s.run(ctx,
		statement{sql: "SET LOCAL cursor_tuple_fraction = 1"}, // Plan for all rows, not for the first.
		statement{sql: "SET LOCAL IntervalStyle = postgres"},
		statement{sql: "DECLARE spillway NO SCROLL CURSOR FOR " + query},
	); err != nil {
		return notASelect(err)
	}
	rows, err := s.tx.Query(ctx, fmt.Sprintf("FETCH %d FROM spillway", limit))
	if err != nil {
		return inQuery(err)
	}
	defer rows.Close()
	more, first := rows.Next(), true // A query that fails may have no columns either.
	if err := rows.Err(); err != nil {
		return inQuery(err)
	}
	result := Result{Next: func() ([][]byte, error) {
		if !first {
			more = rows.Next()
		}
		if first = false; !more {
			return nil, rows.Err()
		}
		return rows.RawValues(), nil
	}}
	for _, field := range rows.FieldDescriptions() {
		result.Columns = append(result.Columns, Column{field.Name, postgresType(field.DataTypeOID)})
	}
	return inQuery(read(result))
}

func postgresType(oid uint32) Type {
	switch oid {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID:
		return Number
	case pgtype.BoolOID:
		return Boolean
	case pgtype.IntervalOID:
		return Duration
	case pgtype.JSONOID, pgtype.JSONBOID, pgtype.ByteaOID:
		return Document
	}
	return Other
}
