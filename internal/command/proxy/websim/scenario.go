package websim

import (
	"fmt"
	"slices"
	"time"

	"github.com/spillway/spillway/exporter/overload"
)

// Target is the latency target of every scenario.
const Target = 100 * time.Millisecond

// HalfLoad returns a minute of the standard server, which can serve 800 requests a second, at 400.
func HalfLoad() Phase {
	return Phase{Length: time.Minute, Rate: 400, Slots: 16, Service: 20 * time.Millisecond, Sigma: 0.5}
}

// A Scenario is an event, with calm traffic after it and, unless it is Cold, before it.
type Scenario struct {
	Name        string
	Calm, Event Phase
	Cold        bool
}

// Scenarios returns the standard set.
func Scenarios() []Scenario {
	of := func(name string, server, event func(*Phase)) Scenario {
		s := Scenario{Name: name, Calm: HalfLoad()}
		server(&s.Calm)
		s.Event = s.Calm
		event(&s.Event)
		return s
	}
	cold := func(s Scenario) Scenario {
		s.Cold = true
		return s
	}
	same := func(*Phase) {}
	times := func(n float64) func(*Phase) { return func(p *Phase) { p.Rate = n * p.Capacity() } }
	aside := func(share float64, takes time.Duration) func(*Phase) {
		return func(p *Phase) { p.Aside, p.AsideFor = share, takes }
	}
	busy := func(p *Phase) { p.Rate = 600 }
	return []Scenario{
		of("3x", same, times(3)),
		of("10x", same, times(10)),
		of("1.1x", same, times(1.1)),
		of("capacity halved", same, func(p *Phase) { busy(p); p.Slots = 8 }),
		of("3x, sigma 1", func(p *Phase) { p.Sigma = 1 }, times(3)),
		of("3x, 4 slots", func(p *Phase) { p.Slots, p.Rate = 4, 100 }, times(3)),
		of("service time doubles", same, func(p *Phase) { busy(p); p.Service *= 2 }),
		of("3x, queue slows service", func(p *Phase) { p.Drag = 0.005 }, times(3)),
		of("2x, 160 slots, slower service", func(p *Phase) { p.Slots, p.Rate = 160, 1000 }, func(p *Phase) {
			p.Length, p.Service = 15*time.Second, 26*time.Millisecond
			times(2)(p)
		}),
		of("3x, 1 slot", func(p *Phase) { p.Slots, p.Rate = 1, 25 }, times(3)),
		of("3x, service near target", func(p *Phase) { p.Service, p.Sigma, p.Rate = 80*time.Millisecond, 0.02, 100 }, times(3)),
		of("3x, 15% slow", aside(0.15, 2*Target), times(3)),
		of("3x, 70% need no slot", aside(0.7, time.Millisecond), times(3)),
		of("3x, app answers 503 when full", func(p *Phase) { p.NoQueue = true }, times(3)),
		of("3x, a fifth high priority", func(p *Phase) { p.High = 0.2 }, times(3)),
		of("3x, all high priority", func(p *Phase) { p.High = 1 }, times(3)),
		of("1.5x, half low priority", func(p *Phase) { p.Low = 0.5 }, times(1.5)),
		cold(of("cold start", same, same)),
		cold(of("cold start, 160 slots", func(p *Phase) { p.Slots, p.Rate = 160, 4000 }, same)),
		cold(of("cold start at 3x", same, times(3))),
		of("90% load", same, times(0.9)),
		of("1% 503s", func(p *Phase) { p.Failing = 0.01 }, same),
		of("15% slow", aside(0.15, 2*Target), same),
		cold(of("cold start, 20% very slow", aside(0.2, 6*Target), same)),
		of("half 503s", same, func(p *Phase) { p.Failing = 0.5 }),
		of("all 503s", same, func(p *Phase) { p.Failing = 1 }),
		of("5s stall", same, func(p *Phase) { p.Length, p.Slots = 5*time.Second, 0 }),
		of("5s stall, 4 slots", func(p *Phase) { p.Slots, p.Rate = 4, 80 }, func(p *Phase) { p.Length, p.Slots = 5*time.Second, 0 }),
		of("5s at a tenth of the speed", same, func(p *Phase) { p.Length, p.Service = 5*time.Second, 10*p.Service }),
	}
}

// A Result describes the requests that arrived during an event.
type Result struct {
	// Goodput is the good answers within the target, over the lesser of the
	// offered load and the capacity.
	Goodput float64
	// P90 is that of the admitted requests.
	P90 time.Duration
	// Rejected is a share of all requests, and RejectedOf that of each priority.
	Rejected   float64
	RejectedOf map[overload.Priority]float64
	// Failed is the share of the admitted requests that got a 503 from the app.
	Failed float64
	// Recovery is the whole seconds after the event until each second answers
	// 95% of its load in time, slow routes aside. It is at most Aftermath.
	Recovery time.Duration
}

// Aftermath is how long a scenario goes on after its event.
const Aftermath = 20 * time.Second

func (r Result) String() string {
	return fmt.Sprintf("goodput %5.1f%%  p90 %6s  rejected %6.2f%%  recovery %s",
		100*r.Goodput, r.P90.Round(time.Millisecond), 100*r.Rejected, r.Recovery)
}

// Play runs the scenario on a new server, whose calm before the event lasts warmUp.
func (sc Scenario) Play(s *Server, warmUp time.Duration) Result {
	calm := sc.Calm
	if !sc.Cold {
		calm.Length = warmUp
		s.Run(calm)
	}
	start, end := s.now, s.now+sc.Event.Length
	var event []Request
	var after [Aftermath / time.Second]struct{ all, good float64 }
	s.Finished = func(r Request) {
		if r.At >= end {
			second := &after[(r.At-end)/time.Second]
			second.all++
			if r.good() {
				second.good++
			}
		} else if r.At >= start {
			event = append(event, r)
		}
	}
	s.Run(sc.Event)
	calm.Length = Aftermath
	s.Run(calm)
	calm.Rate = 0
	for len(s.queue)+len(s.running) > 0 {
		s.Run(calm)
	}

	result := Summarize(event, sc.Event.Capacity()*sc.Event.Length.Seconds())
	inTime := 0.95
	if calm.AsideFor > Target {
		inTime -= 1.5 * calm.Aside
	}
	for i, second := range after {
		if second.good < inTime*second.all {
			result.Recovery = time.Duration(i+1) * time.Second
		}
	}
	return result
}

func (r Request) good() bool { return !r.Rejected && !r.Failed && r.Latency <= Target }

// Summarize describes requests to a server that could have served the given number of them.
func Summarize(requests []Request, capacity float64) Result {
	result := Result{RejectedOf: map[overload.Priority]float64{}}
	offered := map[overload.Priority]float64{}
	var latencies []time.Duration
	for _, r := range requests {
		offered[r.Priority]++
		if r.Rejected {
			result.RejectedOf[r.Priority]++
			continue
		}
		latencies = append(latencies, r.Latency)
		if r.Failed {
			result.Failed++
		} else if r.good() {
			result.Goodput++
		}
	}
	for p, n := range offered {
		result.RejectedOf[p] /= n
	}
	all, admitted := float64(len(requests)), float64(len(latencies))
	result.Goodput /= max(min(all, capacity), 1)
	result.Rejected = 1 - admitted/all
	if admitted > 0 {
		slices.Sort(latencies)
		result.P90, result.Failed = latencies[len(latencies)*9/10], result.Failed/admitted
	}
	return result
}
