package status

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
)

// Text is the report for a terminal. With details, each target has its queues
// and its recent decisions.
func (r Report) Text(details bool) string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	row := rowsOf(table)
	var parts int
	endPart := func() {
		if _ = table.Flush(); out.Len() > parts { // A Builder cannot fail.
			out.WriteString("\n")
		}
		parts = out.Len()
	}

	for _, notice := range r.Notices {
		row("! " + notice)
	}
	if r.ReloadError != "" {
		row("! The reload failed, and the old configuration is in use: " + r.ReloadError)
	}
	for _, a := range r.Abandoned {
		row("! " + a.Summary)
	}
	for _, a := range r.Alerts {
		row("! " + a.Name + ": " + a.Description)
	}
	endPart()

	if h := r.Heartbeat; h != nil {
		row("alert pipeline", string(h.Health), h.Summary)
	}
	for _, s := range r.Sources {
		row("source "+s.Name, string(s.Health), s.Summary)
	}
	for _, l := range r.Limiters {
		row("limiter "+l.Name, string(l.Health), l.Summary)
	}
	for _, b := range r.Budgets {
		row("budget "+b.Name, string(b.Health), b.Summary)
	}
	endPart()

	if len(r.Targets) > 0 {
		row("TARGET", "HEALTH", "WORKERS", "LATENCY", "STATE")
	}
	for _, t := range r.Targets {
		workers := orDash(t.Workers, whole)
		if t.WorkersStale {
			workers += " (last known)"
		}
		row(t.Name, string(t.Health), workers, latencyText(t.LatencySeconds, t.LatencyEstimated), t.Summary)
	}
	endPart()

	for _, t := range r.Targets {
		if !details || len(t.Queues)+len(t.Events) == 0 {
			continue
		}
		row(t.Name + ":")
		for _, q := range t.Queues {
			latency, jobs := latencyText(q.LatencySeconds, q.LatencyEstimated), Count(int(q.Jobs), "job")
			if t.QueueThresholds {
				latency += " of " + seconds(q.ThresholdSeconds)
			}
			if q.Paused {
				jobs += ", paused"
			} else if q.Unserved {
				jobs += ", not served"
			}
			row("  queue "+q.Name, latency, jobs)
		}
		_ = table.Flush()
		for _, e := range t.Events {
			row("  "+e.At.Format(time.RFC3339), e.Kind, fmt.Sprintf("%d -> %d", e.From, e.To), e.Reason)
		}
		endPart()
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// rowsOf returns a function that adds a row to the table.
func rowsOf(table *tabwriter.Writer) func(cells ...string) {
	return func(cells ...string) {
		for i := range cells {
			cells[i] = Printable(cells[i])
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
}

func latencyText(latency *float64, estimated bool) string {
	if latency != nil && estimated {
		return seconds(*latency) + " (estimated)"
	}
	return orDash(latency, seconds)
}

func whole(n int) string { return fmt.Sprint(n) }

func orDash[T any](v *T, format func(T) string) string {
	if v == nil {
		return "-"
	}
	return format(*v)
}

// Printable keeps a queue's name or a server's error on one line, and from
// driving the terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case !unicode.IsPrint(r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
