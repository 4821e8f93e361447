package pgtest

import (
	"slices"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/internal/testenv"
)

// Schedule stores n jobs that fall due evenly over a time, from first on.
func (db *DB) Schedule(queue string, n int, first time.Time, over time.Duration) {
	db.t.Helper()
	db.addMany(n, `SELECT $1::text, 'scheduled', interval '1 day', now() - $2::timestamptz - $3::interval * (i - 1) / $4::int`, queue, first, over, n)
}

// WantUpcoming requires that just these queues have upcoming jobs. They are in order of name.
func (db *DB) WantUpcoming(src exporter.Source, queues ...string) {
	db.t.Helper()
	var got []string
	for _, u := range sourcetest.ReadAhead(db.t, src).Upcoming {
		got = append(got, u.Queue)
	}
	if got = slices.Compact(got); !slices.Equal(got, queues) {
		db.t.Errorf("the queues %q have upcoming jobs, want %q", got, queues)
	}
}

func cancelledIsNotUpcoming(_ *testing.T, db *DB, src exporter.Source) {
	db.Add("cancelled", "discarded", day, -8*time.Minute)
	db.Add("mail", "scheduled", day, -8*time.Minute)
	db.WantUpcoming(src, "mail")
}

// Flood checks that a look-ahead stops at its limit, and that it has found a smaller
// batch by then. That batch falls due so long after the flood, which may be negative.
func Flood(after time.Duration) func(*testing.T, *DB, exporter.Source) {
	return func(t *testing.T, db *DB, src exporter.Source) {
		due := time.Now().Add(9 * time.Minute)
		db.Schedule("flood", 210_000, due, 0)
		db.Schedule("mail", 2000, due.Add(after), 0)
		ahead := sourcetest.ReadAhead(t, src)
		ahead.WantBatch(t, "mail", 2000, due.Add(after))
		ahead.Want(t, "flood", 199_000, 0.01, db.Began, due.Add(time.Minute))
	}
}

// BenchmarkUpcoming reads a batch of 20,000 jobs that is due soon: alone, and beside a
// million more. It reports the median read,
// and how much longer a new source takes to have its upcoming jobs.
func BenchmarkUpcoming(b *testing.B, kind Kind) {
	for _, tc := range sourcetest.Floods() {
		b.Run(tc.Name, func(b *testing.B) {
			pg := testenv.StartPostgres(b)
			db := Install(b, pg, kind).NewDB(b)
			due := time.Now().Add(9 * time.Minute)
			db.Schedule("flood", tc.Jobs, due.Add(tc.After), tc.Over)
			db.Schedule("mail", 20_000, due, 0)
			db.Exec("VACUUM ANALYZE")
			var reads, looks []time.Duration
			for b.Loop() {
				src, start := db.Open(db.URL, ""), time.Now()
				sourcetest.ReadAhead(b, src).WantBatch(b, "mail", 20_000, due)
				first := time.Since(start)
				sourcetest.Read(b, src)
				read := time.Since(start) - first
				reads, looks = append(reads, read), append(looks, first-read)
			}
			if testing.Verbose() {
				logPlans(db, pg)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(reads)*1000, "ms/read")
			b.ReportMetric(median(looks)*1000, "ms/look-ahead")
		})
	}
}
