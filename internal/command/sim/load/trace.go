package load

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadTrace reads CSV with the columns time and jobs. A row's jobs arrive
// between its time and the next row's. The last row lasts as long as the one
// before it or, if it has no jobs, only marks the end.
func ReadTrace(name string, r io.Reader) (Load, error) {
	l, err := readTrace(r)
	if err != nil {
		return Load{}, fmt.Errorf("%s: %w", name, err)
	}
	l.Name = name
	return l, nil
}

func readTrace(r io.Reader) (Load, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxBytes+1))
	if err != nil {
		return Load{}, err
	}
	if len(text) > MaxBytes {
		return Load{}, fmt.Errorf("the file is over %d MiB, which is the limit", MaxBytes>>20)
	}
	if !bytes.Contains(text, []byte("\n")) {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n")) // Excel's "CSV (Macintosh)"
	}
	t, err := findTable(text)
	if err != nil {
		return Load{}, err
	}

	// 01/02/2024 can be read in two ways. Most often only one makes a trace, or
	// both make the same.
	monthFirst := &clock{}
	l, err := t.read(monthFirst)
	if monthFirst.slashed == "" {
		return l, err
	}
	other, otherErr := t.read(&clock{dayFirst: true})
	switch {
	case otherErr != nil: // The first reading stands, be it good or bad.
	case err != nil:
		l, err = other, nil
	case !slices.Equal(l.Spans, other.Spans):
		return Load{}, fmt.Errorf("the time %q can be read month first or day first; write dates as 2024-01-31", monthFirst.slashed)
	case !l.Start.Equal(other.Start):
		l.Start = time.Time{}
	}
	return l, err
}

// A table is the rows of a trace, without what stands above them.
type table struct {
	rows          []byte
	linesAbove    int
	comma         rune
	width         int
	timeAt, jobAt int
	note          string
}

var (
	timeHeader = regexp.MustCompile(`^(time|timestamp|date|date[ _]?time|seconds)([ _(\[].*)?$`)
	rateHeader = regexp.MustCompile(`rate\b|/s(ec)?\b|per[ _]sec|_total(\{.*\})?$`)
)

// findTable looks for the header, which titles and Excel's "sep=" line may
// precede, and learns the separator from it.
func findTable(text []byte) (table, error) {
	const longestHeader, furthestHeader = 1 << 16, 50
	t := table{rows: text}
	for ; len(t.rows) > 0 && t.linesAbove < furthestHeader; t.linesAbove++ {
		line, rest, _ := bytes.Cut(t.rows, []byte("\n"))
		for _, t.comma = range "\t;,|" {
			cells, err := newRowReader(line[:min(len(line), longestHeader)], t.comma).Read()
			if err != nil {
				continue
			}
			t.width = len(cells)
			if len(cells) == 2 && isRow(cells) {
				t.timeAt, t.jobAt = 0, 1
				return t, nil
			}
			for i, cell := range cells {
				cells[i] = strings.ToLower(tidy(cell))
			}
			if t.timeAt = slices.Index(cells, "time"); t.timeAt < 0 {
				t.timeAt = slices.IndexFunc(cells, timeHeader.MatchString)
			}
			if t.timeAt < 0 || len(cells) < 2 || t.isTitle(cells, rest) {
				continue
			}
			t.rows = rest
			t.linesAbove++
			return t, t.chooseJobs(cells)
		}
		t.rows = rest
	}
	return t, errors.New(`found no header: a trace is CSV text, in UTF-8 or with a byte order mark, that begins with the line "time,jobs"`)
}

func isRow(cells []string) bool {
	_, timeErr := new(clock).parse(tidy(cells[0]))
	_, jobsErr := new(numbers).parse(tidy(cells[1]))
	return timeErr == nil && jobsErr == nil
}

// isTitle tells a line such as "Time range,last day" from a header, by whether
// a time follows it.
func (t *table) isTitle(cells []string, below []byte) bool {
	if cells[t.timeAt] == "time" || slices.Contains(cells, "jobs") {
		return false
	}
	next, _ := newRowReader(below, t.comma).Read()
	return t.timeAt >= len(next) || !strings.ContainsAny(next[t.timeAt], "0123456789")
}

