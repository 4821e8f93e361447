package setting

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// maxSeconds is ten years: far past any use, and far from overflowing.
const maxSeconds = 10 * 365 * 24 * 60 * 60

const wantDuration = "0 or more seconds, such as 10 or 2.5, or a time such as 30s or 3m"

var (
	decimal   = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)
	reference = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_]\w*)(:-[^}]*)?\}`)
	unitWords = strings.NewReplacer(" ", "", "seconds", "s", "second", "s", "secs", "s", "sec", "s",
		"minutes", "m", "minute", "m", "mins", "m", "min", "m", "hours", "h", "hour", "h", "days", "d", "day", "d")
)

// Float reads a decimal number. A comma is refused: 1,500 has two meanings.
func Float(key, text string) (float64, error) {
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || !decimal.MatchString(strings.TrimSpace(text)) {
		return 0, Invalid(key, text, "a number such as 2 or 0.5")
	}
	return n, nil
}

// Int reads a whole number, which may be written as 10.0.
func Int(key, text string) (int, error) {
	n, err := Float(key, text)
	if err != nil || n != math.Trunc(n) || math.Abs(n) > math.MaxInt32 {
		return 0, Invalid(key, text, "a whole number")
	}
	return int(n), nil
}

// Duration reads a number of seconds, or a time with units.
func Duration(key, text string) (time.Duration, error) {
	withUnits := unitWords.Replace(strings.ToLower(text))
	seconds, err := Float(key, text)
	if err != nil {
		seconds = -1
		if d, err := time.ParseDuration(withUnits); err == nil {
			seconds = d.Seconds()
		} else if d, err := model.ParseDuration(withUnits); err == nil {
			seconds = time.Duration(d).Seconds()
		}
	}
	if seconds < 0 || seconds > maxSeconds {
		return 0, Invalid(key, text, wantDuration)
	}
	return time.Duration(math.Round(seconds * float64(time.Second))), nil
}

// Bool reads yes or no, in the usual spellings.
func Bool(key, text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "t", "yes", "y", "on", "1":
		return true, nil
	case "false", "f", "no", "n", "off", "0":
		return false, nil
	}
	return false, Invalid(key, text, "true or false")
}

// Word evens out a key or a kind: "Delayed-Job" is "delayed_job".
func Word(text string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(text)), "-", "_")
}

// Escape returns what a file must hold to mean text, so that no variable is expanded in it.
func Escape(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// expand replaces ${NAME} and ${NAME:-default}, once. Any other $ is itself, so a
// password may hold one, and $${ is a plain ${.
func expand(text string, env Env) (string, error) {
	var err error
	text = reference.ReplaceAllStringFunc(text, func(ref string) string {
		parts := reference.FindStringSubmatch(ref)
		name, fallback := parts[1], parts[2]
		switch {
		case name == "":
			return "${"
		case env.Get(name) != "":
			return env.Get(name)
		case fallback == "":
			err = fmt.Errorf("the variable %s is unset or empty; set it, or write ${%[1]s:-default}", name)
		}
		return strings.TrimPrefix(fallback, ":-")
	})
	return text, err
}
