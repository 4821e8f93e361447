package sqlread

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/spillway/spillway/internal/base/drain"
)

// A Database is what a system's drains may do.
type Database interface {
	// Inspect calls read within a read-only transaction, with the system's tables by name.
	Inspect(ctx context.Context, read func(pgx.Tx, map[string]Table) error) error
	// Notify sends each payload to those who listen on the channel. No read does this.
	Notify(ctx context.Context, channel string, payloads []string) error
}

// DrainSystem returns nil for a system of which a drain can know no more than a snapshot holds.
func (s *source) DrainSystem() drain.System {
	if s.Drain == nil {
		return nil
	}
	return s.Drain(s)
}

func (s *source) Inspect(ctx context.Context, read func(pgx.Tx, map[string]Table) error) error {
	return s.View(ctx, func(tx pgx.Tx) error {
		tables, err := s.describe(ctx, tx)
		if err != nil {
			return err
		}
		return read(tx, tables)
	})
}

func (s *source) Notify(ctx context.Context, channel string, payloads []string) error {
	if _, err := s.pool.Exec(ctx, `SELECT pg_notify($1, payload) FROM unnest($2::text[]) payload`, channel, payloads); err != nil {
		return fmt.Errorf("notify the channel %s: %w", channel, err)
	}
	return nil
}
