package status

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Count is n with its noun, as in "2 workers".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Some lists the first few names.
func Some(names []string) string {
	const few = 5
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
}

// seconds is a measured time, to about three figures.
func seconds(s float64) string {
	switch {
	case s > 0 && s < 0.9995:
		return fmt.Sprintf("%.0f ms", max(s*1000, 1))
	case s < 59.95:
		return strconv.FormatFloat(math.Round(s*10)/10, 'f', -1, 64) + " s"
	}
	return span(time.Duration(min(math.Round(s), 1e9)) * time.Second)
}

// span is a time to wait, rounded up to seconds, in at most two units.
func span(d time.Duration) string {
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

func (l *Limiter) shedShare() float64 {
	if value(l.RejectedPerSecond) == 0 {
		return 0
	}
	return *l.RejectedPerSecond / (*l.RejectedPerSecond + *l.AdmittedPerSecond)
}

// overloaded is the limiter's own health, which is shown even if it drives no target:
// it sheds over 1%, or half its replicas miss their target.
func (l *Limiter) overloaded() bool {
	slow := 0
	for _, p90 := range l.p90s {
		if p90 > l.LatencyTargetSeconds {
			slow++
		}
	}
	return l.shedShare() > 0.01 || slow > 0 && 2*slow >= len(l.p90s)
}

// doing completes a sentence that begins with the limiter.
func (l *Limiter) doing() string {
	p90 := "no p90 yet"
	if value(l.LatencyP90Seconds) > 0 {
		p90 = fmt.Sprintf("a p90 of %s against a target of %s", seconds(*l.LatencyP90Seconds), seconds(l.LatencyTargetSeconds))
	}
	switch {
	case l.shedShare() > 0:
		return fmt.Sprintf("sheds %.3g%% of requests, with %s", math.Ceil(l.shedShare()*1000)/10, p90)
	case value(l.LatencyP90Seconds) == 0 && l.InFlightRequests == 0:
		return "has no traffic"
	case l.RejectedPerSecond == nil:
		return "has " + p90
	}
	return "sheds nothing, with " + p90
}
