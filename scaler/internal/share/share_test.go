package share_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/spillway/spillway/scaler/internal/share"
)

// late is a pool that has just become late, and wants more.
func late(workers, wanted int, behind float64) share.Pool {
	return share.Pool{Workers: workers, Min: min(workers, 1), Needed: wanted, Wanted: wanted, Behind: behind}
}

func onTime(workers, needed int) share.Pool {
	return share.Pool{Workers: workers, Min: 1, Needed: needed, Wanted: workers}
}

func lateFor(d time.Duration, p share.Pool) share.Pool {
	p.LateFor = d
	return p
}

func allowed(budgets []share.Budget, pools []share.Pool) (counts []int) {
	for _, s := range share.Divide(budgets, pools) {
		counts = append(counts, s.Allowed)
	}
	return counts
}

func TestDivide(t *testing.T) {
	type pools = []share.Pool
	// Each case is under a limit of 50. A worker of the first pool takes 10, and any other 5.
	for name, c := range map[string]struct {
		pools pools
		want  []int
	}{
		"all fits":                           {pools{late(1, 3, 2), late(1, 4, 3)}, []int{3, 4}},
		"the first is furthest behind":       {pools{late(1, 9, 5), late(2, 9, 2)}, []int{4, 2}},
		"the second is":                      {pools{late(1, 9, 2), late(2, 9, 5)}, []int{1, 8}},
		"what one cannot use goes to others": {pools{late(1, 9, 5), late(1, 9, 2)}, []int{4, 2}},
		"headroom is given up as needed":     {pools{late(1, 2, 2), onTime(8, 2)}, []int{1, 6}},
		"but no needed worker":               {pools{late(1, 4, 2), onTime(8, 6)}, []int{1, 6}},
		"nor one that would help nobody":     {pools{late(1, 4, 2), onTime(8, 7)}, []int{1, 8}},
		"nor one of a fixed pool":            {pools{late(1, 4, 2), {Workers: 8, Fixed: true}}, []int{1, 8}},
		"headroom takes nobody's headroom":   {pools{{Workers: 1, Needed: 1, Wanted: 3}, onTime(8, 2)}, []int{1, 8}},
		"the least behind gives first":       {pools{late(1, 2, 2), {Workers: 4, Needed: 1, Behind: 0.5}, onTime(4, 1)}, []int{1, 4, 2}},
		"room is kept for the stronger claim": {
			pools{late(1, 2, 5), onTime(6, 5), late(1, 2, 2)}, []int{1, 5, 1}},
		"a late pool gets its first worker":      {pools{late(5, 9, 50), late(0, 3, 1.1)}, []int{4, 0}},
		"a patient one waits for it":             {pools{late(5, 9, 50), late(0, 3, 0.5)}, []int{5, 0}},
		"a minimum takes from a late pool":       {pools{late(4, 9, 50), {Workers: 2, Min: 6}}, []int{2, 2}},
		"so does a pin":                          {pools{late(4, 9, 50), {Workers: 2, Pinned: 10}}, []int{1, 2}},
		"a burst takes nothing":                  {pools{late(4, 9, 2), late(2, 9, 5)}, []int{4, 2}},
		"a minute behind earns an equal share":   {pools{late(4, 9, 2), lateFor(time.Minute, late(2, 9, 5))}, []int{2, 2}},
		"not from one that is further behind":    {pools{late(4, 9, 9), lateFor(time.Minute, late(2, 9, 5))}, []int{4, 2}},
		"until it starves":                       {pools{late(4, 9, 9), lateFor(5*time.Minute, late(2, 9, 5))}, []int{2, 2}},
		"use above the limit shrinks nobody":     {pools{onTime(9, 1), onTime(4, 1)}, []int{9, 4}},
		"a count that may be about to land":      {pools{late(1, 9, 5), {Workers: 1, Claimed: 6, Fixed: true}}, []int{2, 1}},
		"its own such count is not counted anew": {pools{{Workers: 1, Claimed: 4, Needed: 4}, onTime(2, 2)}, []int{4, 2}},
	} {
		budgets := []share.Budget{{Limit: 50, PerWorker: []float64{10, 5, 5}}}
		if got := allowed(budgets, c.pools); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestMoneyAddsUp(t *testing.T) {
	if got := allowed([]share.Budget{{Limit: 0.3, PerWorker: []float64{0.1}}}, []share.Pool{late(1, 9, 2)}); got[0] != 3 {
		t.Errorf("0.3 buys %d workers at 0.1", got[0])
	}
}

func TestAPoolHeldByOneBudgetLeavesTheOtherFree(t *testing.T) {
	budgets := []share.Budget{{Limit: 2, PerWorker: []float64{1, 0}}, {Limit: 10, PerWorker: []float64{1, 1}}}
	got := share.Divide(budgets, []share.Pool{late(1, 9, 5), late(1, 9, 2)})
	if want := []share.Share{{2, 0, share.None}, {8, 1, share.None}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestPoolsTakeTurnsWithASingleWorker(t *testing.T) {
	budgets := []share.Budget{{Limit: 1, PerWorker: []float64{1, 1}}}
	for grownFor, want := range map[time.Duration]int{time.Minute: 1, 5 * time.Minute: 0} {
		running := share.Pool{Workers: 1, Needed: 3, Wanted: 3, Behind: 9, GrownFor: grownFor}
		if got := allowed(budgets, []share.Pool{running, lateFor(time.Hour, late(0, 3, 2))}); got[0] != want {
			t.Errorf("after %s the pool keeps %d, want %d", grownFor, got[0], want)
		}
	}
}

func randomCase(r *rand.Rand) ([]share.Budget, []share.Pool) {
	pools := make([]share.Pool, 2+r.IntN(3))
	for i := range pools {
		p := share.Pool{
			Workers: r.IntN(6), Min: r.IntN(3), Pinned: r.IntN(8) * (r.IntN(6) / 5), Needed: r.IntN(8), Fixed: r.IntN(6) == 0,
			Behind: 3 * r.Float64(), GrownFor: time.Duration(r.IntN(8)) * time.Minute,
		}
		p.Claimed, p.Wanted = p.Workers+r.IntN(6)/4, p.Needed+r.IntN(3)
		if p.Behind > 1 {
			p.LateFor = time.Duration(r.IntN(8)) * time.Minute
		}
		pools[i] = p
	}
	budgets := make([]share.Budget, 1+r.IntN(2))
	for i := range budgets {
		budgets[i] = share.Budget{Limit: float64(10 + r.IntN(30)), Stopping: float64(r.IntN(8) / 5), Closed: r.IntN(20) == 0}
		for range pools {
			budgets[i].PerWorker = append(budgets[i].PerWorker, float64(r.IntN(5)))
		}
	}
	return budgets, pools
}

func TestSharesKeepToLimitsAndFloors(t *testing.T) {
	var grew, shrank int
	for seed := range uint64(20_000) {
		budgets, pools := randomCase(rand.New(rand.NewPCG(seed, 0)))
		shares := share.Divide(budgets, pools)
		for i, p := range pools {
			s := shares[i]
			if s.Allowed < max(p.Workers, p.Wanted, p.Min, p.Pinned) && s.Budget == share.None {
				t.Fatalf("seed %d: no budget is named for %+v of %+v", seed, s, p)
			}
			if s.Allowed < p.Workers {
				if shrank++; p.Fixed || s.Allowed < min(p.Workers, max(p.Min, p.Pinned)) || s.For == share.None {
					t.Fatalf("seed %d: %+v must shrink: %+v", seed, p, s)
				}
			}
		}
		for _, b := range budgets {
			use, grows := b.Stopping, false
			for i, p := range pools {
				use += b.PerWorker[i] * float64(max(p.Claimed, shares[i].Allowed))
				grows = grows || b.PerWorker[i] > 0 && shares[i].Allowed > p.Workers
			}
			if grows {
				if grew++; use > b.Limit || b.Closed {
					t.Fatalf("seed %d: %+v is allowed under %+v, for %+v", seed, shares, b, pools)
				}
			}
		}
	}
	if grew < 1000 || shrank < 1000 {
		t.Errorf("%d cases grew and %d shrank, which tests too little", grew, shrank)
	}
}
