package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/command/sim"
	"github.com/spillway/spillway/internal/command/sim/world"
)

// A chart is drawn in a square of 100 by 100, which the page stretches.
type chart struct {
	Title, Legend string
	X             []tick
	Y             axis
	// Limit is a dashed line, if it has a label.
	Limit tick
	Lines []line
}

// A line's Class is a policy's name, or "work".
type line struct{ Class, Points string }

// A series has a value for each slice of the timeline.
type series []float64

// A poolCharts draws how one pool fared in one load.
type poolCharts struct {
	Report
	load, pool int
	// queues is nil if the load names none.
	queues []world.Queue
}

func (p poolCharts) outcome(result sim.Result) *world.Outcome {
	return result.ByLoad[p.load].Pools[p.pool]
}

func (p poolCharts) timeline() []world.Slice { return p.outcome(p.Results[0]).Timeline }

// ofQueues returns the outcomes of some queues, or the pool's own if the load names none.
func (p poolCharts) ofQueues(result sim.Result, queues []world.Queue) []*world.Outcome {
	if p.queues == nil {
		return []*world.Outcome{p.outcome(result)}
	}
	return slices.DeleteFunc(slices.Clone(result.ByLoad[p.load].Queues), func(o *world.Outcome) bool {
		return !slices.ContainsFunc(queues, func(q world.Queue) bool { return q.InLoad == o.Name })
	})
}

func (p poolCharts) all() []chart {
	pool := p.Options.AllPools()[p.pool]
	arriving, needed := p.work(pool)
	charts := []chart{p.arrivals(arriving), p.workers(pool, needed)}
	if p.queues == nil {
		return append(charts, p.waits(pool.LatencyThreshold, nil))
	}
	// Waits can only be compared where they are held to the same threshold.
	byThreshold := map[time.Duration][]world.Queue{}
	for _, q := range p.queues {
		byThreshold[q.Late] = append(byThreshold[q.Late], q)
	}
	for _, threshold := range slices.Sorted(maps.Keys(byThreshold)) {
		charts = append(charts, p.waits(threshold, byThreshold[threshold]))
	}
	return charts
}

// work returns the jobs that arrive in a second, and the workers that they would keep busy.
func (p poolCharts) work(pool sim.Pool) (arriving, needed series) {
	timeline := p.timeline()
	arriving, needed = make(series, len(timeline)), make(series, len(timeline))
	for _, o := range p.ofQueues(p.Results[0], p.queues) {
		l := p.Loads[p.load]
		if p.queues != nil {
			l = l.Only(o.Name)
		}
		takes := l.MeanDuration(p.Options.JobDuration).Seconds()
		for i, s := range o.Timeline {
			rate := float64(s.Arrivals) / timeline[0].End.Seconds() // The last slice can be short, and is then not taken at its word.
			arriving[i] += rate
			needed[i] += rate * takes / float64(pool.Concurrency)
		}
	}
	return arriving, needed
}

// arrivals counts by the minute or the hour where a second has too few to fill an axis.
func (p poolCharts) arrivals(rates series) chart {
	unit := "second"
	for _, longer := range []string{"minute", "hour"} {
		if highest := slices.Max(rates); highest > 0 && highest < 2 {
			unit = longer
			for i := range rates {
				rates[i] *= 60
			}
		}
	}
	c := p.chart(p.words("Jobs", "Requests")+" arriving per "+unit, linear(slices.Max(rates)))
	c.Legend = "The mean of each " + brief(p.timeline()[0].End) + "."
	p.draw(&c, "work", rates)
	return c
}

func (p poolCharts) workers(pool sim.Pool, needed series) chart {
	counts, most := p.byPolicy(func(result sim.Result) []*world.Outcome { return []*world.Outcome{p.outcome(result)} },
		func(s world.Slice) float64 { return float64(s.Workers) })
	// A burst of work may be far above any pool, and would press the lines flat.
	c := p.chart(p.words("Workers", "Web processes"), linear(max(2, most, min(slices.Max(needed), 1.5*most))))
	c.Legend = "The grey area is how many the arriving " + p.words("jobs", "requests") + " would keep busy, at their mean duration."
	if most >= float64(pool.MaxWorkers) {
		c.Limit = tick{At: c.Y.y(float64(pool.MaxWorkers)), Label: fmt.Sprint("maximum ", pool.MaxWorkers)}
	}
	p.draw(&c, "work", needed)
	p.drawPolicies(&c, counts)
	return c
}

func (p poolCharts) waits(threshold time.Duration, queues []world.Queue) chart {
	waits, longest := p.byPolicy(func(result sim.Result) []*world.Outcome { return p.ofQueues(result, queues) },
		func(s world.Slice) float64 { return s.Latency.Seconds() })
	title := p.words("Wait of the oldest job", "Slowest answer")
	const mostNames = 4
	var names []string
	for _, q := range queues {
		names = append(names, printable(q.InLoad))
	}
	if more := len(names) - mostNames; more > 0 {
		title += fmt.Sprintf(" in %s and %d more", strings.Join(names[:mostNames], ", "), more)
	} else if names != nil {
		title += " in " + strings.Join(names, ", ")
	}
	c := p.chart(title+" (log scale)", logarithmic(threshold, time.Duration(longest*float64(time.Second))))
	c.Legend = p.words("A job", "An answer") + " above the dashed line is late."
	if longest == 0 {
		c.Legend = "The lines are flat, since " + p.words("no job was seen waiting", "no request was answered") + " under any policy."
	}
	c.Limit = tick{At: c.Y.y(threshold.Seconds()), Label: p.words("threshold ", "target ") + brief(threshold)}
	p.drawPolicies(&c, waits)
	return c
}

// byPolicy returns a series for each policy, with the highest value among some outcomes, and the highest of all.
func (p poolCharts) byPolicy(outcomes func(sim.Result) []*world.Outcome, value func(world.Slice) float64) (all []series, highest float64) {
	for _, result := range p.Results {
		values := make(series, len(p.timeline()))
		for _, o := range outcomes(result) {
			for i, s := range o.Timeline {
				values[i] = max(values[i], value(s))
			}
		}
		all, highest = append(all, values), max(highest, slices.Max(values))
	}
	return all, highest
}

func (p poolCharts) chart(title string, y axis) chart {
	return chart{Title: title, X: timeTicks(p.Loads[p.load]), Y: y}
}

func (p poolCharts) drawPolicies(c *chart, all []series) {
	for i, values := range slices.Backward(all) { // The first policy comes out on top.
		p.draw(c, p.Results[i].Policy, values)
	}
}

// draw adds a line of steps, one for each slice.
func (p poolCharts) draw(c *chart, class string, values series) {
	var points strings.Builder
	x, last, timeline := 0.0, c.Y.y(values[0]), p.timeline()
	fmt.Fprintf(&points, "0,%g", last)
	for i, s := range timeline {
		if next := c.Y.y(values[i]); next != last {
			fmt.Fprintf(&points, " %.2f,%g %.2f,%g", x, last, x, next)
			last = next
		}
		x = 100 * float64(s.End) / float64(timeline[len(timeline)-1].End)
	}
	fmt.Fprintf(&points, " 100,%g", last)
	if class == "work" { // It is filled.
		points.WriteString(" 100,100 0,100")
	}
	c.Lines = append(c.Lines, line{class, points.String()})
}
