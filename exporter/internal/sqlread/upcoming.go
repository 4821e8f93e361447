package sqlread

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/spillway/spillway/exporter/internal/upcoming"
	"github.com/spillway/spillway/internal/base/glob"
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
	// any. In PostgreSQL each set of their values has a search of its own, which passes over later jobs.
	Leading []string
	// Values is a query for those sets. It is needed if that index is partial, as they
	// are otherwise found in it.
	Values string
}

// jobs returns a query for the queue of each upcoming job, and the seconds until it is due.
func (s Schedule) jobs() string {
	d := s.Table.SQL
	now := d.now
	if s.Zoned {
		now = d.instant
	}
	search := fmt.Sprintf(`SELECT %[1]s, %[2]s FROM %[3]s WHERE %[4]s > %[5]s AND %[4]s <= %[6]s AND %[7]s`,
		s.Queue, fmt.Sprintf(d.between, `(SELECT `+now+`)`, s.Due), s.Table, s.Due, now, d.Add(now, upcoming.Horizon), cmp.Or(s.Where, "true"))
	if !d.postgres {
		s.Leading = nil
	}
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
func (s *source) lookAhead(ctx context.Context, watched *glob.Selector) (found upcoming.Result, err error) {
	found.At = time.Now()
	err = s.withPlan(ctx, watched, func(tx session, p Plan, names naming) (err error) {
		found.Spans, err = p.spans(ctx, tx, names)
		return err
	})
	return found, err
}

func (p Plan) spans(ctx context.Context, tx session, names naming) (spans []upcoming.Span, err error) {
	d := p.dialect()
	queue := fmt.Sprintf(d.exact, "queue")
	query := d.over(queue+`, count(*), min(wait), max(wait), avg(wait), `+fmt.Sprintf(d.deviation, "wait"), p.Scheduled.jobs(), `queue, wait`,
		fmt.Sprintf(`GROUP BY %s, floor(wait / %g) ORDER BY count(*) DESC LIMIT %d`, queue, upcoming.Step.Seconds(), maxSpans))
	err = tx.run(ctx, append(slices.Clone(d.beforeLookAhead), statement{query, func(row scanner) error {
		var (
			stored                       sql.NullString
			jobs                         int64
			first, last, mean, deviation float64
		)
		err := row.Scan(&stored, &jobs, &first, &last, &mean, &deviation)
		if name := names.of(stored.String); !isHidden(name, p.Hidden) {
			// An even spread reaches this far from its mean. So a few jobs beside a batch hardly widen it.
			reach := math.Sqrt(3) * deviation
			from, to := Seconds(max(first, mean-reach)), Seconds(min(last, mean+reach))
			spans = append(spans, upcoming.Span{Queue: name, Jobs: float64(jobs), From: from, To: max(from, to)})
		}
		return err
	}})...)
	return spans, err
}
