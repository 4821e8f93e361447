package sqltest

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
	db.add(batch{jobs: n, queue: queue, state: "scheduled", created: time.Now().Add(-day), due: first, over: over})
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

// BenchmarkUpcoming runs the benchmark of all sources, on tables that vacuum has seen.
func BenchmarkUpcoming(b *testing.B, kind Kind) {
	sourcetest.BenchmarkUpcoming(b, func(b *testing.B) sourcetest.Bench {
		db := Install(b, testenv.StartPostgres(b), kind).NewDB(b)
		return sourcetest.Bench{
			Schedule: func(queue string, n int, first time.Time, over time.Duration) {
				db.Schedule(queue, n, first, over)
				db.Exec("VACUUM ANALYZE")
			},
			Open: func() exporter.Source { return db.Open(db.URL, "") },
		}
	})
}
