package scaler

import (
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

func parseDates(list []string) ([]dateRange, error) {
	if list != nil && len(list) == 0 {
		return nil, setting.Invalid("dates", "[]", "some dates; leave the key out for every date")
	}
	var ranges []dateRange
	for _, item := range list {
		text := strings.NewReplacer(" to ", "..", " - ", "..").Replace(strings.ToLower(item))
		firstText, lastText, isRange := strings.Cut(text, "..")
		if !isRange {
			lastText = firstText
		}
		first, firstOK := parseDate(firstText)
		last, lastOK := parseDate(lastText)
		switch {
		case !firstOK || !lastOK:
			return nil, setting.Invalid("dates", item, "a date such as 2027-11-26, or a range such as 2027-11-26..2027-11-29")
		case last.Before(first):
			return nil, setting.Invalid("dates", item, "a range whose earlier date comes first")
		}
		ranges = append(ranges, dateRange{first, last})
	}
	return ranges, nil
}

// parseDate takes no form such as 03/04/2027, which is two dates in two countries.
func parseDate(text string) (time.Time, bool) {
	text = strings.Join(strings.Fields(strings.ReplaceAll(text, ",", " ")), " ")
	for _, layout := range []string{"2006-1-2", "2006/1/2", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006"} {
		if date, err := time.Parse(layout, text); err == nil {
			return date, true
		}
	}
	return time.Time{}, false
}
