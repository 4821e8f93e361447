package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/command/sim/world"
)

//go:embed page.html
var pageTemplate string

type page struct {
	Setting []string
	Total   table
	Loads   []section
}

type table struct {
	Headings []string
	Rows     []row
}

type row struct {
	Policy string
	Cells  []string
}

type section struct {
	Name, Note string
	// Table is nil if it would repeat the total.
	Table  *table
	Charts []chart
}

// The plotting area of a chart, which page.html frames.
const plotWidth, plotHeight = 900.0, 150.0

type chart struct {
	Title          string
	XTicks, YTicks []tick
	Lines          []line
}

type tick struct {
	At    float64
	Label string
	Limit bool
}

// A line's Class is a policy's name, or "work".
type line struct{ Class, Points string }

// HTML writes a page with charts that needs no other file and runs no script.
func (r Report) HTML(w io.Writer) error {
	t, err := template.New("").Parse(pageTemplate)
	if err != nil {
		return err
	}
	p := page{Setting: r.setting(), Total: table{Headings: r.headings()}}
	for _, result := range r.Results {
		p.Total.Rows = append(p.Total.Rows, row{result.Policy, r.cells(result, result.Total)})
	}
	for i, l := range r.Loads {
		s := section{Name: l.Name, Note: l.Note, Charts: r.charts(i)}
		if len(r.Loads) > 1 {
			s.Table = &table{Headings: r.headings()}
			for _, result := range r.Results {
				s.Table.Rows = append(s.Table.Rows, row{result.Policy, r.cells(result, result.ByLoad[i])})
			}
		}
		p.Loads = append(p.Loads, s)
	}
	return t.Execute(w, p)
}

func (r Report) charts(i int) []chart {
	length, timeline := r.Loads[i].Length(), r.Results[0].ByLoad[i].Timeline
	// The last slice can be short, and is then not taken at its word.
	rate := func(s world.Slice) float64 { return float64(s.Arrivals) / timeline[0].End.Seconds() }
	highestRate, longestWait := 1.0, 10*r.Options.LatencyThreshold
	for _, result := range r.Results {
		for _, s := range result.ByLoad[i].Timeline {
			highestRate, longestWait = max(highestRate, rate(s)), max(longestWait, s.Latency)
		}
	}

	arrivals, rateY := linear(r.words("Jobs", "Requests")+" arriving in a second", length, highestRate)
	arrivals.draw("work", timeline, func(s world.Slice) float64 { return rateY(rate(s)) })

	workers, workersY := linear("Workers, over the work that arrives (grey)", length, float64(r.Options.MaxWorkers))
	perWorker := float64(r.Options.Concurrency) / r.Options.JobDuration.Seconds()
	workers.draw("work", timeline, func(s world.Slice) float64 { return workersY(rate(s) / perWorker) })

	waits, waitY := logarithmic(r.words("Wait of the oldest job, and the threshold", "Slowest answer, and the target")+" (dashed)", length, r.Options.LatencyThreshold, longestWait)
	for j := len(r.Results) - 1; j >= 0; j-- { // The first policy comes out on top.
		result := r.Results[j]
		workers.draw(result.Policy, result.ByLoad[i].Timeline, func(s world.Slice) float64 { return workersY(float64(s.Workers)) })
		waits.draw(result.Policy, result.ByLoad[i].Timeline, func(s world.Slice) float64 { return waitY(s.Latency) })
	}
	return []chart{arrivals, workers, waits}
}

// linear returns an empty chart from 0 to at least highest, and its scale.
func linear(title string, length time.Duration, highest float64) (chart, func(float64) float64) {
	step := 1.0
	for i := 0; step*5 < highest; i++ {
		step *= []float64{2, 2.5, 2}[i%3]
	}
	top := math.Ceil(highest/step) * step
	y := func(v float64) float64 { return height(v / top) }
	c := chart{Title: title, XTicks: timeTicks(length)}
	for v := 0.0; v <= top; v += step {
		c.YTicks = append(c.YTicks, tick{At: y(v), Label: fmt.Sprintf("%.6g", v)})
	}
	return c, y
}

// logarithmic returns an empty chart from a tenth of the limit up, and its scale.
func logarithmic(title string, length, limit, longest time.Duration) (chart, func(time.Duration) float64) {
	lowest := limit / 10
	y := func(d time.Duration) float64 {
		return height(math.Log(float64(max(d, lowest))/float64(lowest)) / math.Log(float64(longest)/float64(lowest)))
	}
	c := chart{Title: title, XTicks: timeTicks(length)}
	for d := lowest; d <= longest; d *= 10 {
		c.YTicks = append(c.YTicks, tick{At: y(d), Label: brief(d), Limit: d == lowest*10})
	}
	return c, y
}

func height(share float64) float64 { return math.Round(10*plotHeight*(1-min(share, 1))) / 10 }

func timeTicks(length time.Duration) (ticks []tick) {
	var step time.Duration
	for _, seconds := range []int{1, 5, 15, 60, 300, 900, 3600, 3 * 3600, 12 * 3600, 24 * 3600, 4 * 24 * 3600} {
		if step = time.Duration(seconds) * time.Second; length <= 12*step {
			break
		}
	}
	for at := time.Duration(0); at <= length; at += step {
		ticks = append(ticks, tick{At: math.Round(plotWidth * float64(at) / float64(length)), Label: brief(at)})
	}
	return ticks
}

// draw adds a line of steps, one for each slice.
func (c *chart) draw(class string, timeline []world.Slice, y func(world.Slice) float64) {
	var points strings.Builder
	x, last := 0.0, plotHeight
	fmt.Fprintf(&points, "0,%g", last)
	for _, s := range timeline {
		if next := y(s); next != last {
			fmt.Fprintf(&points, " %.1f,%g %.1f,%g", x, last, x, next)
			last = next
		}
		x = plotWidth * float64(s.End) / float64(timeline[len(timeline)-1].End)
	}
	fmt.Fprintf(&points, " %g,%g", plotWidth, last)
	if class == "work" { // It is filled.
		fmt.Fprintf(&points, " %g,%g", plotWidth, plotHeight)
	}
	c.Lines = append(c.Lines, line{class, points.String()})
}
