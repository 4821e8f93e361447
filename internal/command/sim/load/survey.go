package load

import (
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/spillway/spillway/internal/base/human"
)

// A survey is what one pass over a trace's rows shows of their times.
type survey struct {
	rows        iter.Seq[row]
	count       int
	first, last micros // the earliest and the latest
	// dated says that the times are known dates, and dateNote what was assumed of them.
	dated    bool
	dateNote string
	// tail is about how long the last row lasts, if rows are counts.
	tail micros
	// grid is the largest step of which each gap between two rows is a multiple.
	grid   micros
	sorted bool
	// repeats says that a row has the time of the one before it in its queue.
	repeats bool
	// The order within each queue, as if the file ran oldest first, and newest first.
	forward, backward disorder
}

// disorder counts the rows that step against the order, and has the furthest that one is out of place.
type disorder struct {
	rows  int
	worst micros
}

func surveyOf(rows iter.Seq[row], queues int) *survey {
	s := &survey{rows: rows, sorted: true}
	seen := make([]struct {
		any                        bool
		previous, earliest, latest micros
	}, queues)
	var previous micros
	for r := range rows {
		if s.count++; s.count == 1 {
			s.first, s.last, previous = r.at, r.at, r.at
		}
		step := max(r.at-previous, previous-r.at)
		s.first, s.last, s.sorted, s.grid = min(s.first, r.at), max(s.last, r.at), s.sorted && r.at >= previous, gcd(step, s.grid)
		if s.tail, previous = 0, r.at; r.jobs > 0 {
			s.tail = step
		}

		q := &seen[r.queue]
		switch {
		case !q.any:
			q.any, q.earliest, q.latest = true, r.at, r.at
		case r.at < q.previous:
			s.forward = disorder{s.forward.rows + 1, max(s.forward.worst, q.latest-r.at)}
		case r.at > q.previous:
			s.backward = disorder{s.backward.rows + 1, max(s.backward.worst, r.at-q.earliest)}
		default:
			s.repeats = true
		}
		q.previous, q.earliest, q.latest = r.at, min(q.earliest, r.at), max(q.latest, r.at)
	}
	s.dated = isDate(time.UnixMicro(int64(s.first)))
	return s
}

func gcd(a, b micros) micros {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// disorder is measured against the order that most of the file has.
func (s *survey) disorder() disorder {
	if s.backward.rows < s.forward.rows {
		return s.backward
	}
	return s.forward
}

// evenlySpaced says whether the times are those of a chart's points, and not of jobs.
func (s *survey) evenlySpaced() bool {
	if s.repeats || s.grid == 0 || s.grid%second != 0 {
		return false
	}
	// Some points may be missing. Only on a fine grid could jobs fall by chance.
	return s.grid >= 5*second || float64(s.count) > 0.8*float64((s.last-s.first)/s.grid)
}

// scattered says whether the times have fractions of a second, and no even step.
func (s *survey) scattered() bool {
	return s.grid%second != 0 && float64(s.count) < 0.8*float64((s.last-s.first)/s.grid)
}

// check refuses times that would be read as something that they are not.
func (s *survey) check(c *clock) error {
	// A spreadsheet counts days from 1900, which puts our years there.
	dayNumbers := c.unit == 1 && s.first > 40_000*second && s.last < 60_000*second && s.last-s.first < 366*second && s.grid%second != 0
	switch {
	case dayNumbers:
		return errors.New("the times look like a spreadsheet's day numbers; format the column as a date and time")
	case c.elapsed && s.disorder().worst > 12*hour:
		return errors.New("the times of day seem to pass midnight; give each its date")
	}
	return nil
}

func (s *survey) notes(isLog bool) (notes []string) {
	if s.dateNote != "" {
		notes = append(notes, s.dateNote)
	}
	if d := s.disorder(); d.rows > 0 {
		notes = append(notes, fmt.Sprintf("The rows are sorted by time: %s came out of order, by up to %s.", rowCount(d.rows), human.Seconds(d.worst.duration().Seconds())))
	}
	if isLog && s.repeats && s.grid > 0 && s.grid%second == 0 {
		notes = append(notes, fmt.Sprintf("The times go in steps of %s, so the jobs of each step arrive at once. Finer times give a truer result.", human.Span(s.grid.duration())))
	}
	return notes
}

// survey looks over the parsed rows. Dates such as 01/02/2024 can be read in two ways.
// Most often only one makes a trace, or both make the same, though on different days.
func (p *parser) survey(parsed *tape) (*survey, error) {
	monthFirst, example := surveyOf(rowsOn(parsed, false), len(p.queues.names)), p.clocks[0].slashed
	if example == "" {
		return monthFirst, nil
	}
	dayFirst := surveyOf(rowsOn(parsed, true), len(p.queues.names))
	switch length := monthFirst.last - monthFirst.first; {
	case len(p.clocks) == 1 && p.clocks[0].dayFirst:
		return dayFirst, nil
	case len(p.clocks) == 1:
		return monthFirst, nil
	case length < 24*hour && length == dayFirst.last-dayFirst.first:
		if monthFirst.first != dayFirst.first {
			monthFirst.dated = false
			monthFirst.dateNote = fmt.Sprintf("The date of %q can be read month first or day first, so it is left out. To keep it, write dates as 2024-01-31.", example)
		}
		return monthFirst, nil
	case p.jobs < 0:
		monthFirst.tail, dayFirst.tail = 0, 0
	}
	monthFirst.dateNote, dayFirst.dateNote = "The dates are read with the month first.", "The dates are read with the day first."
	for _, fits := range []func(*survey) bool{
		func(s *survey) bool { return s.last-s.first+s.tail <= microsOf(MaxLength) },
		func(s *survey) bool { return s.disorder().worst < 24*hour },
	} {
		if fits(monthFirst) && !fits(dayFirst) {
			return monthFirst, nil
		} else if fits(dayFirst) && !fits(monthFirst) {
			return dayFirst, nil
		}
	}
	return nil, fmt.Errorf("the time %q can be read month first or day first; write dates as 2024-01-31", example)
}
