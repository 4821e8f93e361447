package status

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spillway/spillway/internal/service/journal"
)

// JournalText is the journal's report for a terminal. Events are oldest first, to be read as a story.
func JournalText(r journal.Report) string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	row := rowsOf(table)
	row(fmt.Sprintf("From %s to %s (%s)", r.From.Format(time.RFC3339), r.To.Format(time.RFC3339), span(r.To.Sub(r.From))))
	row()
	row("TARGET", "WORKER-HOURS", "COST", "PEAK", "SAVING", "LATE", "AT MAXIMUM", "UNOBSERVED")
	for _, t := range r.Targets {
		row(t.Name, orDash(t.WorkerHours, amount), orDash(t.Cost, amount), orDash(t.PeakWorkers, whole), saving(t.Usage),
			orDash(t.LateSeconds, seconds), orDash(t.AtMaximumSeconds, seconds), seconds(t.UnobservedSeconds))
	}
	row()
	row("The saving is against a pool fixed at its peak. Unobserved time counts towards no other figure.")

	for _, t := range r.Targets {
		notes := omissions(t)
		if len(notes)+len(t.Events) == 0 {
			continue
		}
		row()
		row(t.Name + ":")
		for _, note := range notes {
			row("  " + note)
		}
		for i := range t.Events {
			e := t.Events[len(t.Events)-1-i]
			counts := orDash(e.To, whole)
			if value(e.From) != value(e.To) {
				counts = orDash(e.From, whole) + " to " + counts
			}
			row("  "+e.At.Format(time.RFC3339), e.Kind, counts, e.Reason)
		}
	}
	_ = table.Flush() // A Builder cannot fail.
	return out.String()
}

func saving(u journal.Usage) string {
	if u.SavingRatio == nil {
		return "-"
	}
	share := fmt.Sprintf("%.0f%%", *u.SavingRatio*100)
	if u.Saving == nil {
		return share
	}
	return amount(*u.Saving) + " (" + share + ")"
}

// omissions says what the figures and the list of events leave out.
func omissions(t journal.TargetReport) (notes []string) {
	if t.DryRun {
		notes = append(notes, "Its decisions are only logged, so these workers did not really run.")
	}
	if t.UnmeasuredSeconds > t.UnobservedSeconds {
		notes = append(notes, "Whether it was late is not known for "+seconds(t.UnmeasuredSeconds)+".")
	}
	if t.EventsDroppedUntil != nil {
		notes = append(notes, "Events until "+t.EventsDroppedUntil.Format(time.RFC3339)+" were dropped for lack of room.")
	}
	if len(t.Events) < t.EventCount {
		notes = append(notes, fmt.Sprintf("These are the last %d of %d events. For others, name the target, or give --until.", len(t.Events), t.EventCount))
	}
	return notes
}

// amount has two decimals, or two figures of what would otherwise look like nothing.
func amount(v float64) string {
	if v > 0 && v < 0.1 {
		return strconv.FormatFloat(v, 'f', 1-int(math.Floor(math.Log10(v))), 64)
	}
	return strconv.FormatFloat(v, 'f', 2, 64)
}
