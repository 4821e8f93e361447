package journal_test

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/service/journal"
	"github.com/spillway/spillway/internal/service/store"
	"github.com/spillway/spillway/internal/testenv"
)

// BenchmarkSize gives the bytes of one target's journal after 30, 60 and 90 days.
func BenchmarkSize(b *testing.B) {
	for _, every := range []time.Duration{time.Hour, 5 * time.Minute, 2 * time.Minute, 30 * time.Second} {
		b.Run(fmt.Sprint("a change every ", every), func(b *testing.B) {
			for b.Loop() {
				random, w := rand.New(rand.NewPCG(1, 2)), newWorld(b)
				j := w.replica()
				for days := 30; days <= 90; days += 30 {
					w.busy(j, random, 30, every)
					b.ReportMetric(float64(w.store.size())/1000, fmt.Sprintf("kB@%dd", days))
				}
				b.ReportMetric(float64(w.report(j, 30*day).EventCount), "events")
			}
		})
	}
}

// BenchmarkMonthReport makes and encodes a report of 30 days on 100 targets, each of which
// has changed every 2 minutes.
func BenchmarkMonthReport(b *testing.B) {
	w := newWorld(b)
	w.busy(w.replica(), rand.New(rand.NewPCG(1, 2)), 31, 2*time.Minute)
	change := journal.Change{NewHead: w.store.pages[journal.Head], Pages: maps.Clone(w.store.pages)}
	delete(change.Pages, journal.Head)

	for name, url := range map[string]func(*testing.B) string{
		"redis":    func(b *testing.B) string { return testenv.StartRedis(b).URL },
		"postgres": func(b *testing.B) string { return testenv.StartPostgres(b).URL },
		"file":     func(b *testing.B) string { return "file:" + filepath.Join(b.TempDir(), "state.json") },
	} {
		b.Run(name, func(b *testing.B) {
			s, err := store.OpenJournal(store.Config{URL: url(b)})
			if err != nil {
				b.Fatal(err)
			}
			defer func() { _ = s.Close() }()
			q := journal.Query{Period: journal.Period{From: w.now.Add(-30 * day), To: w.now}, Events: journal.MaxEvents}
			for i := range 100 {
				q.Targets = append(q.Targets, journal.Target{Name: fmt.Sprint("w", i), Price: new(0.07)})
				if _, err := s.Commit(b.Context(), q.Targets[i].Name, change); err != nil {
					b.Fatal(err)
				}
			}
			j := journal.New(journal.Options{Store: s, Logger: slog.New(slog.DiscardHandler), Now: func() time.Time { return w.now }})
			for b.Loop() {
				r, err := j.Report(b.Context(), q)
				if err != nil || r.Targets[99].UnobservedSeconds != 0 || json.NewEncoder(io.Discard).Encode(r) != nil {
					b.Fatal(err, usage(r.Targets[99]))
				}
			}
		})
	}
}
