// Package websim simulates a web server behind a limiter, on a virtual clock.
// It serves the tests of overload control, and the comparison with its peers.
package websim

import (
	"container/heap"
	"math"
	"math/rand/v2"
	"time"

	"github.com/spillway/spillway/exporter/overload"
)

// A Gate admits a request, and returns what to call with its outcome; or nil, to refuse it.
type Gate func(overload.Priority) func(overload.Outcome)

// GateOf returns the Gate of a real limiter.
func GateOf(l *overload.Limiter) Gate {
	return func(p overload.Priority) func(overload.Outcome) {
		if ticket, ok := l.Admit(p); ok {
			return ticket.Record
		}
		return nil
	}
}

// A Phase is a stretch of time in which the traffic and the server do not change.
type Phase struct {
	Length time.Duration
	// Rate is the mean of the Poisson arrivals, a second. High and Low are shares of them.
	Rate, High, Low float64

	// Slots requests are served at once, and the rest wait in an unbounded FIFO.
	Slots int
	// Service is the mean of the log-normal service time, and Sigma its shape.
	Service time.Duration
	Sigma   float64
	// Drag slows the service by this share for each queued request.
	Drag float64
	// Aside is the share of requests that need no slot, and always take AsideFor.
	Aside    float64
	AsideFor time.Duration
	// Failing is the share of requests that get a 503 at once, whatever the load.
	Failing float64
	// NoQueue makes the server answer 503 when its slots are full.
	NoQueue bool
}

// Capacity returns the requests that the server can serve in a second.
func (p Phase) Capacity() float64 { return float64(p.Slots) / p.Service.Seconds() / (1 - p.Aside) }

// A Request is one arrival, and what became of it.
type Request struct {
	At       time.Duration
	Priority overload.Priority
	Rejected bool
	Failed   bool
	Latency  time.Duration

	ends     time.Duration
	slotless bool
	record   func(overload.Outcome)
}

// A Server is the simulation. Set Gate before Run.
type Server struct {
	Gate Gate
	// Finished, if set, is told of each request that is answered or rejected.
	Finished func(Request)
	// Sleep, if set, is told each time the clock moves.
	Sleep func(time.Duration)

	rand    *rand.Rand
	now     time.Duration
	busy    int
	queue   []*Request
	running byEnd
}

// NewServer returns an idle server at time 0.
func NewServer(seed uint64) *Server { return &Server{rand: rand.New(rand.NewPCG(seed, 1))} }

// Now is the virtual clock.
func (s *Server) Now() time.Time { return time.Unix(0, int64(s.now)) }

// Run simulates one phase.
func (s *Server) Run(p Phase) {
	end := s.now + p.Length
	next := func() time.Duration {
		return s.now + time.Duration(min(s.rand.ExpFloat64()/p.Rate*1e9, float64(p.Length)))
	}
	for arrival := next(); s.now < end; {
		s.fillSlots(p)
		switch {
		case len(s.running) > 0 && s.running[0].ends < min(arrival, end):
			r := heap.Pop(&s.running).(*Request)
			s.moveTo(r.ends)
			if !r.slotless {
				s.busy--
			}
			s.finish(r)
		case arrival < end:
			s.moveTo(arrival)
			s.arrive(p)
			arrival = next()
		default:
			s.moveTo(end)
		}
	}
}

func (s *Server) moveTo(t time.Duration) {
	if s.Sleep != nil {
		s.Sleep(t - s.now)
	}
	s.now = t
}

func (s *Server) arrive(p Phase) {
	r := &Request{At: s.now}
	if class := s.rand.Float64(); class < p.High {
		r.Priority = overload.High
	} else if class < p.High+p.Low {
		r.Priority = overload.Low
	}
	r.record = s.Gate(r.Priority)
	switch kind := s.rand.Float64(); {
	case r.record == nil:
		r.Rejected = true
		s.finish(r)
	case kind < p.Failing, p.NoQueue && s.busy >= p.Slots:
		r.Failed, r.slotless, r.ends = true, true, s.now+time.Millisecond
		heap.Push(&s.running, r)
	case kind < p.Failing+p.Aside:
		r.slotless, r.ends = true, s.now+p.AsideFor
		heap.Push(&s.running, r)
	default:
		s.queue = append(s.queue, r)
	}
}

func (s *Server) fillSlots(p Phase) {
	for ; s.busy < p.Slots && len(s.queue) > 0; s.busy++ {
		r := s.queue[0]
		s.queue = s.queue[1:]
		factor := math.Exp(p.Sigma*s.rand.NormFloat64()-p.Sigma*p.Sigma/2) * (1 + p.Drag*float64(len(s.queue)))
		r.ends = s.now + time.Duration(float64(p.Service)*factor)
		heap.Push(&s.running, r)
	}
}

func (s *Server) finish(r *Request) {
	r.Latency = s.now - r.At
	if r.Failed {
		r.record(overload.Overloaded)
	} else if !r.Rejected {
		r.record(overload.Done)
	}
	if s.Finished != nil {
		s.Finished(*r)
	}
}

// byEnd is a heap of the requests that are being served.
type byEnd []*Request

func (h byEnd) Len() int           { return len(h) }
func (h byEnd) Less(i, j int) bool { return h[i].ends < h[j].ends }
func (h byEnd) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *byEnd) Push(r any)        { *h = append(*h, r.(*Request)) }
func (h *byEnd) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