// chooseJobs takes the column "jobs", or else the only one beside the time.
func (t *table) chooseJobs(header []string) error {
	var others, jobs []int
	for i, name := range header {
		if name == "jobs" {
			jobs = append(jobs, i)
		} else if name != "" && i != t.timeAt {
			others = append(others, i)
		}
	}
	switch {
	case len(jobs) == 1:
		t.jobAt = jobs[0]
		return nil
	case len(jobs) > 1 || len(others) != 1:
		return fmt.Errorf(`line %d: exactly one of the columns %.30q must be named "jobs"`, t.linesAbove, header[:min(len(header), 8)])
	}
	t.jobAt = others[0]
	if rateHeader.MatchString(header[t.jobAt]) {
		return fmt.Errorf(`line %d: the column %.80q looks like a rate or a running total, but a trace counts the jobs of each row: `+
			`export increase(...[$__interval]), or name the column "jobs" if it is such a count`, t.linesAbove, header[t.jobAt])
	}
	t.note = fmt.Sprintf("The column %.80q is read as the jobs that arrived in each row.", header[t.jobAt])
	return nil
}

func tidy(cell string) string { return strings.Trim(cell, " \t\r\u00a0\u200b\ufeff\x1a'\"") }

func blank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return tidy(cell) != "" })
}

// A row is one line of a trace. Its jobs are negative if the cell is empty.
type row struct {
	line int
	at   time.Time
	jobs float64
}

func (t *table) read(times *clock) (Load, error) {
	counts := &numbers{semicolons: t.comma == ';'}
	times.numbers = *counts
	b := builder{spans: make([]Span, 0, min(bytes.Count(t.rows, []byte("\n"))+1, MaxRows))}
	var first, last row
	var step time.Duration
	for r := newRowReader(t.rows, t.comma); ; {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return Load{}, fmt.Errorf("line %d: %w", t.linesAbove+bad.StartLine, bad.Err)
		}
		// A comment has a space after its #, and a spreadsheet's #REF! has none.
		if blank(cells) || strings.HasPrefix(cells[0]+" ", "# ") {
			continue
		}
		next, err := t.parseRow(cells, times, counts)
		next.line, _ = r.FieldPos(0)
		next.line += t.linesAbove
		step = next.at.Sub(last.at)
		switch {
		case err != nil:
		case first.line == 0:
			first = next
		case last.jobs < 0:
			return Load{}, fmt.Errorf("line %d: the count of jobs is empty; write 0 if none arrived", last.line)
		case step.Abs() < time.Second && first.at.Unix() > 40_000 && first.at.Unix() < 60_000:
			// A spreadsheet counts days from 1900, which puts our years there.
			err = errors.New("the times look like a spreadsheet's day numbers; format the column as a date and time")
		case step <= 0:
			err = fmt.Errorf("the time %.40q is not later than that of line %d; sort the rows oldest first, "+
				"give each its own time, and use UTC across a clock change", tidy(cells[t.timeAt]), last.line)
		case len(b.spans)+2 > MaxRows:
			err = fmt.Errorf("the trace has over %d rows, which is the limit", MaxRows)
		default:
			err = b.add(next.at.Sub(first.at), last.jobs)
		}
		if err != nil {
			return Load{}, fmt.Errorf("line %d: %w", next.line, err)
		}
		last = next
	}
	if len(b.spans) == 0 {
		return Load{}, errors.New("a trace needs two rows or more, since a row lasts until the next; end it with a row of 0 jobs")
	}
	if last.jobs > 0 {
		if err := b.add(last.at.Sub(first.at)+step, last.jobs); err != nil {
			return Load{}, fmt.Errorf("line %d: %w", last.line, err)
		}
	}
	l := Load{Spans: b.spans, Note: t.note}
	if first.at.Year() > 1990 {
		l.Start = first.at
	}
	return l, nil
}

func (t *table) parseRow(cells []string, times *clock, counts *numbers) (r row, err error) {
	if len(cells) <= max(t.timeAt, t.jobAt) || (len(cells) > t.width && !blank(cells[t.width:])) {
		return r, fmt.Errorf("want %d cells separated by %q, found %d; a number that holds the separator must be quoted", t.width, t.comma, len(cells))
	}
	if r.at, err = times.parse(tidy(cells[t.timeAt])); err != nil {
		return r, err
	}
	cell := tidy(cells[t.jobAt])
	if cell == "" {
		r.jobs = -1
		return r, nil
	}
	if r.jobs, err = counts.parse(cell); err != nil {
		return r, fmt.Errorf("jobs: %w", err)
	}
	if r.jobs < 0 {
		return r, fmt.Errorf("jobs: %.40q is negative", cell)
	}
	return r, nil
}
