// Package report shows a simulation's results as a table, as JSON or as a page.
package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spillway/spillway/internal/command/sim"
	"github.com/spillway/spillway/internal/command/sim/load"
	"github.com/spillway/spillway/internal/command/sim/world"
)

// A Report is the results of several policies on the same loads.
type Report struct {
	Loads   []load.Load
	Options sim.Options
	Results []sim.Result
	// Levels is empty unless a recommendation was asked for.
	Levels []sim.Level
	// Notes say what of the configuration was not simulated as it stands.
	Notes []string
}

// A grid is a table of text, with a sentence above it and any number below.
type grid struct {
	Title    string
	Headings []string
	Rows     [][]string
	Notes    []string
}

// Table writes one line for each policy, summed over the loads. The pools, the queues and the recommendation follow.
func (r Report) Table(w io.Writer) error {
	tw := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, line := range append(r.setting(), r.notes()...) {
		fmt.Fprintln(tw, line)
	}
	policies := grid{Headings: r.headings()}
	for _, result := range r.Results {
		policies.Rows = append(policies.Rows, r.cells(result, result.Total))
	}
	for _, g := range append([]grid{policies}, r.breakdown()...) {
		g.write(tw)
	}
	if winner := r.winner(); winner != "" {
		fmt.Fprintf(tw, "\n%s\n", winner)
	}
	if len(r.Levels) > 0 {
		r.levels().write(tw)
	}
	if err := tw.Flush(); err != nil {
		return err
	}
	title, settings, err := r.settingsToPaste()
	if settings != "" {
		_, err = fmt.Fprintf(w, "\n%s\n\n%s", title, settings)
	}
	return err
}

func (g grid) write(w io.Writer) {
	if fmt.Fprintln(w); g.Title != "" {
		fmt.Fprintln(w, g.Title)
	}
	fmt.Fprintln(w, strings.ToUpper(strings.Join(g.Headings, "\t")))
	for _, row := range g.Rows {
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	for _, note := range g.Notes {
		fmt.Fprintln(w, note)
	}
}

// setting says in words what was simulated.
func (r Report) setting() []string {
	var names []string
	var jobs int64
	var length time.Duration
	var threadHours float64
	o := r.Options
	for _, l := range r.Loads {
		names, jobs, length = append(names, titleOf(l)), jobs+l.Jobs(), length+l.Length()
		threadHours += float64(l.Jobs()) * l.MeanDuration(o.JobDuration).Hours()
	}
	work, pools := hours(threadHours)+" thread-hours", o.AllPools()
	if len(pools) == 1 {
		work = hours(threadHours/float64(pools[0].Concurrency)) + " worker-hours"
	}
	lines := []string{fmt.Sprintf("Load: %s; %d %s in %s, which is %s of work.", strings.Join(names, ", "), jobs, r.words("jobs", "requests"), brief(length), work)}
	if r.namesQueues() {
		lines = append(lines, r.poolLines()...)
	} else {
		lines = append(lines, r.onePoolLines(pools[0])...)
	}
	if o.WarmUp > 0 {
		lines[len(lines)-1] += fmt.Sprintf(" The first %s of each load is left out of the figures.", brief(o.WarmUp))
	}

	var drainTimeout time.Duration
	for _, p := range pools {
		drainTimeout = max(drainTimeout, p.DrainTimeout)
	}
	for _, result := range r.Results {
		if drainTimeout > 0 && sim.IsSpillway(result.Policy) {
			lines = append(lines, fmt.Sprintf("Draining: for up to %s. Of the worker-hours of %s, %s go to quiet workers, at a cost of %s.",
				brief(drainTimeout), result.Policy, hours(result.Total.DrainHours), money(result.Total.DrainCost)))
		}
	}
	return append(lines, r.budgetLines()...)
}

func (r Report) onePoolLines(p sim.Pool) []string {
	pool := "Pool: %d to %d workers of %d threads that boot in %s. A job takes %s, and is late after %s. Seed %d."
	promise := fmt.Sprintf("Promise: %s of the jobs start on time.", p.OnTime)
	if r.Options.Web {
		pool = "Pool: %d to %d web processes of %d threads that boot in %s. A request takes %s, and the target latency is %s. Seed %d."
		promise = fmt.Sprintf("Promise: %s of the requests are answered within the target.", p.OnTime)
	}
	return []string{fmt.Sprintf(pool, p.MinWorkers, p.MaxWorkers, p.Concurrency, p.Boot, r.jobTime(), p.LatencyThreshold, r.Options.Seed), promise}
}

// jobTime says how long a job takes.
func (r Report) jobTime() string {
	o := r.Options
	if mean := r.Loads[0].MeanDuration(o.JobDuration); r.Loads[0].MeanDuration(0) > 0 {
		return "what the load says (" + brief(mean) + " on average)"
	}
	return fmt.Sprintf("%s (spread %g)", o.JobDuration, o.JobSpread)
}

// words chooses by what was simulated.
func (r Report) words(forQueue, forWeb string) string {
	if r.Options.Web {
		return forWeb
	}
	return forQueue
}

func (r Report) headings() []string {
	return []string{
		"Policy", r.words("Late", "Late or refused"), r.words("p95 wait", "p95 latency"), "Worker-hours",
		r.costHeading(), "Changes", "Changes per hour", r.words("Jobs cut off", "Refused"),
	}
}

func (r Report) costHeading() string {
	pools := r.Options.AllPools()
	if slices.ContainsFunc(pools, func(p sim.Pool) bool { return p.Price != pools[0].Price }) {
		return "Cost"
	}
	return fmt.Sprintf("Cost at %g/h", pools[0].Price)
}

// tuned names a policy with its setting.
func tuned(policy, tuning string) string {
	if tuning == "" {
		return policy
	}
	return policy + " (" + tuning + ")"
}

func (r Report) cells(result sim.Result, o *world.Outcome) []string {
	return []string{
		tuned(result.Policy, result.Tuning), lateShare(o.LateRatio()), brief(o.Wait(0.95)),
		hours(o.WorkerHours), money(o.Cost),
		fmt.Sprint(o.Changes), significant(o.ChangesPerHour(), 0, 2), r.words(fmt.Sprint(o.Interrupted), fmt.Sprint(o.Refused)),
	}
}
