package sqlread

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/spillway/spillway/exporter/internal/upcoming"
)

// No index can count, so a look-ahead goes through each upcoming job. These bound it.
const (
	// jobsPerSearch is the most that one search takes, so that a flood leaves room for the others.
	jobsPerSearch = 200_000
	jobsInAll     = 1_000_000
	// maxSpans is the most rows that come back, of which a queue has up to 120. The fullest are kept.
	maxSpans = 20_000
)

// A Schedule says where a system keeps the jobs that are not due yet.
type Schedule struct {
	Table Table
	// Queue and Due are columns. Zoned says that Due is always a timestamptz.
	Queue, Due string
	Zoned      bool
	// Where is true of a job that will run when it is due. It may be empty.
	Where string
	// Leading lists the columns that come before Due in the system's index, if it has
	// any. Each set of their values has a search of its own, which passes over later jobs.
	Leading []string
	// Values is a query for those sets. It is needed if that index is partial, as they
	// are otherwise found in it.
	Values string
}

// jobs returns a query for the queue of each upcoming job, and the seconds until it is due.
func (s Schedule) jobs() string {
	now := "localtimestamp"
	if s.Zoned {
		now = "now()"
	}
	search := fmt.Sprintf(`SELECT %[1]s, date_part('epoch', %[2]s - (SELECT %[3]s)) FROM %[4]s
		WHERE %[2]s > %[3]s AND %[2]s <= %[3]s + %[5]s AND %[6]s`,
		s.Queue, s.Due, now, s.Table, Interval(upcoming.Horizon), cmp.Or(s.Where, "true"))
	values, limit := s.Values, fmt.Sprint(` LIMIT `, jobsPerSearch)
	// Without an index, to put the nearest first would take a pass over all of them.
	if s.Table.indexed(append(slices.Clone(s.Leading), s.Due)) {
		limit = ` ORDER BY ` + s.Due + limit
		if len(s.Leading) > 0 {
			values = s.Table.hops(s.Leading)
		}
	}
	if values == "" {
		return search + limit
	}
	for _, column := range s.Leading {
		search += ` AND ` + column + ` = hops.` + column
	}
	return fmt.Sprintf(`SELECT jobs.* FROM (%s) hops, LATERAL (%s) jobs LIMIT %d`, values, search+limit, jobsInAll)
}

// lookAhead counts the upcoming jobs in a transaction of its own.
func (s *source) lookAhead(ctx context.Context) (found upcoming.Result, err error) {
	found.At = time.Now()
	err = s.View(ctx, func(tx pgx.Tx) error {
		tables, err := s.describe(ctx, tx)
		if err == nil {
			found.Spans, err = s.Plan(tables).spans(ctx, tx)
		}
		return err
	})
	return found, err
}

func (p Plan) spans(ctx context.Context, tx pgx.Tx) (spans []upcoming.Span, err error) {
	var batch pgx.Batch
	batch.Queue("SET LOCAL enable_sort = off") // As in run.
	// Only a plain index scan stops at its limit, and at the horizon, whatever the statistics say.
	batch.Queue("SET LOCAL enable_seqscan = off")
	batch.Queue("SET LOCAL enable_bitmapscan = off")
	batch.Queue(fmt.Sprintf(`
		SELECT coalesce(nullif(queue, ''), 'default'), count(*), min(wait), max(wait), avg(wait), stddev_pop(wait)
		FROM (%s) jobs (queue, wait) GROUP BY queue, floor(wait / %g) ORDER BY count(*) DESC LIMIT %d`,
		p.Scheduled.jobs(), upcoming.Step.Seconds(), maxSpans)).Query(func(rows pgx.Rows) error {
		var (
			queue                        string
			jobs                         int64
			first, last, mean, deviation float64
		)
		_, err := pgx.ForEachRow(rows, []any{&queue, &jobs, &first, &last, &mean, &deviation}, func() error {
			if !isHidden(queue, p.Hidden) {
				// An even spread reaches this far from its mean. So a few jobs beside a batch hardly widen it.
				reach := math.Sqrt(3) * deviation
				from, to := Seconds(max(first, mean-reach)), Seconds(min(last, mean+reach))
				spans = append(spans, upcoming.Span{Queue: queue, Jobs: float64(jobs), From: from, To: max(from, to)})
			}
			return nil
		})
		return err
	})
	err = tx.SendBatch(ctx, &batch).Close()
	return spans, err
}
