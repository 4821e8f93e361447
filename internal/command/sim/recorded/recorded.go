// Package recorded makes a load from what a running Spillway's journal has kept.
//
// No job system lists the jobs that arrive, so they are worked out: what arrived in a step
// is what started in it, plus what the backlog grew by. That holds whatever the pool's size was.
package recorded

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/base/human"
	"github.com/spillway/spillway/internal/command/sim/load"
	"github.com/spillway/spillway/internal/service/journal"
)

// Load returns the jobs of the time that was recorded for all sources, times the scale. The
// notes say what was left out or estimated. With several sources a queue is named SOURCE/QUEUE.
func Load(traffic journal.Traffic, scale float64) (l load.Load, notes []string, err error) {
	if len(traffic.Sources) == 0 {
		return l, nil, errors.New("that Spillway reads no queues, so its journal has no load")
	}
	for _, source := range traffic.Sources {
		if err := check(source); err != nil {
			return l, nil, fmt.Errorf("the source %s %w", source.Name, err)
		}
	}
	covered := coverageOf(traffic.Sources)
	if len(covered.stretches) == 0 {
		return l, nil, errors.New("the journal has no time in which all sources were read")
	}

	spans, timedBy := map[string][]load.Span{}, map[basis][]string{}
	var jobs float64
	for _, source := range traffic.Sources {
		for _, q := range estimate(source.Steps) {
			name := q.name
			if len(traffic.Sources) > 1 || strings.HasPrefix(name, source.Name+"/") {
				name = source.Name + "/" + name
			}
			arrivals := q.arrivals(source.Steps)
			if jobs += scale * sum(arrivals); !(jobs <= load.MaxJobs) {
				return l, nil, fmt.Errorf("the load has over %d jobs, which is the limit", load.MaxJobs)
			}
			spans[name] = covered.spans(source.Steps, arrivals, q.takes(arrivals), scale)
			timedBy[q.basis] = append(timedBy[q.basis], name)
		}
	}
	l = load.Join("the journal", time.UnixMilli(covered.stretches[0].from).UTC(), spans)
	l.Estimated = slices.Concat(timedBy[estimated], timedBy[pooled], timedBy[guessed])
	if l.Jobs() == 0 {
		return l, nil, fmt.Errorf("the journal saw no job arrive in %s", human.Span(covered.length()))
	}
	notes = covered.notes(traffic.From, traffic.To)
	for _, b := range slices.Sorted(maps.Keys(timedBy)) {
		if note := b.note(); note != "" {
			notes = append(notes, fmt.Sprintf(note, quoted(timedBy[b])))
		}
	}
	return l, notes, nil
}

func check(source journal.SourceTraffic) error {
	if len(source.Steps) == 0 {
		return errors.New("has no load in the journal for that time. A dry run's journal begins when its process does, and its first step takes 10 seconds")
	}
	var end int64
	seen, queues := false, map[string]bool{}
	for _, s := range source.Steps {
		if s.From < end || s.To <= s.From || s.Reads < 1 || s.To-source.Steps[0].From > load.MaxLength.Milliseconds() {
			return errors.New("has steps that are out of order")
		}
		for _, q := range s.Queues {
			if queues[q.Name] = true; len(queues) > load.MaxQueues { // Each takes memory for every step.
				return fmt.Errorf("has over %d queues, which is the limit; replay a shorter time", load.MaxQueues)
			}
		}
		end = s.To
		seen = seen || !s.Blind || slices.ContainsFunc(s.Queues, func(q journal.QueueStep) bool { return q.Counted })
	}
	if !seen {
		return errors.New("has shown neither running nor finished jobs, so what arrives cannot be told; replay a --trace instead")
	}
	return nil
}

func quoted(names []string) string {
	const most = 12
	text := fmt.Sprintf("%q", names[:min(len(names), most)])
	text = strings.ReplaceAll(text[1:len(text)-1], `" "`, `", "`)
	if len(names) > most {
		text += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return text
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}

func seconds(s journal.Step) float64 { return float64(s.To-s.From) / 1000 }

func duration(seconds float64) time.Duration {
	return time.Duration(math.Min(seconds, load.MaxLength.Seconds()) * float64(time.Second))
}
