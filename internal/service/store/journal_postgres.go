package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/spillway/spillway/internal/service/journal"
)

const createJournalTable = `
DO $$ BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('spillway_journal'));
  CREATE TABLE IF NOT EXISTS spillway_journal (
    name text, target text, page text, contents bytea NOT NULL, written_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (name, target, page));
END $$`

// A postgresJournal keeps a row for each page. The first write creates the table.
type postgresJournal struct {
	pool *pgxpool.Pool
	name string
}

func (s *postgresStore) asJournal() Journal { return postgresJournal{s.pool, s.name} }

func (s postgresJournal) Load(ctx context.Context, target string, names ...string) ([][]byte, error) {
	pages := make([][]byte, len(names))
	var name string
	var contents []byte
	rows, _ := s.pool.Query(ctx, `SELECT page, contents FROM spillway_journal WHERE name = $1 AND target = $2 AND page = ANY($3)`, s.name, target, names)
	_, err := pgx.ForEachRow(rows, []any{&name, &contents}, func() error {
		pages[slices.Index(names, name)] = contents
		return nil
	})
	if noTable(err) {
		err = nil
	}
	return pages, err
}

func (s postgresJournal) Commit(ctx context.Context, target string, c journal.Change) (committed bool, err error) {
	commit := func(tx pgx.Tx) (err error) {
		committed, err = s.commit(ctx, tx, target, c)
		return err
	}
	if err = pgx.BeginFunc(ctx, s.pool, commit); noTable(err) {
		if _, err := s.pool.Exec(ctx, createJournalTable); err != nil {
			return false, fmt.Errorf("create the table spillway_journal: %w", err)
		}
		err = pgx.BeginFunc(ctx, s.pool, commit)
	}
	return committed && err == nil, err
}

func (s postgresJournal) commit(ctx context.Context, tx pgx.Tx, target string, c journal.Change) (bool, error) {
	const upsert = `INSERT INTO spillway_journal VALUES ($1, $2, $3, $4)
		ON CONFLICT (name, target, page) DO UPDATE SET contents = excluded.contents, written_at = now()`
	swapHead, args := `INSERT INTO spillway_journal VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, []any{s.name, target, journal.Head, c.NewHead}
	if c.OldHead != nil {
		swapHead = `UPDATE spillway_journal SET contents = $4, written_at = now() WHERE name = $1 AND target = $2 AND page = $3 AND contents = $5`
		args = append(args, c.OldHead)
	}
	if tag, err := tx.Exec(ctx, swapHead, args...); err != nil || tag.RowsAffected() == 0 {
		return false, err
	}
	for name, contents := range c.Pages {
		if _, err := tx.Exec(ctx, upsert, s.name, target, name, contents); err != nil {
			return false, err
		}
	}
	if len(c.Keep) == 0 {
		return true, nil
	}
	_, err := tx.Exec(ctx, `DELETE FROM spillway_journal WHERE name = $1 AND target = $2 AND page <> ALL($3)`, s.name, target, c.Keep)
	return true, err
}

func (s postgresJournal) Sweep(ctx context.Context) error {
	_, err := s.pool.Exec(ctx, `DELETE FROM spillway_journal WHERE name = $1 AND target IN (
		SELECT target FROM spillway_journal WHERE name = $1 AND page = $2 AND written_at < now() - make_interval(secs => $3))`,
		s.name, journal.Head, journal.Retention.Seconds())
	if noTable(err) {
		return nil
	}
	return err
}

func (s postgresJournal) Close() error {
	s.pool.Close()
	return nil
}
