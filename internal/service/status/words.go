package status

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/base/human"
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

func seconds(s float64) string    { return human.Seconds(s) }
func span(d time.Duration) string { return human.Span(d) }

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
	window := "over the last " + seconds(math.Round(value(l.RateWindowSeconds)))
	switch {
	case l.shedShare() > 0:
		return fmt.Sprintf("sheds %.3g%% of requests %s, with %s", math.Ceil(l.shedShare()*1000)/10, window, p90)
	case value(l.LatencyP90Seconds) == 0 && l.InFlightRequests == 0:
		return "has no traffic"
	case l.RejectedPerSecond == nil:
		return "has " + p90
	}
	return "sheds nothing " + window + ", with " + p90
}
