package setup

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

const (
	amount   = `(\d{1,6}(?:\.\d{1,3})?|an?_|one_|two_|three_|five_|ten_|fifteen_|thirty_)_?`
	unit     = `(seconds?|secs?|s|minutes?|mins?|m|hours?|hrs?|h|days?|d)`
	duration = `((?:` + amount + unit + `_?)+)`
)

var (
	wordBreak = regexp.MustCompile(`([a-z])([A-Z]|\d+[A-Z])|[^\pL\d.]+|\.(\pL)`)
	term      = regexp.MustCompile(amount + unit)
	// A time is a deadline after a word that says so, or at the end of a name...
	stated   = regexp.MustCompile(`(?:^|_)(?:within|latency|under|sla|less_than)_?` + duration + `(?:_|$)`)
	trailing = regexp.MustCompile(`(?:^|_|\pL\.)` + duration + `$`)
	// ...unless it is a period or a delay, or "3d" with no word for days.
	otherTime = regexp.MustCompile(`(?:^|_)(?:every|each|after|delay|delayed|retry|retries|backoff|wait|ttl|timeout|last|past|top|over|cron)_|\dd$`)
)

// thresholdIn returns the deadline that a queue's name states, as within_30_seconds and 5m do.
func thresholdIn(queue string) (time.Duration, bool) {
	name := strings.ToLower(wordBreak.ReplaceAllString(queue, "${1}_${2}${3}"))
	match := stated.FindStringSubmatch(name)
	if match == nil && !otherTime.MatchString(name) {
		match = trailing.FindStringSubmatch(name)
	}
	if match == nil {
		return 0, false
	}
	spelled := map[string]float64{"a_": 1, "an_": 1, "one_": 1, "two_": 2, "three_": 3, "five_": 5, "ten_": 10, "fifteen_": 15, "thirty_": 30}
	units := map[byte]float64{'s': 1, 'm': 60, 'h': 3600, 'd': 86400}
	var seconds float64
	for _, parts := range term.FindAllStringSubmatch(match[1], -1) {
		n, _ := strconv.ParseFloat(parts[1], 64) // 0 for a word.
		seconds += (n + spelled[parts[1]]) * units[parts[2][0]]
	}
	const month = 31 * 86400
	// The rate policy cannot promise the 0 of within_0_seconds.
	return time.Duration(max(seconds, 1) * float64(time.Second)).Round(time.Millisecond), seconds <= month
}

// timeText writes a time as a person would.
func timeText(d time.Duration) text {
	if d%time.Millisecond != 0 {
		return text(d.String())
	}
	return text(model.Duration(d).String())
}
