package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/command/sim"
)

// recommended marks the run with the settings to paste, where a baseline has its tuning.
const recommended = "with the settings below"

// best returns the winner among the policies, and the settings to paste.
func (r Report) best() sim.Result {
	results := slices.Clone(r.Results)
	for _, l := range r.Levels {
		if l.Promised && l.Verdict != sim.TooShort {
			l.Result.Tuning = recommended
			results = append(results, l.Result)
		}
	}
	return r.Options.Winner(results)
}

// winner names the best policy in a sentence, or is empty if only one was run.
func (r Report) winner() string {
	if len(r.Results) < 2 {
		return ""
	}
	o := r.Options
	best := r.best()
	name, figures := tuned(best.Policy, best.Tuning), fmt.Sprintf("%s on time for %s a month", onTime(best.Total), money(best.Total.MonthlyCost()))
	promise, among := "the promise", "policy"
	if len(o.AllPools()) > 1 {
		promise = "every pool's promise"
	}
	overBudget := func(result sim.Result) bool { return slices.ContainsFunc(o.BudgetUses(result), sim.BudgetUse.Exceeded) }
	if !overBudget(best) && slices.ContainsFunc(r.Results, overBudget) {
		among = "policy within the budgets"
	}
	text := fmt.Sprintf("The winner is %s: it is the cheapest %s that keeps %s, with %s.", name, among, promise, figures)
	switch {
	case best.Total.Jobs == 0:
		return "There is no winner, since no job was replayed."
	case !o.Keeps(best.Total):
		text = fmt.Sprintf("No %s keeps %s. The closest is %s, with %s.", among, promise, name, figures)
	}
	if best.Policy == sim.Fixed || best.Policy == sim.HPA || best.Policy == sim.HPABusy || best.Tuning == recommended {
		text += " It was tuned in hindsight on this very load, and may do worse on another."
	}
	return text
}

func levelName(l sim.Level) string {
	if l.OnTime == 0 {
		return "as configured"
	}
	return l.OnTime.String()
}

// levels returns what each promise would cost.
func (r Report) levels() grid {
	g := grid{Title: "What each promise would cost under the rate policy:", Headings: []string{"Promise", "Verdict", "On time", "Cost a month", "Settings"}}
	for _, l := range r.Levels {
		row := []string{levelName(l), "too short to tell", "-", "-", "-"}
		if l.Verdict != sim.TooShort {
			row = []string{row[0], "kept", onTime(l.Result.Total), money(l.Result.Total.MonthlyCost()), r.changes(l)}
		}
		if l.Verdict == sim.Unreached {
			row[1] = "out of reach"
		}
		g.Rows = append(g.Rows, row)
		for _, why := range l.Why {
			g.Notes = append(g.Notes, "For "+row[0]+": "+why)
		}
	}
	if scored := r.Results[0].Total.Scored; scored < 23*time.Hour {
		g.Notes = append(g.Notes, fmt.Sprintf("The cost of a month is worked out from only %s of load. Replay a day or more before you decide.", brief(scored)))
	}
	return g
}

// changes sums up a level's settings: the promise, and the pools that need more than that.
func (r Report) changes(l sim.Level) string {
	common := l.OnTime
	if !slices.ContainsFunc(l.Pools, func(p sim.Pool) bool { return p.OnTime != l.Pools[0].OnTime }) {
		common = l.Pools[0].OnTime
	}
	parts := []string{"on_time " + levelName(sim.Level{OnTime: common})}
	for i, p := range l.Pools {
		now, keys := r.Options.AllPools()[i], []string{}
		if p.OnTime.String() != cmp.Or(common, now.OnTime).String() {
			keys = append(keys, "on_time "+p.OnTime.String())
		}
		if p.MinWorkers != now.MinWorkers {
			keys = append(keys, fmt.Sprint("min_workers ", p.MinWorkers))
		}
		if len(l.Pools) == 1 {
			return strings.Join(append(parts, keys...), ", ")
		} else if len(keys) > 0 {
			parts = append(parts, p.Name+": "+strings.Join(keys, ", "))
		}
	}
	return strings.Join(parts, "; ")
}

// settingsToPaste returns a sentence and the YAML for the pools' own promise. Both are empty if there are none.
func (r Report) settingsToPaste() (title, settings string, err error) {
	i := slices.IndexFunc(r.Levels, func(l sim.Level) bool { return l.Promised && l.Verdict != sim.TooShort })
	if i < 0 {
		return "", "", nil
	}
	l, promise := r.Levels[i], "the configured promises"
	if l.OnTime != 0 {
		promise = l.OnTime.String() + " on time"
	}
	title = "These settings keep " + promise + "."
	if l.Verdict == sim.Unreached {
		title = "These settings come closest to " + promise + ", but miss it."
	}
	settings, err = settingsOf(l.Pools, r.Options.Web)
	return title + " Put each policy in place of its target's. For another promise, run again with --on-time.", settings, err
}
