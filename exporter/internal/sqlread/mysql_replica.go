package sqlread

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
)

// checkReplica fails on a replica whose data is stale. It would show jobs that have long
// run as waiting, and no new ones. A read-only server that replicates nothing passes.
func checkReplica(ctx context.Context, s plainSession) error {
	var stale error
	err := s.query(ctx, `SHOW REPLICA STATUS`, func(rows *sql.Rows) error {
		names, err := rows.Columns()
		if err != nil {
			return err
		}
		return eachRow(rows, func(row scanner) error {
			values, dest := map[string]*sql.NullString{}, make([]any, len(names))
			for i, name := range names {
				values[name] = new(sql.NullString)
				dest[i] = values[name]
			}
			err := row.Scan(dest...)
			// MySQL and MariaDB name the columns differently.
			field := func(mysql, mariaDB string) string {
				return cmp.Or(values[mysql], values[mariaDB], new(sql.NullString)).String
			}
			stale = cmp.Or(stale, staleness(field("Replica_IO_Running", "Slave_IO_Running"), field("Seconds_Behind_Source", "Seconds_Behind_Master")))
			return err
		})
	})
	if err != nil {
		return fmt.Errorf("this MySQL is read-only, and does not say whether it is up to date, so point url at the primary: %w", err)
	}
	return stale
}

func staleness(receiving, behind string) error {
	lag, err := strconv.ParseFloat(behind, 64)
	switch {
	case receiving != "Yes" || err != nil:
		return errors.New("this MySQL is a replica that is not following its primary, so its data is stale: point url at the primary")
	case lag > longestLag.Seconds():
		return fmt.Errorf("this MySQL is a replica that lags its primary by more than %s, so its data is stale: point url at the primary", longestLag)
	}
	return nil
}
