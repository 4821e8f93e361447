package scaler

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/base/setting"
)

// A dateRange includes both its ends. A date is midnight UTC of that day.
type dateRange struct{ first, last time.Time }

func dateOf(t time.Time) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC)
}

func (r dateRange) includes(date time.Time) bool { return !date.Before(r.first) && !date.After(r.last) }

var (
	rangeSeparator = regexp.MustCompile(`\.{2,3}| to | - |–|—`)
	dateSeparator  = regexp.MustCompile(`[-/.,\s\pZ]+`)
	ordinal        = regexp.MustCompile(`(\d)(st|nd|rd|th)\b`)
)

func parseDates(list []string) ([]dateRange, error) {
	if list != nil && len(list) == 0 {
		return nil, setting.Invalid("dates", "[]", "some dates; leave the key out for every date")
	}
	var ranges []dateRange
	for _, item := range list {
		ends := rangeSeparator.Split(strings.ToLower(item), 2)
		first, firstWant := parseDate(ends[0])
		last, lastWant := parseDate(ends[len(ends)-1])
		if want := cmp.Or(firstWant, lastWant); want != "" {
			return nil, setting.Invalid("dates", item, want)
		} else if last.Before(first) {
			return nil, setting.Invalid("dates", item, "a range whose earlier date comes first")
		}
		ranges = append(ranges, dateRange{first, last})
	}
	return ranges, nil
}

// parseDate takes any usual spelling that can mean only one date. Otherwise it says what it wants.
func parseDate(text string) (date time.Time, want string) {
	text = strings.TrimSpace(dateSeparator.ReplaceAllString(ordinal.ReplaceAllString(text, "$1"), " "))
	want = "a date such as 2027-11-26, or a range such as 2027-11-26..2027-11-29; times of day go under from and to"
	for _, layout := range []string{"2006 1 2", "20060102", "2 1 2006", "1 2 2006", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006"} {
		switch parsed, err := time.Parse(layout, text); {
		case err != nil:
		case want == "" && !parsed.Equal(date):
			return date, "the year first, as this could be " + date.Format(time.DateOnly) + " or " + parsed.Format(time.DateOnly)
		default:
			date, want = parsed, ""
		}
	}
	return date, want
}
