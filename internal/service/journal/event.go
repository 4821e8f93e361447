package journal

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/base/human"
)

// maxText is the most characters that are kept of a reason or a name.
const maxText = 400

// An Event is something that happened to a target, with the numbers of that moment.
type Event struct {
	At time.Time `json:"at"`
	// Kind is that of a scaler's event, that of a Condition with or without "_ended", or "unobserved".
	Kind string `json:"kind"`
	From *int   `json:"from"`
	To   *int   `json:"to"`
	// Reason is stored without the Load, which a report adds to it in words.
	Reason string `json:"reason"`
	Load
}

func newEvent(at int64, kind string, from, to *int, reason string, load Load) Event {
	load.Queue = shorten(load.Queue)
	// More figures would say nothing, and they do not compress.
	for _, number := range []**float64{&load.LatencySeconds, &load.ArrivingJobsPerSecond, &load.JobDurationSeconds, &load.ShedRatio} {
		*number = rough(*number)
	}
	return Event{time.UnixMilli(at).UTC(), kind, from, to, shorten(human.Respell(reason)), load}
}

func (e Event) time() int64 { return e.At.UnixMilli() }

// explained returns the event with its numbers in its reason.
func (e Event) explained() Event {
	e.Reason = strings.Join(append([]string{strings.TrimSuffix(e.Reason, ".")}, e.phrases()...), "; ")
	return e
}

func (l Load) phrases() (phrases []string) {
	add := func(format string, texts ...any) { phrases = append(phrases, fmt.Sprintf(format, texts...)) }
	switch {
	case l.LatencySeconds == nil || l.ThresholdSeconds == nil:
	case l.ShedRatio != nil:
		add("a p90 of %s against a target of %s", human.Seconds(*l.LatencySeconds), human.Seconds(*l.ThresholdSeconds))
	case l.Queue != "":
		add("%.80q waited %s of %s", l.Queue, human.Seconds(*l.LatencySeconds), human.Seconds(*l.ThresholdSeconds))
	default:
		add("latency was %s of %s", human.Seconds(*l.LatencySeconds), human.Seconds(*l.ThresholdSeconds))
	}
	if value(l.ShedRatio) > 0 {
		add("%s%% of requests shed", figures(*l.ShedRatio*100, 3))
	}
	if value(l.Jobs) > 0 {
		add("%s waiting", count(*l.Jobs, "job"))
	}
	if value(l.OverdueJobs) > 0 {
		add("%s overdue", count(*l.OverdueJobs, "scheduled job"))
	}
	if value(l.ArrivingJobsPerSecond) > 0 {
		each := ""
		if l.JobDurationSeconds != nil {
			each = " at " + human.Seconds(*l.JobDurationSeconds) + " each"
		}
		add("%s a second%s", count(*l.ArrivingJobsPerSecond, "job"), each)
	}
	if l.NeededWorkers != nil {
		add("%s needed", count(*l.NeededWorkers, "worker"))
	}
	return phrases
}

func count(n float64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.FormatFloat(n, 'f', -1, 64) + " " + noun
}

func shorten(text string) string { return fmt.Sprintf("%.*s", maxText, text) }

// round keeps so many significant figures.
func round(v float64, n int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', n, 64), 64) // It reads what it wrote.
	return rounded
}

func figures(v float64, n int) string { return strconv.FormatFloat(round(v, n), 'f', -1, 64) }

func rough(v *float64) *float64 {
	if v == nil {
		return nil
	}
	return new(round(*v, 3))
}

// value is the zero value for nil.
func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
