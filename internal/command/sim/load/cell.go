package load

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var errNotNumber = errors.New(`not a plain number (in Grafana's export, turn "Formatted data" off)`)

// numbers reads one column of numbers, as spreadsheets of any country write them.
type numbers struct {
	// semicolons separate the cells where the comma is the decimal mark, but
	// not only there.
	semicolons bool
	// The first values seen with a comma for thousands, and for decimals.
	grouped, decimal string
}

var (
	plainNumber  = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	eitherNumber = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	commaGroups  = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{3})+(\.\d+)?$`)
	commaDecimal = regexp.MustCompile(`^([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d+)?$`)
	spaceGroups  = regexp.MustCompile(`^[1-9]\d{0,2}([ '’\x{a0}\x{202f}]\d{3})+([.,]\d+)?$`)
	notInNumber  = regexp.MustCompile(`[^\d.,]`)
)

func (n *numbers) parse(cell string) (float64, error) {
	if whole, err := strconv.ParseUint(cell, 10, 64); err == nil {
		return float64(whole), nil
	}
	plain := cell
	switch {
	case n.semicolons && eitherNumber.MatchString(cell):
		return 0, fmt.Errorf("%q can be read with thousands or with decimals; save whole numbers without a thousands separator", cell)
	case plainNumber.MatchString(cell):
	case spaceGroups.MatchString(cell):
		plain = strings.Replace(notInNumber.ReplaceAllString(cell, ""), ",", ".", 1)
	case commaGroups.MatchString(cell):
		plain, n.grouped = strings.ReplaceAll(cell, ",", ""), cell
	case commaDecimal.MatchString(cell):
		plain, n.decimal = strings.NewReplacer(".", "", ",", ".").Replace(cell), cell
	default:
		return 0, fmt.Errorf("%.40q is %w", cell, errNotNumber)
	}
	if n.grouped != "" && n.decimal != "" {
		return 0, fmt.Errorf("the comma marks thousands in %q but decimals in %.40q; save whole numbers without a thousands separator", n.grouped, n.decimal)
	}
	v, err := strconv.ParseFloat(plain, 64)
	if err != nil {
		return 0, fmt.Errorf("%.40q is too large", cell)
	}
	return v, nil
}

// A clock reads one column of times.
type clock struct {
	dayFirst bool
	// slashed is the first date seen whose order dayFirst decided.
	slashed string

	numbers numbers
	unit    float64  // of numbers, in seconds; the first row decides
	layouts []string // the one that fitted last comes first
}

var (
	elapsed     = regexp.MustCompile(`^(\d{1,4}):([0-5]\d):([0-5]\d(\.\d+)?)$`)
	slashedDate = regexp.MustCompile(`^\d\d?[/-]\d\d?[/-]`)
)

func (c *clock) parse(cell string) (time.Time, error) {
	if !strings.Contains(cell, ":") {
		if v, err := c.numbers.parse(cell); err == nil {
			return c.fromNumber(v), nil
		} else if !errors.Is(err, errNotNumber) {
			return time.Time{}, fmt.Errorf("time: %w", err)
		}
	}
	if m := elapsed.FindStringSubmatch(cell); m != nil {
		d, err := time.ParseDuration(m[1] + "h" + m[2] + "m" + m[3] + "s")
		return time.Unix(0, 0).Add(d), err
	}
	if c.slashed == "" && slashedDate.MatchString(cell) {
		c.slashed = cell
	}
	if c.layouts == nil {
		c.layouts = layouts(c.dayFirst)
	}
	spelled := strings.ToUpper(strings.Join(strings.Fields(strings.ReplaceAll(cell, ",", " ")), " "))
	for i, layout := range c.layouts {
		if t, err := time.Parse(layout, spelled); err == nil {
			c.layouts[0], c.layouts[i] = layout, c.layouts[0]
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("the time %.40q is neither seconds nor a timestamp such as 2024-01-31T09:00:00Z", cell)
}

// fromNumber reads seconds. What would lie past the year 5000 is a Unix time in
// milliseconds, microseconds or nanoseconds.
func (c *clock) fromNumber(v float64) time.Time {
	if c.unit == 0 {
		for c.unit = 1; v*c.unit >= 1e11 && c.unit > 1e-8; {
			c.unit /= 1000
		}
	}
	return time.UnixMilli(int64(math.Round(min(max(v*c.unit, -1e12), 1e12) * 1000))).UTC()
}

func layouts(dayFirst bool) []string {
	dates := []string{"2006-1-2", "2006/1/2", "2.1.2006", "2.1.06", "2 Jan 2006", "2-Jan-2006", "2-Jan-06", "Jan 2 2006", "2 January 2006", "January 2 2006"}
	if dayFirst {
		dates = append(dates, "2/1/2006", "2/1/06", "2-1-2006")
	} else {
		dates = append(dates, "1/2/2006", "1/2/06", "1-2-2006")
	}
	all := slices.Clone(dates)
	for _, date := range dates {
		for _, hour := range []string{"T15:04:05", " 15:04:05", "T15:04", " 15:04", " 3:04:05 PM", " 3:04 PM"} {
			for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT"} {
				all = append(all, date+hour+zone)
			}
		}
	}
	return all
}
