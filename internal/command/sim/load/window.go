package load

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/spillway/spillway/internal/base/human"
	"github.com/spillway/spillway/internal/base/setting"
)

// A calendar places a trace in time.
type calendar struct {
	first, last micros // its earliest row and its latest
	// zone is nil if the trace has no dates.
	zone *time.Location
}

// A window is the part of a trace to replay. It holds from, but not to.
type window struct {
	calendar
	from, to micros
}

// Numbers from here up are Unix times, and those below are seconds from the start.
const earliestUnixTime = 1e9

// point reads a flag that is a date, or a time from the trace's start.
func (c calendar) point(flag, text string) (micros, error) {
	if n, err := setting.Float(flag, text); err != nil || n < earliestUnixTime {
		if offset, err := setting.Duration(flag, text); err == nil {
			return c.first + microsOf(offset), nil
		}
	}
	dates := clock{zone: c.zone}
	t, err := dates.parse(text)
	switch {
	case err != nil || dates.slashed != "" || !isDate(t):
		return 0, setting.Invalid(flag, text, "a date such as 2024-01-31 or 2024-01-31T09:00, or a time from the trace's start such as 36h or 7d")
	case c.zone == nil:
		return 0, setting.Invalid(flag, text, "a time from the trace's start such as 36h or 7d, since it has no dates that are certain")
	}
	return micros(t.UnixMicro()), nil
}

// window reads the flags. It does not check them against the trace's rows.
func (t Trace) window(c calendar) (w window, err error) {
	w = window{c, c.first, math.MaxInt64}
	if t.From != "" {
		if w.from, err = c.point("--trace.from", t.From); err != nil {
			return w, err
		}
	}
	switch {
	case t.To != "" && t.Length != "":
		err = errors.New("give only one of --trace.to and --trace.length")
	case t.To != "":
		w.to, err = c.point("--trace.to", t.To)
	case t.Length != "":
		var length time.Duration
		length, err = setting.Duration("--trace.length", t.Length)
		w.to = w.from + microsOf(length)
	}
	return w, err
}

// fit cuts the window to a trace that ends at that time.
func (w window) fit(end micros) (window, error) {
	if w.to <= w.from {
		return w, fmt.Errorf("the window ends at %s, which is not after its start at %s", w.format(w.to), w.format(w.from))
	}
	w.from, w.to = max(w.from, w.first), min(w.to, end)
	switch {
	case w.to <= w.from:
		return w, w.errEmpty()
	case w.to-w.from > microsOf(MaxLength):
		return w, fmt.Errorf("the load lasts over %d days, which is the limit; %s, so choose a part with --trace.from and --trace.length", maxDays, w.extent())
	}
	return w, nil
}

func (w window) errEmpty() error { return fmt.Errorf("the window holds no jobs; %s", w.extent()) }

func (c calendar) extent() string {
	return fmt.Sprintf("the rows run from %s to %s", c.format(c.first), c.format(c.last))
}

func (c calendar) format(at micros) string {
	if c.zone == nil {
		return human.Span((at - c.first).duration())
	}
	return c.date(at).Format(time.RFC3339)
}

// date returns zero if the trace has no dates.
func (c calendar) date(at micros) time.Time {
	if c.zone == nil {
		return time.Time{}
	}
	return time.UnixMicro(int64(at)).In(c.zone)
}
