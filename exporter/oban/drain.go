package oban

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/spillway/spillway/exporter/internal/sqlread"
	"github.com/spillway/spillway/internal/base/drain"
)

// Oban keeps no list of its nodes. One that runs no job is known from those that it
// began within seenWithin, among the newest recentJobs.
const (
	seenWithin = 5 * time.Minute
	recentJobs = "10000"
)

// defaultInstance is the name of an Oban that was given none.
const defaultInstance = "Oban"

// A drainer pauses and resumes all queues of a node, through Oban's PostgreSQL notifier.
type drainer struct {
	db          sqlread.Database
	rescueAfter time.Duration
}

func (d drainer) Processes(ctx context.Context) (nodes []drain.Process, err error) {
	err = d.db.Inspect(ctx, func(tx pgx.Tx, tables map[string]sqlread.Table) error {
		jobs := tables[jobsTable].String()
		rows, _ := tx.Query(ctx, `
			SELECT coalesce(node, ''), array_agg(DISTINCT queue), count(*) FILTER (WHERE running),
				coalesce(extract(epoch FROM localtimestamp - min(attempted_at) FILTER (WHERE running)), 0)::float8
			FROM (
				SELECT attempted_by[1] AS node, queue, attempted_at, true AS running FROM `+jobs+`
				WHERE state = 'executing' AND `+orphaned(tables, d.rescueAfter)+` IS NOT TRUE
				UNION ALL
				SELECT attempted_by[1], queue, attempted_at, false
				FROM (SELECT attempted_by, queue, attempted_at FROM `+jobs+` ORDER BY id DESC LIMIT `+recentJobs+`) recent
				WHERE attempted_by[1] <> '' AND attempted_at > localtimestamp - `+sqlread.Interval(seenWithin)+`
			) attempts GROUP BY 1 ORDER BY 1`) // CollectRows returns the error.
		nodes, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (p drain.Process, err error) {
			var seconds float64
			err = row.Scan(&p.ID, &p.Queues, &p.Jobs, &seconds)
			// A node is a dyno or a host, or "name@host" in an Erlang cluster.
			p.Host, p.Oldest = p.ID[strings.LastIndex(p.ID, "@")+1:], sqlread.Seconds(seconds)
			return p, err
		})
		return err
	})
	return nodes, err
}

func (d drainer) Quiet(ctx context.Context, nodes []string) error {
	return d.signal(ctx, "pause", nodes)
}

func (d drainer) Resume(ctx context.Context, nodes []string) error {
	return d.signal(ctx, "resume", nodes)
}

func (d drainer) signal(ctx context.Context, action string, nodes []string) error {
	prefix, instances, err := d.address(ctx)
	if err != nil {
		return err
	}
	var payloads []string
	for _, instance := range instances {
		for _, node := range nodes {
			payload, err := json.Marshal(map[string]string{"action": action, "queue": "*", "ident": instance + "." + node})
			if err != nil {
				return err
			}
			payloads = append(payloads, string(payload))
		}
	}
	return d.db.Notify(ctx, prefix+".oban_signal", payloads)
}

// address returns Oban's prefix, and the names of its instances, each of which has a leader.
func (d drainer) address(ctx context.Context) (prefix string, instances []string, err error) {
	err = d.db.Inspect(ctx, func(tx pgx.Tx, tables map[string]sqlread.Table) error {
		names := `SELECT '` + defaultInstance + `'`
		if peers := tables[peersTable]; peers.Has("name") {
			names += ` UNION SELECT name::text FROM ` + peers.String()
		}
		return tx.QueryRow(ctx, `
			SELECT nspname::text, ARRAY(`+names+` ORDER BY 1) FROM pg_namespace JOIN pg_class ON relnamespace = pg_namespace.oid
			WHERE pg_class.oid = to_regclass($1)`, tables[jobsTable].String()).Scan(&prefix, &instances)
	})
	return prefix, instances, err
}
