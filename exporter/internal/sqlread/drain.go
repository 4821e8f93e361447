package sqlread

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/spillway/spillway/internal/base/drain"
)

// A Database is what the drains of a system in PostgreSQL may do.
type Database interface {
	// Inspect calls read within a read-only transaction, with the system's tables by name.
	Inspect(ctx context.Context, read func(pgx.Tx, map[string]Table) error) error
	// Notify sends each payload to those who listen on the channel. No read does this.
	Notify(ctx context.Context, channel string, payloads []string) error
}

// DrainSystem returns nil for a system of which a drain can know no more than a snapshot holds.
func (s *source) DrainSystem() drain.System {
	pg, ok := s.engine.(postgres)
	if s.Drain == nil || !ok {
		return nil
	}
	return s.Drain(drainDatabase{s, pg.pool})
}

type drainDatabase struct {
	source *source
	pool   *pgxpool.Pool
}

func (d drainDatabase) Inspect(ctx context.Context, read func(pgx.Tx, map[string]Table) error) error {
	return d.source.view(ctx, func(tx session) error {
		tables, err := d.source.describe(ctx, tx)
		if err != nil {
			return err
		}
		return read(tx.(postgresSession).tx, tables)
	})
}

func (d drainDatabase) Notify(ctx context.Context, channel string, payloads []string) error {
	if _, err := d.pool.Exec(ctx, `SELECT pg_notify($1, payload) FROM unnest($2::text[]) payload`, channel, payloads); err != nil {
		return fmt.Errorf("notify the channel %s: %w", channel, err)
	}
	return nil
}
