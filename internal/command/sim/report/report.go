// Package report shows a simulation's results as a table, as JSON or as a page.
package report

import (
	"encoding/json"
	"fmt"
	"io"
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
	// Price is that of one worker for an hour, in any currency.
	Price float64
}

// Table writes one line for each policy, summed over the loads.
func (r Report) Table(w io.Writer) error {
	tw := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, line := range r.setting() {
		fmt.Fprintln(tw, line)
	}
	fmt.Fprintf(tw, "\n%s\n", strings.ToUpper(strings.Join(r.headings(), "\t")))
	for _, result := range r.Results {
		fmt.Fprintln(tw, strings.Join(r.cells(result, result.Total), "\t"))
	}
	return tw.Flush()
}

// setting says in words what was simulated.
func (r Report) setting() []string {
	var names []string
	var jobs int64
	var length time.Duration
	for _, l := range r.Loads {
		names, jobs, length = append(names, l.Name), jobs+l.Jobs(), length+l.Length()
	}
	o := r.Options
	pool := "Pool: %d to %d workers of %d threads that boot in %s. A job takes %s (spread %g), and is late after %s. Seed %d."
	promise := fmt.Sprintf("Promise: %s of the jobs start on time.", o.OnTime)
	if o.Web {
		pool = "Pool: %d to %d web processes of %d threads that boot in %s. A request takes %s (spread %g), and the target latency is %s. Seed %d."
		promise = fmt.Sprintf("Promise: %s of the requests are answered within the target.", o.OnTime)
	}
	if o.WarmUp > 0 {
		promise += fmt.Sprintf(" The first %s of each load is left out of the figures.", brief(o.WarmUp))
	}
	lines := []string{
		fmt.Sprintf("Load: %s; %d %s in %s, which is %.2f worker-hours of work.",
			strings.Join(names, ", "), jobs, r.words("jobs", "requests"), brief(length), float64(jobs)*o.JobDuration.Hours()/float64(o.Concurrency)),
		fmt.Sprintf(pool, o.MinWorkers, o.MaxWorkers, o.Concurrency, o.Boot, o.JobDuration, o.JobSpread, o.LatencyThreshold, o.Seed),
		promise,
	}
	for _, result := range r.Results {
		if hours := result.Total.DrainHours; o.DrainTimeout > 0 && (result.Policy == sim.Rate || result.Policy == sim.Step) {
			lines = append(lines, fmt.Sprintf("Draining: for up to %s. Of the worker-hours of %s, %.2f go to quiet workers, at a cost of %.2f.",
				brief(o.DrainTimeout), result.Policy, hours, hours*r.Price))
		}
	}
	return lines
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
		fmt.Sprintf("Cost at %g/h", r.Price), "Changes", "Per hour", r.words("Jobs cut off", "Refused"),
	}
}

func (r Report) cells(result sim.Result, o *world.Outcome) []string {
	name := result.Policy
	if result.Tuning != "" {
		name += " (" + result.Tuning + ")"
	}
	return []string{
		name, fmt.Sprintf("%.1f%%", 100*o.LateRatio()), brief(o.Wait(0.95)),
		fmt.Sprintf("%.2f", o.WorkerHours), fmt.Sprintf("%.2f", o.WorkerHours*r.Price),
		fmt.Sprint(o.Changes), fmt.Sprintf("%.0f", o.ChangesPerHour()), r.words(fmt.Sprint(o.Interrupted), fmt.Sprint(o.Refused)),
	}
}

// brief writes a duration with no more digits than a reader needs.
func brief(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.3gs", d.Round(10*time.Millisecond).Seconds())
	}
	text := d.Round(time.Second).String()
	return strings.Replace(strings.Replace(text, "m0s", "m", 1), "h0m", "h", 1)
}

type figuresJSON struct {
	Name            string  `json:"name"`
	Jobs            int64   `json:"jobs"`
	LateRatio       float64 `json:"late_ratio"`
	P95WaitSeconds  float64 `json:"p95_wait_seconds"`
	WorkerHours     float64 `json:"worker_hours"`
	Cost            float64 `json:"cost"`
	Changes         int     `json:"changes"`
	InterruptedJobs int64   `json:"interrupted_jobs"`
	Seconds         float64 `json:"seconds"`
	DrainHours      float64 `json:"drain_worker_hours,omitzero"`
	DrainCost       float64 `json:"drain_cost,omitzero"`
	Refused         int64   `json:"refused_requests,omitzero"`
}

type policyJSON struct {
	figuresJSON
	Tuning  string        `json:"tuning,omitzero"`
	Loads   []figuresJSON `json:"loads"`
	Actions []actionJSON  `json:"actions"`
}

type actionJSON struct {
	AtSeconds float64 `json:"at_seconds"`
	Workers   int     `json:"workers"`
}

// JSON writes each policy's figures and every change that it made.
func (r Report) JSON(w io.Writer) error {
	figures := func(name string, o *world.Outcome) figuresJSON {
		return figuresJSON{
			name, o.Jobs, o.LateRatio(), o.Wait(0.95).Round(time.Millisecond).Seconds(),
			o.WorkerHours, o.WorkerHours * r.Price, o.Changes, o.Interrupted, o.Scored.Seconds(),
			o.DrainHours, o.DrainHours * r.Price, o.Refused,
		}
	}
	var policies []policyJSON
	for _, result := range r.Results {
		p := policyJSON{figuresJSON: figures(result.Policy, result.Total), Tuning: result.Tuning, Actions: []actionJSON{}}
		for i, o := range result.ByLoad {
			p.Loads = append(p.Loads, figures(r.Loads[i].Name, o))
		}
		for _, a := range result.Total.Actions {
			p.Actions = append(p.Actions, actionJSON{a.At.Seconds(), a.Workers})
		}
		policies = append(policies, p)
	}
	return json.NewEncoder(w).Encode(map[string][]policyJSON{"policies": policies})
}
