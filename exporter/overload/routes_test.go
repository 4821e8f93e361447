package overload

import (
	"fmt"
	"testing"
	"time"
	"unsafe"
)

func TestAFloodOfPathsPushesOutNoBusyRoute(t *testing.T) {
	table, report := &routeTable{target: time.Second}, routeKeyOf("GET", "/report")
	slow := answer{latency: 5 * time.Second}
	for range 10 {
		table.excuses(0, report, slow)
	}
	for i := range 50_000 {
		table.excuses(0, routeKeyOf("GET", fmt.Sprintf("/a%d/b/c/d/e", i)), answer{})
	}
	if !table.excuses(0, report, slow) {
		t.Error("the slow route was forgotten")
	}
	if table.excuses(0, routeKeyOf("POST", "/report"), slow) {
		t.Error("a route was excused for its first answer")
	}
	if allocs := testing.AllocsPerRun(100, func() { table.excuses(0, routeKeyOf("GET", "/a/1/b"), slow) }); allocs > 0 {
		t.Errorf("%v allocations for an answer", allocs)
	}
}

func TestASlowRouteCountsOnceItGetsMuchSlower(t *testing.T) {
	table, now := &routeTable{target: time.Second}, time.Duration(0)
	excuses := func(a answer) bool {
		now += time.Second
		table.excuses(now, routeKeyOf("GET", "/"), answer{})
		return table.excuses(now, routeKeyOf("GET", "/report"), a)
	}
	excuses(answer{declined: true})
	for range 40 {
		excuses(answer{latency: 5 * time.Second})
	}
	if usual, worse := excuses(answer{latency: 9 * time.Second}), excuses(answer{latency: 11 * time.Second}); !usual || worse {
		t.Errorf("excused at 9s: %v, at 11s: %v", usual, worse)
	}
}

func TestAGateOpensWhenItsRequestsHang(t *testing.T) {
	g := newGate(0, time.Second, queue{latency: 20 * time.Second, rate: 1})
	if g.admits(30*time.Second, 0, 1, Normal) || !g.admits(30*time.Second, 0, 1, High) {
		t.Error("a full gate must refuse all but High")
	}
	if !g.admits(41*time.Second, 0, 1, Normal) {
		t.Error("a request that hangs has shut its route")
	}
}

func TestAdmittingByRouteMakesNoAllocation(t *testing.T) {
	l, err := New(Config{TargetLatency: time.Second})
	if err != nil {
		t.Fatal(err)
	}
	var r recorder
	allocs := testing.AllocsPerRun(100, func() {
		key := routeKeyOf("GET", "/a/1/b")
		ticket, _ := l.admit(Normal, &key)
		r = recorder{limiter: l, ctx: t.Context(), route: key, request: request{admission: ticket.admission}}
		r.record()
	})
	if size := unsafe.Sizeof(routeTable{}); allocs > 0 || size > 410_000 {
		t.Errorf("%v allocations for a request, and a table of %d bytes", allocs, size)
	}
}
