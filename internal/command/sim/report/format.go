package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/command/sim/load"
)

const day = 24 * time.Hour

// brief writes a duration with no more digits than a reader needs.
func brief(d time.Duration) string {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return fmt.Sprintf("%.3gs", d.Seconds())
	case d < 2*day:
		return withoutZeros(d.Round(time.Second))
	}
	d = d.Round(time.Hour)
	return strings.Replace(fmt.Sprintf("%dd%dh", d/day, d%day/time.Hour), "d0h", "d", 1)
}

// significant writes at least that many decimals, and more if a small number needs them to show that many digits.
func significant(v float64, decimals, digits int) string {
	if v > 0 {
		decimals = min(max(decimals, digits-1-int(math.Floor(math.Log10(v)))), 9)
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}

func money(v float64) string { return significant(v, 2, 3) }

func hours(v float64) string { return significant(v, 2, 2) }

// lateShare rounds a small share up, so that a missed promise never looks kept.
func lateShare(ratio float64) string {
	if ratio == 0 || ratio >= 0.1 {
		return fmt.Sprintf("%.1f%%", 100*ratio)
	}
	return fmt.Sprintf("%.2f%%", max(math.Ceil(ratio*10_000-1e-6), 1)/100)
}

// titleOf names a load, with its dates if it has any.
func titleOf(l load.Load) string {
	if l.Start.IsZero() {
		return l.Name
	}
	const date = "Mon 2 Jan 2006 "
	clock, end := "15:04", l.Start.Add(l.Length())
	if l.Length() < 10*time.Minute {
		clock = "15:04:05"
	}
	until := end.Format(date + clock)
	if end.Format(date) == l.Start.Format(date) {
		until = end.Format(clock)
	}
	return fmt.Sprintf("%s, from %s to %s %s", l.Name, l.Start.Format(date+clock), until, zoneOf(l.Start))
}

func zoneOf(t time.Time) string { return "UTC" + strings.TrimSuffix(t.Format("Z07:00"), "Z") }
