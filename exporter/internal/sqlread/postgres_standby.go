package sqlread

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// longestLag is how old a standby's data may be while it has newer at hand.
	longestLag = 10 * time.Second
	// After a quiet spell, a healthy standby looks far behind for an instant with
	// each write. So it gets this long to replay what it has received.
	catchUpTries, catchUpPause = 4, 50 * time.Millisecond
)

// Any role may run these. One without pg_read_all_stats sees the receiver's row,
// but none of its details.
const (
	standbyState = `SELECT
		EXISTS (SELECT FROM pg_stat_wal_receiver WHERE coalesce(status, 'streaming') = 'streaming'),
		coalesce(pg_last_wal_receive_lsn(), '0/0')::text`
	standbyLags = `SELECT pg_last_wal_replay_lsn() < $1::pg_lsn
		AND (clock_timestamp() - pg_last_xact_replay_timestamp() > $2::interval) IS NOT FALSE`
)

// checkStandby fails on a standby whose data is stale. It would show jobs that
// have long run as waiting, and no new ones. It comes before the transaction,
// whose snapshot would not see the standby catch up.
func checkStandby(ctx context.Context, conn *pgx.Conn) error {
	var standby, receiving bool
	if err := conn.QueryRow(ctx, `SELECT pg_is_in_recovery()`).Scan(&standby); err != nil {
		return fmt.Errorf("ask PostgreSQL whether it is a standby: %w", err)
	}
	if !standby {
		return nil
	}
	cannotTell := func(err error) error {
		return fmt.Errorf("this PostgreSQL is a standby, and does not say whether it is up to date, so point url at the primary: %w", err)
	}
	var received string
	if err := conn.QueryRow(ctx, standbyState).Scan(&receiving, &received); err != nil {
		return cannotTell(err)
	}
	if !receiving {
		return errors.New("this PostgreSQL is a standby that is not receiving from its primary, so its data is stale: point url at the primary")
	}
	for range catchUpTries {
		var lags bool
		if err := conn.QueryRow(ctx, standbyLags, received, longestLag).Scan(&lags); err != nil {
			return cannotTell(err)
		}
		if !lags {
			return nil
		}
		select {
		case <-time.After(catchUpPause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return fmt.Errorf("this PostgreSQL is a standby that lags its primary by more than %s, so its data is stale: point url at the primary", longestLag)
}
