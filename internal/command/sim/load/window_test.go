package load

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// quarter has a row for each hour of 90 days, newest first.
func quarter(header, cells string) string {
	text := header + "\n"
	for h := 90*24 - 1; h >= 0; h-- {
		text += time.Date(2024, time.January, 1, h, 0, 0, 0, time.FixedZone("", 2*3600)).Format(time.RFC3339) + cells + "\n"
	}
	return text
}

func TestAWindowOfALongFile(t *testing.T) {
	counts, log := quarter("time,jobs", ",60"), quarter("time,queue", ",mail")
	for _, c := range []struct {
		flags        Trace
		start        string
		length       time.Duration
		counted, log int64
	}{
		{Trace{From: "2024-02-10", To: "2024-02-11"}, "2024-02-10T00:00:00+02:00", 24 * time.Hour, 1440, 24},
		{Trace{From: "40d", To: "41d"}, "2024-02-10T00:00:00+02:00", 24 * time.Hour, 1440, 24},
		{Trace{From: "2024-02-10 09:30 UTC", Length: "45m"}, "2024-02-10T11:30:00+02:00", 45 * time.Minute, 45, 1},
		{Trace{From: "1707516000", Length: "7200"}, "2024-02-10T00:00:00+02:00", 2 * time.Hour, 120, 2},
		{Trace{From: "2023-12-01", To: "2024-01-02"}, "2024-01-01T00:00:00+02:00", 24 * time.Hour, 1440, 24},
		{Trace{Length: "31d", Scale: "0.25"}, "2024-01-01T00:00:00+02:00", MaxLength, 11160, 186},
		{Trace{To: "10h", Scale: "2.5"}, "2024-01-01T00:00:00+02:00", 10 * time.Hour, 1500, 25},
	} {
		for text, want := range map[string]int64{counts: c.counted, log: c.log} {
			l := read(t, c.flags, text)
			jobs := jobsOf(l)
			if l.Start.Format(time.RFC3339) != c.start || l.Length() != c.length || l.Jobs() != want || int64(len(jobs)) != want || jobs[want-1].At > c.length {
				t.Errorf("%+v of %.10s: %d jobs in %s from %s; want %d", c.flags, text, l.Jobs(), l.Length(), l.Start, want)
			}
		}
	}
}

func TestBadWindowsNameTheCause(t *testing.T) {
	for flags, want := range map[Trace]string{
		{}:                             "over 31 days, which is the limit; the rows run from 2024-01-01T00:00:00+02:00 to 2024-03-30T23:00:00+02:00, so choose a part with --trace.from",
		{From: "2024-01-15"}:           "over 31 days",
		{From: "2025-01-01"}:           "holds no jobs; the rows run from",
		{From: "2024-02-01", To: "6h"}: "ends at 2024-01-01T06:00:00+02:00, which is not after its start",
		{From: "monday"}:               "--trace.from",
		{From: "09:00:00"}:             "a date such as",
		{To: "01/02/2024"}:             "--trace.to",
		{To: "1d", Length: "1d"}:       "only one of",
		{Length: "-1h"}:                "--trace.length",
		{Scale: "0"}:                   "--trace.scale",
		{Length: "31d", Scale: "1e6"}:  "over 1000000000 jobs",
	} {
		for _, text := range []string{quarter("time,jobs", ",60"), quarter("time,queue", ",a") + quarter("time,queue", ",b")} {
			if _, err := flags.Read("t.csv", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%+v of %.10s gives %v, want %q", flags, text, err, want)
			}
		}
	}
	if _, err := (Trace{From: "2024-01-01"}).Read("t.csv", strings.NewReader("0,1\n60,1\n")); err == nil || !strings.Contains(err.Error(), "no dates") {
		t.Errorf("a date for a trace without any gives %v", err)
	}
}

func TestScalingALogKeepsItsMixAndMakesNoBursts(t *testing.T) {
	text := "time_ms,duration\n"
	for i := range 2000 {
		text += fmt.Sprintf("%d,%d\n", 100*i, 1+8*(i%2))
	}
	if l := read(t, Trace{Scale: "0.5"}, text); l.Jobs() != 1000 || (l.MeanDuration(0)-5*time.Second).Abs() > 400*ms {
		t.Errorf("half has %d jobs of %s", l.Jobs(), l.MeanDuration(0))
	}
	times := map[time.Duration]bool{}
	for _, j := range jobsOf(read(t, Trace{Scale: "3"}, text)) {
		times[j.At] = true
	}
	if len(times) != 6000 {
		t.Errorf("three times the jobs arrive at %d times", len(times))
	}
}
