package load

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// columns says which of a table's columns are used. One that it lacks is -1.
type columns struct {
	// date is for a file that has the date and the time of day apart.
	// A log, which has one row for each job, has no jobs.
	time, date, jobs, queue, duration int
	ignored                           []int
}

const unitPattern = `(ns|nanos|nanoseconds|[uµμ]s|usec|micros|microseconds|ms|msecs?|millis|milliseconds|s|secs?|seconds|m|mins?|minutes|h|hours)`

var (
	timeName = regexp.MustCompile(`^(time|timestamp|date|date[ _]?time|seconds)([ _(\[].*)?$`)
	rateName = regexp.MustCompile(`rate\b|/s(ec)?\b|per[ _]sec|_total(\{.*\})?$`)
	idName   = regexp.MustCompile(`(?i:(^|[ _.-]|job|request|task|user)(id|jid|uuid))$|[a-z]I[dD]$`)

	// These are matched against a name's letters alone.
	arrivalName  = regexp.MustCompile(`^(enqueued?|queued|arrival|arrived|submit(ted)?|received)(at|time|timestamp)?(utc|in)?` + unitPattern + `?$`)
	otherTime    = regexp.MustCompile(`^(t|ts|timestamp|timegenerated|eventtime|logtime|(created|creation|inserted)(at|on|time)?)(utc|in)?` + unitPattern + `?$`)
	startName    = regexp.MustCompile(`^(start|started|run|scheduled)(at|time)?(utc|in)?` + unitPattern + `?$`)
	periodName   = regexp.MustCompile(`^(minute|hour|day)s?$`)
	queueName    = regexp.MustCompile(`^(job)?queue(name)?$`)
	countName    = regexp.MustCompile(`^(num|numberof|n|total)?(jobs|requests|arrivals)(count|enqueued)?$|^(job|request)?count$`)
	valueName    = regexp.MustCompile(`^(value|n|total|enqueued)$`)
	durationName = regexp.MustCompile(`^(avg|average|mean)?(job|task|request)?(duration|dur|runtime|took|timetaken|elapsed(time)?|(exec|execution|processing|service)time)` +
		`(avg|mean)?(in)?` + unitPattern + `?$`)
	// A unit after a digit, as in "time (5m)", is the step between the rows.
	unitOfName = regexp.MustCompile(`(?:^|[^\pL\d])(?:` + unitPattern + `|(second|minute|hour|days|^day))[^\pL]*$`)
	camelCase  = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	notLetter  = regexp.MustCompile(`[^\pL]+`)
	// numberLike also holds what exports put in the place of a number.
	numberLike = regexp.MustCompile(`(?i)^([-+]?\.?\d[\d.,' \x{a0}\x{202f}’]*(e[-+]?\d+|[kmb%]|mil)?|[-+]?inf|#.*)$`)
)

func letters(name string) string { return notLetter.ReplaceAllString(strings.ToLower(name), "") }

func named(pattern *regexp.Regexp) func(string) bool {
	return func(name string) bool { return pattern.MatchString(letters(name)) }
}

func isJobs(name string) bool { return strings.EqualFold(name, "jobs") }

func suggestsCount(name string) bool {
	return named(countName)(name) || named(valueName)(name) || strings.Contains(name, "increase(")
}

// unitIn returns the unit in a name such as duration_ms, or 0.
func unitIn(name string) time.Duration {
	if m := durationName.FindStringSubmatch(letters(name)); m != nil {
		return unitOf(m[len(m)-1])
	}
	if m := unitOfName.FindStringSubmatch(strings.ToLower(camelCase.ReplaceAllString(name, "${1}_$2"))); m != nil {
		return unitOf(m[1] + m[2])
	}
	return 0
}

// timeColumn returns the column that best says when jobs arrive, or -1.
func timeColumn(header []string) int {
	for _, fits := range []func(string) bool{
		func(name string) bool { return strings.EqualFold(name, "time") },
		// "enqueued" alone may as well be a count.
		func(name string) bool {
			return named(arrivalName)(name) && (strings.HasSuffix(letters(name), "at") || strings.Contains(letters(name), "time"))
		},
		func(name string) bool { return strings.EqualFold(name, "timestamp") },
		func(name string) bool {
			return timeName.MatchString(strings.ToLower(name)) && !named(durationName)(name)
		},
		named(otherTime), named(arrivalName), named(startName), named(periodName),
	} {
		if i := slices.IndexFunc(header, fits); i >= 0 {
			return i
		}
	}
	return -1
}

