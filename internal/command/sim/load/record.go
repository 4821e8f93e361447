package load

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// A recorder turns a trace's sorted rows into the batches of each queue.
type recorder struct {
	window
	scale  float64
	tracks []track // by the queue's number
	// jobs is the sum of the tracks' owed.
	jobs float64
	// missing is the time within the window for which a file of counts has no rows.
	missing micros
}

// A track is one queue while it is recorded.
type track struct {
	tape
	totals
	// owed is the jobs so far, before rounding.
	owed float64
	// held is its latest row, which waits for the time at which it ends. Its line is 0 if there is none.
	held row
}

func newRecorder(w window, scale float64, queues int) *recorder {
	r := &recorder{window: w, scale: scale, tracks: make([]track, queues)}
	kept := &scratch{} // It is needed for as long as the load is.
	for i := range r.tracks {
		r.tracks[i].scratch = kept
	}
	return r
}

// record sorts the rows that it needs, and records them.
func (r *recorder) record(s *survey, isLog bool, work *scratch) (err error) {
	rows, record := s.rows, func(rows iter.Seq[row]) error { return r.counts(rows, usualStep(rows, s.grid)) }
	if isLog {
		// A log ends with the second in which its last job arrives.
		if r.window, err = r.fit(s.last + second - (s.last-s.first)%second); err != nil {
			return err
		}
		record, rows = r.log, func(yield func(row) bool) {
			s.rows(func(next row) bool { return next.at < r.from || next.at >= r.to || yield(next) })
		}
	}
	if !s.sorted {
		if rows, err = sortRows(rows, work); err != nil {
			return err
		}
	}
	return record(rows)
}

// put records the share of a row that arrives between two times. It rounds up the
// queue's total so far if the fraction reaches roundUp.
func (r *recorder) put(of row, from, to micros, share, roundUp float64) error {
	t, jobs := &r.tracks[of.queue], of.jobs*share*r.scale
	if t.owed, r.jobs = t.owed+jobs, r.jobs+jobs; r.jobs > MaxJobs {
		return fmt.Errorf("line %d: %w", of.line, errManyJobs)
	}
	due, fraction := math.Modf(t.owed)
	if fraction >= roundUp {
		due++
	}
	if whole := int64(due) - t.jobs; whole > 0 {
		t.put(int64(from-max(r.from, r.first)), int64(to-from), whole, int64(of.takes))
		t.count(whole, of.takes)
	}
	return nil
}

// usualStep returns the grid if most of the sorted rows are that far apart, and else a step that no gap exceeds.
// A longer gap is then rows that were left out, as a GROUP BY leaves out those with no jobs.
func usualStep(rows iter.Seq[row], grid micros) micros {
	const fewestSteps = 10
	var even, uneven int
	var previous row
	for next := range rows {
		if gap := next.at - previous.at; previous.line > 0 && gap > grid {
			uneven++
		} else if previous.line > 0 && gap > 0 {
			even++
		}
		previous = next
	}
	if even >= fewestSteps && even > uneven {
		return grid
	}
	return math.MaxInt64
}

// counts records rows that each count the jobs up to the next time in the trace, but for no longer than the usual step.
func (r *recorder) counts(rows iter.Seq[row], usual micros) error {
	var open []row // those of the latest time
	var step micros
	closeAt := func(end micros) error {
		for _, o := range open {
			if from, to := max(o.at, r.from), min(end, r.to); from < to && o.jobs > 0 {
				if err := r.put(o, from, to, float64(to-from)/float64(end-o.at), 0.5); err != nil {
					return err
				}
			}
		}
		open = open[:0]
		return nil
	}
	for next := range rows {
		if len(open) > 0 && next.at > open[0].at {
			if i := slices.IndexFunc(open, func(o row) bool { return o.jobs < 0 }); i >= 0 {
				return fmt.Errorf("line %d: the count of jobs is empty; write 0 if none arrived", open[i].line)
			}
			step = min(next.at-open[0].at, usual)
			end := open[0].at + step
			if slices.ContainsFunc(open, hasJobs) {
				r.missing += max(min(next.at, r.to)-max(end, r.from), 0)
			}
			if err := closeAt(end); err != nil {
				return err
			}
		}
		t := &r.tracks[next.queue]
		if t.held.line > 0 && t.held.at == next.at {
			return fmt.Errorf("line %d has the same time as line %d; give each count its own time or queue, and use UTC across a clock change, "+
				"or add --trace.rows=jobs if a row is one job", next.line, t.held.line)
		}
		t.held, open = next, append(open, next)
	}
	end := r.last
	if slices.ContainsFunc(open, hasJobs) {
		end += step
	}
	var err error
	if r.window, err = r.fit(end); err != nil {
		return err
	}
	return closeAt(end)
}

func hasJobs(r row) bool { return r.jobs > 0 }

// log records rows that are each one job.
func (r *recorder) log(rows iter.Seq[row]) error {
	// Taking every tenth row could take just one kind of job. So a scale of 0.1
	// takes one at random of each ten.
	rng := rand.New(rand.NewPCG(0, 0))
	roundUp := make([]float64, len(r.tracks))
	closeAt := func(t *track, next micros) error {
		if t.held.line == 0 {
			return nil
		}
		if t.owed == 0 || math.Floor(t.owed+r.scale) > math.Floor(t.owed) {
			roundUp[t.held.queue] = 1 - rng.Float64()
		}
		// Copies of a job are scattered up to the next one, or they would make a burst.
		end := t.held.at
		if r.scale > 1 {
			end = min(next, end+second)
		}
		return r.put(t.held, t.held.at, end, 1, roundUp[t.held.queue])
	}
	for next := range rows {
		t := &r.tracks[next.queue]
		if err := closeAt(t, next.at); err != nil {
			return err
		}
		t.held = next
	}
	for i := range r.tracks {
		if err := closeAt(&r.tracks[i], r.to); err != nil {
			return err
		}
	}
	return nil
}

// load returns what was recorded, without the queues that have no jobs.
func (r *recorder) load(names []string, exact bool) (Load, error) {
	l := Load{Start: r.date(r.from), length: (r.to - r.from).duration()}
	for i := range r.tracks {
		t := &r.tracks[i]
		if err := t.end(); err != nil {
			return Load{}, err
		}
		if t.jobs > 0 {
			l.queues = append(l.queues, queue{name: names[i], stream: streamOf(names[i]), totals: t.totals, exact: exact, open: t.batches})
		}
	}
	if len(l.queues) == 1 {
		l.queues[0].stream = streamOf("") // To name the only queue does not change the result.
	}
	slices.SortFunc(l.queues, func(a, b queue) int { return cmp.Compare(a.name, b.name) })
	return l, nil
}

func (t *track) batches() func() (batch, bool) {
	c := t.start()
	return func() (batch, bool) {
		var n [4]int64
		ok := c.get(n[:])
		return batch{micros(n[0]).duration(), micros(n[0] + n[1]).duration(), n[2], time.Duration(n[3])}, ok
	}
}
