package status

import (
	"fmt"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/base/drain"
)

// A Drain is a scale-down that waits for jobs, or what one has left.
type Drain struct {
	// To and Deadline are null if the drain is over.
	To       *int       `json:"to"`
	Deadline *time.Time `json:"deadline"`
	// Leaving are to be removed, and Restarting are quiet until they are restarted.
	Leaving    []DrainedWorker `json:"leaving"`
	Restarting []DrainedWorker `json:"restarting"`
	Error      string          `json:"error"`
}

// A DrainedWorker has no name if it stands for the whole pool.
type DrainedWorker struct {
	Name             string   `json:"name"`
	Jobs             *int     `json:"jobs"`
	OldestJobSeconds *float64 `json:"oldest_job_seconds"`
}

func newDrain(s drain.Status) *Drain {
	if !s.Active && len(s.Restarting) == 0 && s.Error == "" {
		return nil
	}
	d := &Drain{Deadline: instant(s.Deadline), Leaving: drainedWorkers(s.Leaving), Restarting: drainedWorkers(s.Restarting), Error: s.Error}
	if s.Active {
		d.To = &s.To
	}
	return d
}

func drainedWorkers(workers []drain.Worker) []DrainedWorker {
	all := make([]DrainedWorker, len(workers))
	for i, w := range workers {
		if all[i].Name = w.Name; w.Seen {
			all[i].Jobs = &w.Jobs
		}
		if w.Oldest > 0 {
			all[i].OldestJobSeconds = new(w.Oldest.Seconds())
		}
	}
	return all
}

// draining covers a target that is on its way down, and names the pin or the budget that holds it.
func (s situation) draining(load verdict) verdict {
	d := s.status.Drain
	sentence := fmt.Sprintf("going from %d to %d", s.status.Workers, d.To)
	switch {
	case d.Waiting != "":
		sentence += fmt.Sprintf(" once the whole pool is idle, because %s: %s", d.Waiting, jobsOf(d.Leaving[0]))
	case len(d.Leaving) > 0:
		sentence += ", draining " + listWorkers(d.Leaving)
	}
	if left := d.Deadline.Sub(s.Now); left > 0 {
		sentence += ". It goes ahead in " + span(left) + " at the latest"
	}
	sentence += ", and " + strings.TrimSuffix(load.sentence, ".")
	if s.status.Pin != nil {
		sentence += ". It is " + s.pinText()
	}
	if h := s.status.BudgetHold; h != nil {
		sentence += fmt.Sprintf(". It is allowed %d: %s", h.Allowed, h.Reason)
	}
	return verdict{s.healthUnderLimits(load), Draining, sentence}
}

// drainCautions says what a drain has left, or failed at.
func (s situation) drainCautions() (cautions []string) {
	if s.status == nil {
		return nil
	}
	if quiet := s.status.Drain.Restarting; len(quiet) > 0 {
		cautions = append(cautions, "quiet since a drain, and to be restarted once idle: "+listWorkers(quiet))
	}
	if err := s.status.Drain.Error; err != "" {
		cautions = append(cautions, "draining fails: "+err)
	}
	return cautions
}

// listWorkers names those that have jobs first, as they are what a drain waits for.
func listWorkers(workers []drain.Worker) string {
	const few = 3
	var busy, others []string
	for _, w := range workers {
		if text := fmt.Sprintf("%.80s: %s", w.Name, jobsOf(w)); w.Jobs > 0 {
			busy = append(busy, text)
		} else {
			others = append(others, text)
		}
	}
	all := append(busy, others...) //nolint:gocritic // busy is not used again.
	if len(all) > few+1 {
		all = append(all[:few], fmt.Sprintf("and %d more", len(all)-few))
	}
	return strings.Join(all, "; ")
}

func jobsOf(w drain.Worker) string {
	oldest := w.Oldest.Truncate(time.Second)
	if oldest > time.Minute {
		oldest = oldest.Truncate(time.Minute)
	}
	switch {
	case !w.Seen:
		return "no report"
	case w.Jobs == 0:
		return "idle"
	case oldest == 0:
		return drain.Jobs(w.Jobs)
	case w.Jobs == 1:
		return "1 job, for " + span(oldest)
	}
	return drain.Jobs(w.Jobs) + ", the oldest " + span(oldest)
}
