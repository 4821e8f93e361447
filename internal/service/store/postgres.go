package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	pgpool "github.com/spillway/spillway/internal/base/pgconn"
)

// The lock keeps replicas that start together from racing to create the table.
const createTable = `
DO $$ BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('spillway_state'));
  CREATE TABLE IF NOT EXISTS spillway_state (
    name text, key text, record text NOT NULL, PRIMARY KEY (name, key));
END $$`

// A postgresStore keeps a row for each record. The first write creates the
// table, so that reading changes nothing.
type postgresStore struct {
	pool *pgxpool.Pool
	name string
}

func newPostgres(url, name string) (backend, error) {
	pool, err := pgpool.Open(url)
	if err != nil {
		return nil, err
	}
	return &postgresStore{pool, name}, nil
}

func noTable(err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pgErr.Code == "42P01"
}

func (s *postgresStore) Load(ctx context.Context, key string) ([]byte, error) {
	var record string
	err := s.pool.QueryRow(ctx, `SELECT record FROM spillway_state WHERE name = $1 AND key = $2`, s.name, key).Scan(&record)
	if errors.Is(err, pgx.ErrNoRows) || noTable(err) {
		return nil, nil
	}
	return []byte(record), err
}

func (s *postgresStore) LoadAll(ctx context.Context) (map[string][]byte, error) {
	records := map[string][]byte{}
	var key, record string
	rows, _ := s.pool.Query(ctx, `SELECT key, record FROM spillway_state WHERE name = $1`, s.name)
	_, err := pgx.ForEachRow(rows, []any{&key, &record}, func() error {
		records[key] = []byte(record)
		return nil
	})
	if noTable(err) {
		err = nil
	}
	return records, err
}

func (s *postgresStore) Swap(ctx context.Context, key string, old, next []byte) (bool, error) {
	swap := func() (pgconn.CommandTag, error) {
		if old == nil {
			return s.pool.Exec(ctx, `INSERT INTO spillway_state VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, s.name, key, string(next))
		}
		return s.pool.Exec(ctx, `UPDATE spillway_state SET record = $3 WHERE name = $1 AND key = $2 AND record = $4`, s.name, key, string(next), string(old))
	}
	tag, err := swap()
	if noTable(err) {
		if _, err := s.pool.Exec(ctx, createTable); err != nil {
			return false, fmt.Errorf("create the table spillway_state: %w", err)
		}
		tag, err = swap()
	}
	return tag.RowsAffected() == 1, err
}

func (s *postgresStore) Close() error {
	s.pool.Close()
	return nil
}
