package scaler

import (
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // Schedules must work in an image that has no zone files.

	"github.com/spillway/spillway/internal/base/setting"
)

// A Schedule raises the minimum or lowers the maximum on certain days and in certain hours.
type Schedule struct {
	// Days are names or ranges, such as "sat" or "mon-fri". None means all.
	Days []string `yaml:"days"`
	// Dates are days or ranges, such as "2027-11-26" or "2027-11-26..2027-11-29". None
	// means all. With Days, only those of them count that fall on such a weekday.
	Dates []string `yaml:"dates"`
	// From and To are times on the wall clock, such as "08:00". A window that
	// passes midnight belongs to the day on which it begins.
	From string `yaml:"from"`
	To   string `yaml:"to"`
	// TimeZone is an IANA name. Empty means UTC.
	TimeZone string `yaml:"time_zone"`
	// MinWorkers and MaxWorkers replace the policy's bounds within the window.
	MinWorkers *int `yaml:"min_workers"`
	MaxWorkers *int `yaml:"max_workers"`
}

// A window is a Schedule, parsed.
type window struct {
	days     [7]bool
	dates    []dateRange
	from, to int // Minutes since midnight.
	zone     *time.Location
	bounds   bounds
}

const minutesPerDay = 24 * 60

func (p Policy) windows() ([]window, error) {
	windows := make([]window, len(p.Schedules))
	for i, s := range p.Schedules {
		var err error
		if windows[i], err = s.window(p); err != nil {
			return nil, fmt.Errorf("schedules[%d]: %w", i, err)
		}
	}
	return windows, nil
}

func (s Schedule) window(p Policy) (w window, err error) {
	if w.days, err = parseDays(s.Days); err != nil {
		return w, err
	}
	if w.dates, err = parseDates(s.Dates); err != nil {
		return w, err
	}
	if w.from, err = parseClock("from", s.From, 0); err != nil {
		return w, err
	}
	if w.to, err = parseClock("to", s.To, minutesPerDay); err != nil {
		return w, err
	}
	if w.from == w.to || w.from == minutesPerDay {
		return w, setting.Invalid("from", s.From, `a time before 24:00 that differs from "to"; leave both out for the whole day`)
	}
	if w.zone, err = time.LoadLocation(s.TimeZone); err != nil {
		return w, setting.Invalid("time_zone", s.TimeZone, "an IANA name such as Europe/Berlin, in that letter case")
	}

	w.bounds = bounds{0, p.MaxWorkers}
	if s.MaxWorkers != nil {
		w.bounds.max = *s.MaxWorkers
	}
	if s.MinWorkers != nil {
		w.bounds.min = *s.MinWorkers
	}
	switch {
	case s.MinWorkers == nil && s.MaxWorkers == nil:
		return w, setting.Invalid("min_workers", "", "min_workers, max_workers or both")
	case w.bounds.max < 0 || w.bounds.max > p.MaxWorkers:
		return w, setting.Invalid("max_workers", w.bounds.max, fmt.Sprintf("from 0 up to the policy's %d, as a schedule only lowers the maximum", p.MaxWorkers))
	case s.MinWorkers != nil && (w.bounds.min < min(p.MinWorkers, w.bounds.max) || w.bounds.min > w.bounds.max):
		return w, setting.Invalid("min_workers", w.bounds.min, fmt.Sprintf("from the policy's %d up to %d, as a schedule only raises the minimum", p.MinWorkers, w.bounds.max))
	}
	return w, nil
}

func parseDays(list []string) (days [7]bool, err error) {
	if len(list) == 0 {
		list = []string{"sun-sat"}
	}
	for item := range strings.SplitSeq(strings.Join(list, ","), ",") {
		firstName, lastName, isRange := strings.Cut(item, "-")
		if !isRange {
			lastName = firstName
		}
		first, last := weekday(firstName), weekday(lastName)
		if first < 0 || last < 0 {
			return days, setting.Invalid("days", item, "a weekday such as sat, or a range such as mon-fri; a date goes under the key dates")
		}
		for d := first; d != last; d = (d + 1) % 7 {
			days[d] = true
		}
		days[last] = true
	}
	return days, nil
}

func weekday(name string) time.Weekday {
	name = strings.ToLower(strings.TrimSpace(name))
	for d := time.Sunday; d <= time.Saturday; d++ {
		if len(name) >= 2 && strings.HasPrefix(strings.ToLower(d.String()), name) {
			return d
		}
	}
	return -1
}

func parseClock(key, text string, unset int) (int, error) {
	switch text {
	case "":
		return unset, nil
	case "24", "24:00":
		return minutesPerDay, nil
	}
	for _, layout := range []string{"15:04", "15", "3pm", "3:04pm"} {
		if t, err := time.Parse(layout, strings.ToLower(strings.ReplaceAll(text, " ", ""))); err == nil {
			return t.Hour()*60 + t.Minute(), nil
		}
	}
	return 0, setting.Invalid(key, text, "a time of day such as 08:00 or 18:30")
}

func (w window) covers(now time.Time) bool {
	now = now.In(w.zone)
	minute, today := now.Hour()*60+now.Minute(), dateOf(now)
	if w.from < w.to {
		return minute >= w.from && minute < w.to && w.beginsOn(today)
	}
	return minute >= w.from && w.beginsOn(today) || minute < w.to && w.beginsOn(today.AddDate(0, 0, -1))
}

func (w window) beginsOn(date time.Time) bool {
	return w.days[date.Weekday()] && (w.dates == nil || slices.ContainsFunc(w.dates, func(r dateRange) bool { return r.includes(date) }))
}

// edges returns the moments at which the window opens and closes, if it begins on the date.
func (w window) edges(date time.Time) []time.Time {
	if !w.beginsOn(date) {
		return nil
	}
	at := func(minute int) time.Time {
		return time.Date(date.Year(), date.Month(), date.Day(), 0, minute, 0, 0, w.zone)
	}
	if w.to <= w.from {
		return []time.Time{at(w.from), at(w.to + minutesPerDay)}
	}
	return []time.Time{at(w.from), at(w.to)}
}

// boundChanges returns now, and the later moments at which the windows open or close. It takes
// a year and a week from now and from the start of each run of dates, as that has every
// weekday and change of the clocks.
func boundChanges(windows []window, now time.Time) []time.Time {
	const days, zoneMargin = 366 + 7, 2
	today := dateOf(now)
	runs, dates := []dateRange{{today, today.AddDate(0, 0, days)}}, map[time.Time]bool{}
	for _, w := range windows {
		runs = append(runs, w.dates...)
	}
	for _, r := range runs {
		first := slices.MaxFunc([]time.Time{r.first, today}, time.Time.Compare)
		for i := -zoneMargin; i <= days && !first.AddDate(0, 0, i-zoneMargin).After(r.last); i++ {
			dates[first.AddDate(0, 0, i)] = true
		}
	}
	moments := []time.Time{now}
	for _, w := range windows {
		for date := range dates {
			moments = append(moments, slices.DeleteFunc(w.edges(date), now.After)...)
		}
	}
	slices.SortStableFunc(moments, time.Time.Compare)
	return slices.CompactFunc(moments, time.Time.Equal)
}
