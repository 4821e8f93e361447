package load

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/base/human"
	"github.com/spillway/spillway/internal/base/setting"
)

// What a row of a trace is.
const (
	// RowsAuto tells by the columns.
	RowsAuto = "auto"
	// RowsJobs is a log, with one row for each job.
	RowsJobs = "jobs"
	// RowsCounts counts the jobs that arrive between a row's time and the next.
	// The last row lasts as long as the one before it or, if it has no jobs, only marks the end.
	RowsCounts = "counts"
)

const maxScale = 1_000_000

var errLongFile = fmt.Errorf("the file is over %d GiB, which is the limit", MaxBytes>>30)

// A Trace says how to read a CSV file of jobs. Its fields are the flags as they
// were typed, and may all be empty.
type Trace struct {
	// Rows is RowsAuto, RowsJobs or RowsCounts.
	Rows string
	// From and To are each a date, or a time from the trace's start. Length stands in for To.
	From, To, Length string
	// Scale multiplies the number of jobs.
	Scale string
}

// ReadTrace reads the whole of a trace, as it is.
func ReadTrace(name string, r io.Reader) (Load, error) { return Trace{}.Read(name, r) }

// ReadFile is Read for the file of that name.
func (t Trace) ReadFile(name string) (Load, error) {
	f, err := os.Open(name)
	if err != nil {
		return Load{}, err
	}
	defer func() { _ = f.Close() }()
	if info, err := f.Stat(); err == nil && info.Size() > MaxBytes {
		return Load{}, fmt.Errorf("%s: %w", name, errLongFile)
	}
	return t.Read(name, f)
}

// Read goes through the file once. Its rows may come in any order. A long trace is
// kept in the temporary folder, so that memory does not grow with it.
func (t Trace) Read(name string, r io.Reader) (Load, error) {
	scale, err := setting.Float("--trace.scale", cmp.Or(t.Scale, "1"))
	if err != nil || scale <= 0 || scale > maxScale {
		return Load{}, setting.Invalid("--trace.scale", t.Scale, fmt.Sprintf("a number above 0, such as 0.5 or 10, and at most %d", maxScale))
	}
	// A flag that cannot be read is refused before a long file is.
	if _, err := t.window(calendar{zone: time.UTC}); err != nil {
		return Load{}, err
	}
	l, err := t.read(r, scale)
	if err != nil {
		return Load{}, fmt.Errorf("%s: %w", name, err)
	}
	l.Name = name
	return l, nil
}

func (t Trace) read(file io.Reader, scale float64) (Load, error) {
	table, err := openTable(file)
	if err != nil {
		return Load{}, err
	}
	columns, err := table.chooseColumns(t.Rows)
	if err != nil {
		return Load{}, err
	}
	p, parsed := newParser(table, columns), &tape{scratch: &scratch{}}
	defer parsed.scratch.close()
	if err := p.parseAll(parsed); err != nil {
		return Load{}, err
	}
	s, err := p.survey(parsed)
	if err == nil {
		err = s.check(p.clocks[0])
	}
	if err != nil {
		return Load{}, err
	}
	isLog := columns.jobs < 0
	switch {
	case isLog && s.count == 0:
		return Load{}, errors.New("the trace has no rows")
	case !isLog && s.first == s.last && !s.repeats:
		return Load{}, errors.New("a trace needs two rows or more, since a row lasts until the next; end it with a row of 0 jobs")
	case isLog && t.Rows != RowsJobs && s.evenlySpaced() && slices.ContainsFunc(columns.ignored, table.mayCount):
		return Load{}, table.errNoJobs(", since the times are evenly spaced as those of counts are; if a row is one job, add --trace.rows=jobs")
	case !isLog && t.Rows != RowsCounts && s.scattered() && !blank(table.header) && !suggestsCount(table.header[columns.jobs]):
		return Load{}, fmt.Errorf("the column %.80q may count jobs, but the times are scattered as those of a log are; "+
			"add --trace.rows=jobs if a row is one job, or else --trace.rows=counts", table.header[columns.jobs])
	}
	cal := calendar{first: s.first, last: s.last}
	if s.dated {
		cal.zone = p.zone
	}
	w, err := t.window(cal)
	if err != nil {
		return Load{}, err
	}
	r := newRecorder(w, scale, len(p.queues.names))
	if err := r.record(s, isLog, parsed.scratch); err != nil {
		return Load{}, err
	}
	l, err := r.load(p.queues.names, isLog)
	if err != nil {
		return Load{}, err
	}

	notes := append(p.notes(), s.notes(isLog)...)
	if r.missing > 0 {
		notes = append(notes, fmt.Sprintf("The file has no rows for %s in all, which is read as time in which no job arrived. "+
			"If it was an outage, leave it out with --trace.from and --trace.to.", human.Span(r.missing.duration())))
	}
	if t.From+t.To+t.Length != "" {
		if r.jobs == 0 {
			return Load{}, w.errEmpty()
		}
		notes = append(notes, fmt.Sprintf("The window is %s to %s; %s.", r.format(r.from), r.format(r.to), r.extent()))
	}
	if scale != 1 {
		notes = append(notes, fmt.Sprintf("The number of jobs is multiplied by %g.", scale))
	}
	l.Note = strings.Join(notes, "\n")
	return l, nil
}
