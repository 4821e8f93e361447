package overload_test

import (
	"testing"
	"time"

	"github.com/spillway/spillway/exporter/overload"
	"github.com/spillway/spillway/internal/command/proxy/websim"
)

func TestAnObserverCountsWhatItWouldRefuseAndChangesNothing(t *testing.T) {
	server := websim.NewServer(1)
	l := newLimiter(t, overload.Config{Observe: true, Now: server.Now})
	offered := 0.0
	server.Gate = func(p overload.Priority) func(overload.Outcome) {
		offered++
		ticket, ok := l.Admit(p)
		if !ok || ticket.Degraded() {
			t.Fatalf("admitted: %v, degraded: %v", ok, ticket.Degraded())
		}
		return ticket.Record
	}
	phase := websim.HalfLoad()
	phase.Length = 10 * time.Second
	server.Run(phase)
	expect(t, l, "would_reject_requests_total normal", 0)

	phase.Rate = 2 * phase.Capacity()
	server.Run(phase)
	expect(t, l, "requests_total admitted normal", offered)
	expect(t, l, "requests_total rejected normal", 0)
	expect(t, l, "degraded", 0)
	if got := value(t, l, "would_reject_requests_total normal"); got < 8000 {
		t.Errorf("it would have refused %v, want at least the 8000 past capacity", got)
	}
	if p90, capacity := value(t, l, "latency_p90_seconds"), value(t, l, "capacity_requests_per_second"); p90 < 1 || capacity < 720 || capacity > 860 {
		t.Errorf("p90 is %v and capacity %v, want seconds and about 800", p90, capacity)
	}
}
