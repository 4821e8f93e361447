package journal

import (
	"strings"
	"time"

	"github.com/spillway/spillway/internal/base/setting"
)

// A Period is the time that a report covers.
type Period struct{ From, To time.Time }

// ParsePeriod reads two moments, each a time ago or a date. An empty since is a day before
// until, and an empty until is now.
func ParsePeriod(since, until string, now time.Time) (Period, error) {
	now = now.Truncate(time.Millisecond).UTC()
	to, err := parseMoment("until", until, now, now)
	if err != nil {
		return Period{}, err
	}
	oldest := now.Add(-Retention)
	switch {
	case to.After(now):
		to = now
	case !to.After(oldest):
		return Period{}, setting.Invalid("until", until, wantKept)
	}
	from, err := parseMoment("since", since, now, to.Add(-min(24*time.Hour, to.Sub(oldest))))
	switch {
	case err != nil:
		return Period{}, err
	case from.Before(oldest):
		return Period{}, setting.Invalid("since", since, wantKept)
	case !from.Before(to):
		return Period{}, setting.Invalid("since", since, "a time before "+to.Format(time.RFC3339)+", when the report ends")
	}
	return Period{from, to}, nil
}

const wantKept = "a time within the last 30 days, which is what the journal keeps"

func parseMoment(key, text string, now, otherwise time.Time) (time.Time, error) {
	if text = strings.TrimSpace(text); text == "" {
		return otherwise, nil
	}
	if ago, err := setting.Duration(key, text); err == nil {
		return now.Add(-ago), nil
	}
	date := strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.Parse(layout, date); err == nil {
			return at.UTC(), nil
		}
	}
	return time.Time{}, setting.Invalid(key, text, "a time ago, such as 24h or 7d, or a date, such as 2026-03-02 or 2026-03-02T03:00+01:00")
}
