package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spillway/spillway/internal/command/sim"
	"github.com/spillway/spillway/internal/command/sim/world"
)

func (r Report) namesQueues() bool { return !r.Options.Web && r.Loads[0].Queues() != nil }

func (r Report) layout() sim.Layout {
	layout, _ := r.Options.Layout(r.Loads[0]) // There would be no results if it failed.
	return layout
}

func (r Report) poolLines() (lines []string) {
	layout := r.layout()
	for i, p := range r.Options.AllPools() {
		line := fmt.Sprintf("Pool %s: %d to %d workers of %d threads that boot in %s, at %g an hour. It promises %s on time.",
			p.Name, p.MinWorkers, p.MaxWorkers, p.Concurrency, p.Boot, p.Price, p.OnTime)
		if len(layout.Queues[i]) == 0 {
			line += " The load has none of its queues."
		}
		lines = append(lines, line)
	}
	return append(lines, fmt.Sprintf("A job takes %s. Seed %d.", r.jobTime(), r.Options.Seed))
}

func (r Report) budgetLines() (lines []string) {
	for i, first := range r.Options.BudgetUses(r.Results[0]) {
		var uses []string
		for _, result := range r.Results {
			use := r.Options.BudgetUses(result)[i]
			if uses = append(uses, fmt.Sprintf("%s %g", result.Policy, use.Peak)); use.Exceeded() {
				uses[len(uses)-1] += " (over)"
			}
		}
		lines = append(lines, fmt.Sprintf("Budget %s: the limit is %g, and the most in use was: %s.", first.Name, first.Limit, strings.Join(uses, ", ")))
	}
	return lines
}

// notes say what the figures leave out.
func (r Report) notes() []string {
	notes := slices.Clone(r.Notes)
	if slices.ContainsFunc(r.Results[0].Total.Pools, func(p *world.Outcome) bool { return len(p.Estimated) > 0 }) {
		notes = append(notes, fmt.Sprintf("A promise counts as kept only if it would be with %d times as many or as few jobs in each queue whose number is an estimate.", sim.CountError))
	}
	var queues []string
	for _, q := range r.unwatched() {
		queues = append(queues, fmt.Sprintf("%s (%d jobs)", printable(q.Name), q.Jobs))
	}
	if queues != nil {
		notes = append(notes, "Not replayed, since no simulated target watches them: "+strings.Join(queues, ", ")+".")
	}
	return notes
}

type unwatchedQueue struct {
	Name string `json:"name"`
	Jobs int64  `json:"jobs"`
}

func (r Report) unwatched() (queues []unwatchedQueue) {
	for _, name := range r.layout().Unwatched {
		queues = append(queues, unwatchedQueue{name, r.Loads[0].Only(name).Jobs()})
	}
	return queues
}

// poolsByQueue returns the names of the pools that serve each queue.
func (r Report) poolsByQueue() map[string][]string {
	byQueue := map[string][]string{}
	for i, queues := range r.layout().Queues {
		for _, q := range queues {
			byQueue[q.InLoad] = append(byQueue[q.InLoad], r.Options.AllPools()[i].Name)
		}
	}
	return byQueue
}

// breakdown returns a table of the pools if there are several, and one of the queues if the load names them.
func (r Report) breakdown() (grids []grid) {
	if len(r.Options.AllPools()) > 1 {
		grids = append(grids, r.byPool(r.Results))
	}
	if r.namesQueues() {
		grids = append(grids, r.byQueue(r.Results[0]))
	}
	return grids
}

func (r Report) byPool(results []sim.Result) grid {
	g := grid{Title: "Each pool:", Headings: []string{"Pool", "Policy", "On time", "Promise", "p95 wait", "Most workers", "Worker-hours", "Cost a month", "Changes"}}
	for i, p := range r.Options.AllPools() {
		for _, result := range results {
			o, promise, tuning := result.Total.Pools[i], "missed", result.Tunings[i]
			if p.KeptBy(o) {
				promise = "kept"
			} else if p.InDoubt(o) {
				promise = "in doubt"
			}
			if tuning == result.Tuning {
				tuning = "" // The table of policies has it.
			}
			g.Rows = append(g.Rows, []string{
				p.Name, tuned(result.Policy, tuning), onTime(o), promise, brief(o.Wait(0.95)), strconv.Itoa(o.PeakWorkers()),
				hours(o.WorkerHours), money(o.MonthlyCost()), strconv.Itoa(o.Changes),
			})
			if o.HeldByBudget > 0 {
				g.Notes = append(g.Notes, fmt.Sprintf("Under %s, a budget kept %s from growing for %s.", result.Policy, p.Name, brief(o.HeldByBudget)))
			}
		}
	}
	return g
}

func (r Report) byQueue(result sim.Result) grid {
	g := grid{Title: "Each queue, under " + result.Policy + ":", Headings: []string{"Queue", "Pools", "Threshold", "Jobs", "On time", "p95 wait", "Jobs cut off"}}
	pools := r.poolsByQueue()
	for _, o := range result.Total.Queues {
		jobs := fmt.Sprint(o.Jobs)
		if slices.Contains(r.Loads[0].Estimated, o.Name) {
			jobs += " (estimate)"
		}
		g.Rows = append(g.Rows, []string{
			printable(o.Name), strings.Join(pools[o.Name], ", "), brief(o.Threshold), jobs, onTime(o), brief(o.Wait(0.95)), fmt.Sprint(o.Interrupted),
		})
	}
	return g
}

func onTime(o *world.Outcome) string {
	if o.Jobs == 0 {
		return "no jobs"
	}
	return sim.OnTimeText(o.LateRatio())
}

// printable quotes a name that would break a line or a column, or steer a terminal.
func printable(name string) string {
	if quoted := strconv.Quote(name); quoted[1:len(quoted)-1] != name {
		return quoted
	}
	return name
}
