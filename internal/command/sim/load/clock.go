package load

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
)

// micros is a time in microseconds since 1970, or the gap between two. Unlike
// a time.Duration, it holds any time that a file may name.
type micros int64

const (
	second = micros(time.Second / time.Microsecond)
	minute = 60 * second
	hour   = 60 * minute
)

func microsOf(d time.Duration) micros { return micros(d.Microseconds()) }

func (m micros) duration() time.Duration {
	return time.Duration(min(m, micros(math.MaxInt64/1000))) * time.Microsecond
}

// A clock reads one column of times.
type clock struct {
	dayFirst bool
	// zone is for a time that names none. nil means UTC.
	zone    *time.Location
	numbers numbers
	// unit is that of numbers, in seconds. It is 0 or what the column's name says, until the first number has settled it.
	unit    float64
	settled bool

	// slashed is the first date seen whose order dayFirst decided.
	slashed string
	// elapsed says that a time was written as h:mm:ss.
	elapsed bool
	layouts []string // the one that fitted last comes first
}

var (
	elapsedTime   = regexp.MustCompile(`^(\d{1,4}):([0-5]\d):([0-5]\d([.,]\d+)?)$`)
	slashedDate   = regexp.MustCompile(`^\d\d?[/-]\d\d?[/-]`)
	commaFraction = regexp.MustCompile(`(:\d\d:\d\d),(\d)`)
	namedUTC      = regexp.MustCompile(`(\+0000)? (UTC|GMT|Z)$`)
)

func (c *clock) parse(cell string) (time.Time, error) {
	if !strings.Contains(cell, ":") {
		if v, err := c.numbers.parse(cell); err == nil {
			return c.fromNumber(v), nil
		} else if !errors.Is(err, errNotNumber) {
			return time.Time{}, fmt.Errorf("time: %w", err)
		}
	}
	if d, ok := parseElapsed(cell); ok {
		c.elapsed = true
		return time.Unix(0, 0).Add(d), nil
	}
	if c.slashed == "" && slashedDate.MatchString(cell) {
		c.slashed = cell
	}
	if c.layouts == nil {
		c.layouts = layouts(c.dayFirst)
	}
	spelled, zone := respell(cell), cmp.Or(c.zone, time.UTC)
	for i, layout := range c.layouts {
		if t, err := time.ParseInLocation(layout, spelled, zone); err == nil {
			c.layouts[0], c.layouts[i] = layout, c.layouts[0]
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("the time %.40q is neither seconds nor a timestamp such as 2024-01-31T09:00:00Z", cell)
}

// isDate tells a date from a time that is counted from some start, which lies in 1970.
func isDate(t time.Time) bool { return t.UTC().Year() > 1990 }

func parseElapsed(cell string) (time.Duration, bool) {
	m := elapsedTime.FindStringSubmatch(cell)
	if m == nil {
		return 0, false
	}
	d, err := time.ParseDuration(m[1] + "h" + m[2] + "m" + strings.Replace(m[3], ",", ".", 1) + "s")
	return d, err == nil
}

// respell evens out a date and time, so that fewer layouts are needed.
func respell(cell string) string {
	if strings.Contains(cell, ",") {
		cell = strings.ReplaceAll(commaFraction.ReplaceAllString(cell, "$1.$2"), ",", " ")
	}
	cell = strings.ToUpper(strings.Join(strings.Fields(strings.Trim(cell, "[]")), " "))
	if strings.HasSuffix(cell, " UTC") || strings.HasSuffix(cell, " GMT") {
		return namedUTC.ReplaceAllString(cell, "Z")
	}
	return cell
}

// fromNumber reads the clock's unit, or else seconds. What would lie past the year 5000 is a Unix time
// in seconds or a finer unit, as in a column "minute" that holds the start of each.
func (c *clock) fromNumber(v float64) time.Time {
	const year5000 = 1e11
	if !c.settled && (c.unit == 0 || v*c.unit >= year5000 || c.unit > 1 && v >= earliestUnixTime) {
		for c.unit = 1; v*c.unit >= year5000 && c.unit > 1e-8; {
			c.unit /= 1000
		}
	}
	c.settled = true
	return time.UnixMilli(int64(math.Round(min(max(v*c.unit, -1e12), 1e12) * 1000))).UTC()
}

func layouts(dayFirst bool) []string {
	dates := []string{"2006-1-2", "2006/1/2", "2.1.2006", "2.1.06", "2 Jan 2006", "2-Jan-2006", "2-Jan-06", "Jan 2 2006", "2 January 2006", "January 2 2006", "Mon 2 Jan 2006"}
	if dayFirst {
		dates = append(dates, "2/1/2006", "2/1/06", "2-1-2006")
	} else {
		dates = append(dates, "1/2/2006", "1/2/06", "1-2-2006")
	}
	all := append(slices.Clone(dates), "2/Jan/2006:15:04:05 Z0700", "Jan 2 2006 @ 15:04:05") // of web servers' logs, and of Kibana
	for _, date := range dates {
		for _, hour := range []string{"T15:04:05", " 15:04:05", "T15:04", " 15:04", " 3:04:05 PM", " 3:04 PM"} {
			for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700"} {
				all = append(all, date+hour+zone)
			}
		}
	}
	return all
}
