package load

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"syscall"
	"testing"
	"time"
)

// BenchmarkLongTrace reads and replays a million rows, and a quarter of that. Time
// in proportion to the rows is a ratio of 4, and flat memory is a ratio of 1.
func BenchmarkLongTrace(b *testing.B) {
	const rows = 1_000_000
	stamp := func(at time.Duration) string {
		return time.Date(2024, time.March, 4, 0, 0, 0, 0, time.UTC).Add(at).Format("2006-01-02 15:04:05.0000000")
	}
	job := func(i int) string { return fmt.Sprintf("%s,q%d,%d", stamp(time.Duration(i)*37*ms), i%12, 1+i%997) }
	for _, form := range []struct {
		name, header string
		row          func(i, of int) string
	}{
		{"counts", "time,jobs", func(i, _ int) string { return stamp(time.Duration(i)*time.Second) + ",2" }},
		{"log", "time,queue,duration_ms", func(i, _ int) string { return job(i) }},
		{"shuffled-log", "time,queue,duration_ms", func(i, of int) string { return job(i * 7919 % of) }},
	} {
		b.Run(form.name, func(b *testing.B) {
			small, large := writeRows(b, form.header, rows/4, form.row), writeRows(b, form.header, rows, form.row)
			for b.Loop() {
				smallTime, smallHeap := replayCost(b, small)
				largeTime, largeHeap := replayCost(b, large)
				b.ReportMetric(largeTime/smallTime, "time-ratio")
				b.ReportMetric(largeHeap/smallHeap, "memory-ratio")
				b.ReportMetric(largeTime, "cpu-s/million")
				b.ReportMetric(largeHeap/(1<<20), "live-MiB")
			}
		})
	}
}

func writeRows(b *testing.B, header string, rows int, row func(i, of int) string) string {
	b.Helper()
	f, err := os.Create(filepath.Join(b.TempDir(), "t.csv"))
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = f.Close() }()
	w := bufio.NewWriter(f)
	fmt.Fprintln(w, header)
	for i := range rows {
		fmt.Fprintln(w, row(i, rows))
	}
	if err := w.Flush(); err != nil {
		b.Fatal(err)
	}
	return f.Name()
}

// replayCost returns the processor's seconds, and the most that any collection found alive.
func replayCost(b *testing.B, file string) (seconds, heap float64) {
	b.Helper()
	cpu := func() float64 {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
	}
	runtime.GC()
	done, peak := make(chan bool), make(chan uint64)
	go func() {
		var most uint64
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		for over := false; !over; {
			select {
			case over = <-done:
			case <-time.After(5 * ms):
			}
			metrics.Read(live)
			most = max(most, live[0].Value.Uint64())
		}
		peak <- most
	}()
	began := cpu()
	l, err := Trace{}.ReadFile(file)
	if err != nil {
		b.Error(err)
	}
	a := l.Arrivals(1)
	for a.At != Never {
		a.Next()
	}
	seconds = cpu() - began
	runtime.GC()
	runtime.KeepAlive(l)
	done <- true
	return seconds, float64(<-peak)
}
