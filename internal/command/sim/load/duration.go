package load

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/base/setting"
)

var withUnit = regexp.MustCompile(`(?i)^([\d.,]+)[ \x{a0}]?` + unitPattern + `$`)

// unitOf takes the name of a unit, or else nothing, for which it returns 0.
func unitOf(word string) time.Duration {
	switch word = strings.ToLower(word); {
	case word == "":
		return 0
	case word[0] == 'n':
		return time.Nanosecond
	case word[0] == 's':
		return time.Second
	case word[0] == 'h':
		return time.Hour
	case word[0] == 'd':
		return 24 * time.Hour
	case word == "m" || strings.HasPrefix(word, "min"):
		return time.Minute
	case strings.HasPrefix(word, "ms") || strings.HasPrefix(word, "milli"):
		return time.Millisecond
	}
	return time.Microsecond
}

// isMissing says whether a cell is one of the ways to write that there is no value.
func isMissing(cell string) bool {
	switch strings.ToLower(cell) {
	case "", "-", "null", "nil", "none", "na", "n/a", "#n/a", "nan", `\n`:
		return true
	}
	return false
}

// durations reads one column of the times that jobs run.
type durations struct {
	numbers numbers
	// unit is that of a bare number, if the column's name gives one.
	unit time.Duration
	// assumed says that a bare number was taken as seconds.
	assumed bool
}

// parse returns 0 only for a missing value.
func (d *durations) parse(cell string) (time.Duration, error) {
	if isMissing(cell) {
		return 0, nil
	}
	takes, err := d.nanoseconds(cell)
	switch {
	case err != nil:
		return 0, err
	case takes < 0:
		return 0, fmt.Errorf("%.40q is negative", cell)
	case takes > float64(MaxLength):
		return 0, fmt.Errorf("%.40q is over %d days; if it is in milliseconds, name the column duration_ms", cell, maxDays)
	}
	return max(time.Duration(math.Round(takes)), time.Microsecond), nil
}

func (d *durations) nanoseconds(cell string) (float64, error) {
	if last := cell[len(cell)-1]; last <= '9' && !strings.Contains(cell, ":") {
		v, err := d.numbers.parse(cell)
		d.assumed = d.unit == 0
		return v * float64(cmp.Or(d.unit, time.Second)), err
	}
	if m := withUnit.FindStringSubmatch(cell); m != nil {
		v, err := d.numbers.parse(m[1])
		return v * float64(unitOf(m[2])), err
	}
	if takes, ok := parseElapsed(cell); ok {
		return float64(takes), nil
	}
	takes, err := setting.Duration("", cell)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a time such as 1.5, 1.5s, 250ms or 0:01:30", cell)
	}
	return float64(takes), nil
}
