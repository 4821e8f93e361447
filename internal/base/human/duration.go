// Package human writes durations for people, in one format: "250 ms", "14.1 s", "1 h 30 min".
package human

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// Seconds is a measured time, to about three figures.
func Seconds(s float64) string {
	switch {
	case s > 0 && s < 0.9995:
		return fmt.Sprintf("%.0f ms", max(math.Round(s*1000), 1))
	case s < 59.95:
		return strconv.FormatFloat(math.Round(s*10)/10, 'f', -1, 64) + " s"
	}
	return Span(time.Duration(min(math.Round(s), 1e9)) * time.Second)
}

// Span is a time to wait, rounded up to seconds, in at most two units.
func Span(d time.Duration) string {
	s := int(math.Ceil(max(d, 0).Seconds()))
	two := func(n int, unit string, rest int, restUnit string) string {
		if rest == 0 {
			return fmt.Sprintf("%d %s", n, unit)
		}
		return fmt.Sprintf("%d %s %d %s", n, unit, rest, restUnit)
	}
	switch {
	case s < 60:
		return fmt.Sprintf("%d s", s)
	case s < 3600:
		return two(s/60, "min", s%60, "s")
	case s < 86400:
		return two(s/3600, "h", s%3600/60, "min")
	}
	return two(s/86400, "d", s%86400/3600, "h")
}

// durationInText asks for a word before the duration, so that a queue named "5m" keeps its name.
var durationInText = regexp.MustCompile(`\b(after|for|in|of|waited|within) ((?:[\d.]+(?:ms|[dhms]) ?)*[\d.]+(?:ms|[dhms]))\b`)

// Respell rewrites the durations in a sentence that Go ("1h30m0s") or one of Prometheus's
// templates ("1h 30m 0s") has written.
func Respell(sentence string) string {
	if !strings.ContainsAny(sentence, "0123456789") {
		return sentence // Most have none, and the pattern is slow.
	}
	return durationInText.ReplaceAllStringFunc(sentence, func(match string) string {
		word, text, _ := strings.Cut(match, " ")
		text = strings.ReplaceAll(text, " ", "")
		if d, err := time.ParseDuration(text); err == nil {
			return word + " " + Seconds(d.Seconds())
		}
		if d, err := model.ParseDuration(text); err == nil { // It knows days, but no fractions.
			return word + " " + Seconds(time.Duration(d).Seconds())
		}
		return match
	})
}
