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
	// Reason ends with the Load, in words.
	Reason string `json:"reason"`
	Load
}

// A record is an Event as it is stored.
type record struct {
	At                  int64
	Kind, Reason, Queue string
	From, To            number
	// Numbers are in the order of Load.numbers.
	Numbers []number
}

// numbers may grow only at its end, since stored events depend on the order.
func (l *Load) numbers() []**float64 {
	return []**float64{&l.LatencySeconds, &l.ThresholdSeconds, &l.Jobs, &l.OverdueJobs, &l.ArrivingJobsPerSecond, &l.JobDurationSeconds, &l.NeededWorkers, &l.ShedRatio}
}

func newRecord(at int64, kind string, from, to *int, reason string, load Load) record {
	r := record{At: at, Kind: kind, Reason: shorten(human.Respell(reason)), Queue: shorten(load.Queue), From: numberOf(from), To: numberOf(to)}
	// More figures would say nothing, and they do not compress.
	for _, n := range []**float64{&load.LatencySeconds, &load.ArrivingJobsPerSecond, &load.JobDurationSeconds, &load.ShedRatio} {
		*n = rough(*n)
	}
	for _, n := range load.numbers() {
		r.Numbers = append(r.Numbers, numberOf(*n))
	}
	return r
}

func (r record) time() int64 { return r.At }

func (r record) event() Event {
	e := Event{At: time.UnixMilli(r.At).UTC(), Kind: r.Kind, From: r.From.whole(), To: r.To.whole(), Load: Load{Queue: r.Queue}}
	for i, n := range e.numbers() {
		if i < len(r.Numbers) {
			*n = r.Numbers[i].float()
		}
	}
	e.Reason = strings.Join(append([]string{strings.TrimSuffix(r.Reason, ".")}, e.phrases()...), "; ")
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
		add("%.3g%% of requests shed", *l.ShedRatio*100)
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
