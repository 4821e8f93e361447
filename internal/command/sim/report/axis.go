package report

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/spillway/spillway/internal/command/sim/load"
)

// A tick's At is in percent, from the left or from the top.
type tick struct {
	At           float64
	Label, Below string
	// Minor ticks are left out on a narrow screen.
	Minor bool
}

// An axis is the vertical one of a chart.
type axis struct {
	Ticks []tick
	// y places a value, in percent from the top.
	y func(float64) float64
}

func percent(share float64) float64 { return math.Round(1000*min(max(share, 0), 1)) / 10 }

// linear runs from 0 to a round number that is at least highest.
func linear(highest float64) axis {
	step := 1.0
	for i := 0; step*5 < highest; i++ {
		step *= []float64{2, 2.5, 2}[i%3]
	}
	top := max(math.Ceil(highest/step), 1) * step
	a := axis{y: func(v float64) float64 { return percent(1 - v/top) }}
	for v := 0.0; v <= top; v += step {
		label := strconv.FormatFloat(v, 'f', -1, 64)
		if v > 0 && step >= 1e6 {
			label = strconv.FormatFloat(v/1e6, 'f', -1, 64) + "M"
		} else if v > 0 && step >= 1e4 {
			label = strconv.FormatFloat(v/1e3, 'f', -1, 64) + "k"
		}
		a.Ticks = append(a.Ticks, tick{At: a.y(v), Label: label})
	}
	return a
}

// logarithmic is for waits, in seconds. It runs from well below the limit to above both it and the longest.
func logarithmic(limit, longest time.Duration) axis {
	marks := []time.Duration{
		time.Millisecond, 10 * time.Millisecond, 100 * time.Millisecond, time.Second, 10 * time.Second,
		time.Minute, 10 * time.Minute, time.Hour, 6 * time.Hour, 2 * day, 10 * day, 100 * day,
	}
	above, _ := slices.BinarySearch(marks, max(longest, 2*limit))
	below, _ := slices.BinarySearch(marks, limit/50+1)
	marks = marks[max(below-1, 0) : above+1]
	low, high := marks[0].Seconds(), marks[len(marks)-1].Seconds()
	a := axis{y: func(v float64) float64 { return percent(1 - math.Log(max(v, low)/low)/math.Log(high/low)) }}
	for _, d := range marks {
		a.Ticks = append(a.Ticks, tick{At: a.y(d.Seconds()), Label: brief(d)})
	}
	a.Ticks[0].Label = "≤" + a.Ticks[0].Label
	return a
}

// timeTicks marks round times of the clock if the load has dates, and else round times from its start.
func timeTicks(l load.Load) (ticks []tick) {
	var major time.Duration
	for _, major = range []time.Duration{
		2 * time.Second, 4 * time.Second, 10 * time.Second, 30 * time.Second, time.Minute, 2 * time.Minute, 4 * time.Minute, 10 * time.Minute, 30 * time.Minute,
		time.Hour, 2 * time.Hour, 6 * time.Hour, 12 * time.Hour, day, 2 * day, 4 * day, 8 * day,
	} {
		// A phone has room for five labels, or for four that show seconds.
		if l.Length() <= 3*major || (major >= time.Minute && l.Length() <= 4*major) {
			break
		}
	}
	year, month, date := l.Start.Date()
	sinceMidnight := l.Start.Sub(time.Date(year, month, date, 0, 0, 0, 0, l.Start.Location()))
	var shown string // the date below the last major tick
	for at, minor := -(sinceMidnight % major), false; at <= l.Length(); at, minor = at+major/2, !minor {
		if at < 0 {
			continue
		}
		t, when := tick{At: percent(float64(at) / float64(l.Length())), Minor: minor}, l.Start.Add(at)
		switch {
		case l.Start.IsZero():
			t.Label = brief(at)
		case major > day:
			t.Label, t.Below = when.Format("2 Jan"), when.Format("Mon")
		case major < time.Minute || when.Second() != 0:
			t.Label = when.Format("15:04:05")
		default:
			t.Label = when.Format("15:04")
		}
		if date := when.Format("2 Jan"); !l.Start.IsZero() && t.Below == "" && !minor && date != shown {
			t.Below, shown = date, date
		}
		ticks = append(ticks, t)
	}
	return ticks
}
