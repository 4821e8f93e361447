package overload_test

import (
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/spillway/spillway/exporter/overload"
	"github.com/spillway/spillway/internal/command/proxy/websim"
)

const target = websim.Target

func newLimiter(t testing.TB, c overload.Config) *overload.Limiter {
	t.Helper()
	c.TargetLatency = target
	l, err := overload.New(c)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// value returns a series by the end of its name, followed by its outcome and priority if it has them.
func value(t *testing.T, l *overload.Limiter, series string) float64 {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(l)
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			name := strings.TrimPrefix(family.GetName(), "spillway_overload_")
			for _, label := range m.GetLabel()[1:] {
				name += " " + label.GetValue()
			}
			if name == series {
				return m.GetGauge().GetValue() + m.GetCounter().GetValue()
			}
		}
	}
	t.Fatalf("no series %s", series)
	return 0
}

func expect(t *testing.T, l *overload.Limiter, series string, want float64) {
	t.Helper()
	if got := value(t, l, series); got < want-1e-6 || got > want+1e-6 {
		t.Errorf("%s is %v, want %v", series, got, want)
	}
}

// admitAll admits requests until one is refused, and leaves them in flight.
func admitAll(l *overload.Limiter, p overload.Priority) []*overload.Ticket {
	var tickets []*overload.Ticket
	for range 10_000 {
		ticket, ok := l.Admit(p)
		if !ok {
			break
		}
		tickets = append(tickets, &ticket)
	}
	return tickets
}

// answer admits n requests at once, and answers them after the latency. It needs a synctest bubble.
func answer(t *testing.T, l *overload.Limiter, n int, latency time.Duration, o overload.Outcome) {
	t.Helper()
	tickets := make([]overload.Ticket, n)
	for i := range tickets {
		var ok bool
		if tickets[i], ok = l.Admit(overload.Normal); !ok {
			t.Fatalf("request %d was refused", i)
		}
	}
	time.Sleep(latency)
	for i := range tickets {
		tickets[i].Record(o)
	}
}
