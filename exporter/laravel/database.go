package laravel

import (
	"cmp"
	"errors"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sqlread"
)

func newDatabase(cfg Config) (exporter.Source, error) {
	if cfg.Prefix != nil || cfg.HorizonPrefix != "" {
		return nil, errors.New("prefix and horizon_prefix are for Redis, but url is that of a database: give the table's whole name as table")
	}
	table, retryAfter := cmp.Or(cfg.Table, "jobs"), cmp.Or(cfg.RetryAfter, 90*time.Second)
	return sqlread.New(sqlread.System{
		Kind: "laravel", Portable: true, UnixTimes: true,
		URL: cfg.URL, Schema: cfg.Schema, StatementTimeout: cfg.StatementTimeout,
		Needs: []sqlread.Need{{Table: table, Columns: []string{"queue", "created_at", "available_at", "reserved_at"}}},
		// Laravel deletes the row of a job that is over, and a retry is a new row.
		Plan: func(tables map[string]sqlread.Table) sqlread.Plan {
			return sqlread.Lease{Table: tables[table], Queue: "queue", Created: "created_at", Due: "available_at", Taken: "reserved_at", For: retryAfter}.Plan()
		},
	})
}