// chooseColumns finds the columns by their names. form is RowsAuto, or what the user says that a row is.
func (t *table) chooseColumns(form string) (columns, error) {
	c := columns{time: max(timeColumn(t.header), 0), date: -1, jobs: -1, queue: -1, duration: -1}
	if blank(t.header) {
		if len(t.header) == 2 && form != RowsJobs {
			c.jobs = 1
		}
		return c, nil
	}
	for i, name := range t.header {
		switch {
		case i == c.time || name == "":
		case c.date < 0 && t.isDateOf(i, c.time):
			c.date = i
		case c.queue < 0 && named(queueName)(name):
			c.queue = i
		case c.duration < 0 && named(durationName)(name):
			c.duration = i
		default:
			c.ignored = append(c.ignored, i)
		}
	}
	if form == RowsJobs {
		return c, nil
	}
	counts := t.countColumns(c, form)
	switch {
	case len(counts) > 1, len(counts) == 0 && form == RowsCounts:
		return c, t.errNoJobs("")
	case len(counts) == 0:
		return c, nil
	case rateName.MatchString(strings.ToLower(t.header[counts[0]])):
		return c, fmt.Errorf(`line %d: the column %.80q looks like a rate or a running total, but a trace counts the jobs of each row: `+
			`export increase(...[$__interval]), or name the column "jobs" if it is such a count`, t.linesAbove, t.header[counts[0]])
	}
	c.jobs = counts[0]
	c.ignored = slices.DeleteFunc(c.ignored, func(i int) bool { return i == c.jobs })
	return c, nil
}

func (t *table) errNoJobs(or string) error {
	return fmt.Errorf(`line %d: exactly one of the columns %.30q must be named "jobs"%s`, t.linesAbove, t.header[:min(len(t.header), 8)], or)
}

// countColumns returns the columns that may count a row's jobs: those named "jobs",
// or else like it, or else the only one beside the time.
func (t *table) countColumns(c columns, form string) []int {
	alone := func(i int) bool {
		name := t.header[i]
		return len(c.ignored) == 1 && (form == RowsCounts || t.mayCount(i) &&
			(c.queue < 0 && c.duration < 0 || suggestsCount(name)))
	}
	for _, fits := range []func(int) bool{
		func(i int) bool { return isJobs(t.header[i]) },
		func(i int) bool { return named(countName)(t.header[i]) },
		alone,
	} {
		if found := slices.DeleteFunc(slices.Clone(c.ignored), func(i int) bool { return !fits(i) }); len(found) > 0 {
			return found
		}
	}
	return nil
}

// mayCount says whether a column holds numbers, and not names or identifiers.
func (t *table) mayCount(column int) bool {
	cells := slices.DeleteFunc(t.cellsOf(column), isMissing)
	return !idName.MatchString(t.header[column]) && (len(cells) == 0 || numberLike.MatchString(cells[0]))
}

// isDateOf says whether a column holds the date for another's time of day.
func (t *table) isDateOf(column, timeAt int) bool {
	dates, times := t.cellsOf(column), t.cellsOf(timeAt)
	if name := letters(t.header[column]); (name != "date" && name != "day") || len(dates) == 0 || len(times) == 0 {
		return false
	}
	return slices.ContainsFunc([]*clock{{}, {dayFirst: true}}, func(c *clock) bool {
		_, err := c.parse(dates[0] + " " + times[0])
		return err == nil
	})
}

// describe says how the columns are read, where their names leave doubt.
func (t *table) describe(c columns) (notes []string) {
	switch {
	case c.jobs < 0 && t.header[c.time] != "":
		notes = append(notes, fmt.Sprintf("Each row is read as one job, which arrives at its %.80q.", t.header[c.time]))
	case c.jobs < 0:
		notes = append(notes, "Each row is read as one job.")
	case t.header[c.jobs] != "" && !isJobs(t.header[c.jobs]):
		notes = append(notes, fmt.Sprintf("The column %.80q is read as the jobs that arrived in each row. If a row is one job, add --trace.rows=jobs.", t.header[c.jobs]))
	}
	const mostNames = 12
	var names []string
	for _, i := range c.ignored[:min(len(c.ignored), mostNames)] {
		names = append(names, fmt.Sprintf("%.40q", t.header[i]))
	}
	if more := len(c.ignored) - mostNames; more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	if last := len(names) - 1; last == 0 {
		notes = append(notes, fmt.Sprintf("The column %s is ignored.", names[0]))
	} else if last > 0 {
		notes = append(notes, fmt.Sprintf("The columns %s and %s are ignored.", strings.Join(names[:last], ", "), names[last]))
	}
	return notes
}
