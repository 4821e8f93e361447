package load

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"math/bits"
	"time"
)

// A row is one line of a trace.
type row struct {
	at micros
	// dayFirst is what to add to at, if dates such as 01/02/2024 have the day first.
	dayFirst    micros
	line, queue int
	// jobs is negative if the cell is empty.
	jobs  float64
	takes time.Duration
}

func (r row) putOn(t *tape) {
	// With its bytes reversed, a round float is a small number.
	t.put(int64(r.at), int64(r.dayFirst), int64(r.line), int64(r.queue), int64(bits.ReverseBytes64(math.Float64bits(r.jobs))), int64(r.takes))
}

func (r *row) getFrom(c *cursor) bool {
	var n [6]int64
	ok := c.get(n[:])
	*r = row{micros(n[0]), micros(n[1]), int(n[2]), int(n[3]), math.Float64frombits(bits.ReverseBytes64(uint64(n[4]))), time.Duration(n[5])}
	return ok
}

// rowsOn returns the rows of a tape, with their dates read in one way.
func rowsOn(t *tape, dayFirst bool) iter.Seq[row] {
	return func(yield func(row) bool) {
		var r row
		for c := t.start(); r.getFrom(c); {
			if dayFirst {
				r.at += r.dayFirst
			}
			if r.dayFirst = 0; !yield(r) {
				return
			}
		}
	}
}

// A parser turns the cells of a table into rows.
type parser struct {
	*table
	columns
	// clocks has the ways to read dates that have fitted every row so far, month first before day first.
	clocks    []*clock
	counts    numbers
	durations durations
	queues    queueNames

	// zone is that of the first row.
	zone *time.Location
	// noQueue and noDuration count the rows with jobs in which that cell is empty.
	noQueue, noDuration int
}

func newParser(t *table, c columns) *parser {
	p := &parser{table: t, columns: c, counts: t.numbersOf(c.jobs), queues: queueNames{numberOf: map[string]int{}}}
	times := clock{numbers: t.numbersOf(c.time), unit: unitIn(t.header[c.time]).Seconds()}
	other := times
	other.dayFirst = true
	p.clocks = []*clock{&times, &other}
	if c.duration >= 0 {
		p.durations = durations{numbers: t.numbersOf(c.duration), unit: unitIn(t.header[c.duration])}
	}
	return p
}

// parseAll puts the rows on a tape, in the order of the file.
func (p *parser) parseAll(onto *tape) error {
	for onto.scratch.err == nil {
		cells, err := p.rows.read()
		if errors.Is(err, io.EOF) {
			break
		}
		r := row{line: p.linesAbove + p.rows.line, jobs: 1}
		if err == nil && p.repeatsHeader(cells) {
			continue
		} else if err == nil {
			err = p.parse(cells, &r)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", r.line, err)
		}
		r.putOn(onto)
	}
	return onto.end()
}

// repeatsHeader is true where files were joined end to end.
func (p *parser) repeatsHeader(cells []string) bool {
	for i, name := range p.header {
		if i >= len(cells) || cells[i] != name {
			return false
		}
	}
	return true
}

func (p *parser) parse(cells []string, r *row) (err error) {
	if width := len(p.header); len(cells) <= max(p.time, p.date, p.jobs) || (len(cells) > width && !blank(cells[width:])) {
		return fmt.Errorf("want %d cells separated by %q, found %d; a number that holds the separator must be quoted", width, p.comma, len(cells))
	}
	cell := func(column int) string {
		if column < 0 || column >= len(cells) {
			return ""
		}
		return cells[column]
	}
	when := cells[p.time]
	if p.date >= 0 {
		when = cells[p.date] + " " + when
	}
	if err := p.parseTime(when, r); err != nil {
		return err
	}
	if p.jobs >= 0 {
		if r.jobs, err = p.parseJobs(cells[p.jobs]); err != nil {
			return fmt.Errorf("jobs: %w", err)
		}
	}
	if p.duration >= 0 && r.jobs > 0 {
		if r.takes, err = p.durations.parse(cell(p.duration)); err != nil {
			return fmt.Errorf("duration: %w", err)
		} else if r.takes == 0 {
			p.noDuration++
		}
	}
	queue := cell(p.queue)
	if p.queue >= 0 && queue == "" && r.jobs > 0 {
		queue = defaultQueue
		p.noQueue++
	}
	r.queue, err = p.queues.number(queue)
	return err
}

func (p *parser) parseTime(cell string, r *row) error {
	at, err := p.clocks[0].parse(cell)
	if len(p.clocks) == 2 && p.clocks[0].slashed != "" {
		switch other, otherErr := p.clocks[1].parse(cell); {
		case otherErr != nil:
			p.clocks = p.clocks[:1]
		case err != nil:
			at, err, p.clocks = other, nil, p.clocks[1:]
		default:
			r.dayFirst = micros(other.UnixMicro() - at.UnixMicro())
		}
	}
	if r.at = micros(at.UnixMicro()); p.zone == nil {
		p.zone = time.UTC
		if _, offset := at.Zone(); offset != 0 && !p.clocks[0].elapsed {
			p.zone = time.FixedZone("", offset)
		}
	}
	return err
}

func (p *parser) parseJobs(cell string) (float64, error) {
	if cell == "" {
		return -1, nil
	}
	jobs, err := p.counts.parse(cell)
	if jobs < 0 {
		return 0, fmt.Errorf("%.40q is negative", cell)
	}
	return jobs, err
}

// notes says what had to be assumed of the columns and their cells.
func (p *parser) notes() []string {
	notes := append(p.describe(p.columns), p.queues.notes()...)
	name := p.header[p.time]
	unknown := name != "" && timeColumn(p.header) < 0
	if unit := unitIn(name); p.clocks[0].unit == 1 && unit != time.Second && (unknown || unit != 0) {
		notes = append(notes, fmt.Sprintf("The column %.80q is read as seconds. If it has another unit, name it as in time_ms or time_minutes.", name))
	}
	if p.durations.assumed {
		notes = append(notes, fmt.Sprintf("The column %.80q is read as seconds. If it is in milliseconds, name it duration_ms.", p.header[p.duration]))
	}
	if p.noDuration > 0 {
		notes = append(notes, fmt.Sprintf("The duration is missing in %s, for which --job-duration is used.", rowCount(p.noDuration)))
	}
	if p.noQueue > 0 {
		notes = append(notes, fmt.Sprintf("The queue is missing in %s, for which %q is used.", rowCount(p.noQueue), defaultQueue))
	}
	return notes
}

func rowCount(n int) string {
	if n == 1 {
		return "1 row"
	}
	return fmt.Sprintf("%d rows", n)
}
