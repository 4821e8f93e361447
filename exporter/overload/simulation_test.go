package overload_test

import (
	"testing"
	"time"

	"github.com/spillway/spillway/exporter/overload"
	"github.com/spillway/spillway/internal/command/proxy/websim"
	"github.com/spillway/spillway/internal/testenv"
)

// A goal is what a scenario must reach, besides a p90 within the target and recovery within a second.
type goal struct {
	goodput float64
	// rejected is the least and the most, if it is not zero.
	rejected [2]float64
	// late allows a p90 above the target, where no limiter could prevent it.
	late bool
	// recovery replaces the usual second. Sparse traffic has too few requests in
	// a second to tell recovery from chance.
	recovery time.Duration
	also     func(websim.Result) bool
}

func TestTheDefaultControllerReachesItsGoals(t *testing.T) {
	testenv.Slow(t, "every scenario, played three times")
	hardlyAny := [2]float64{0, 0.001}
	goals := map[string]goal{
		"3x":                            {goodput: 0.99},
		"10x":                           {goodput: 0.98},
		"1.1x":                          {goodput: 0.95},
		"capacity halved":               {goodput: 0.95},
		"3x, sigma 1":                   {goodput: 0.9},
		"3x, 4 slots":                   {goodput: 0.9},
		"service time doubles":          {goodput: 0.9},
		"3x, queue slows service":       {goodput: 0.97},
		"2x, 160 slots, slower service": {goodput: 0.97},
		"3x, 1 slot":                    {goodput: 0.9, recovery: websim.Aftermath},
		"3x, service near target":       {goodput: 0.9},
		"3x, 15% slow":                  {goodput: 0.8, late: true},
		"3x, 70% need no slot":          {goodput: 0.9},
		"cold start, 20% very slow":     {rejected: [2]float64{0, 0.03}, late: true},
		"3x, app answers 503 when full": {goodput: 0.95, also: func(r websim.Result) bool { return r.Failed < 0.1 }},
		"3x, a fifth high priority":     {goodput: 0.98, also: func(r websim.Result) bool { return r.RejectedOf[overload.High] <= 0.01 }},
		"3x, all high priority":         {goodput: 0.95},
		"1.5x, half low priority":       {goodput: 0.95, also: func(r websim.Result) bool { return r.RejectedOf[overload.Normal] <= 0.01 }},
		"cold start":                    {rejected: hardlyAny},
		"cold start, 160 slots":         {rejected: hardlyAny},
		"cold start at 3x":              {goodput: 0.98},
		"90% load":                      {rejected: hardlyAny},
		"1% 503s":                       {rejected: hardlyAny},
		"15% slow":                      {rejected: hardlyAny, late: true},
		"half 503s":                     {goodput: 0.33, rejected: [2]float64{0.1, 0.33}},
		"all 503s":                      {rejected: [2]float64{0.5, 0.9}, recovery: 2 * time.Second},
		"5s stall":                      {late: true},
		"5s stall, 4 slots":             {late: true, rejected: [2]float64{0.7, 1}},
		"5s at a tenth of the speed":    {late: true, recovery: 2 * time.Second},
	}
	for _, scenario := range websim.Scenarios() {
		t.Run(scenario.Name, func(t *testing.T) {
			want, ok := goals[scenario.Name]
			if !ok {
				t.Fatal("the scenario has no goal")
			}
			for seed := range uint64(3) {
				server := websim.NewServer(seed)
				server.Gate = websim.GateOf(newLimiter(t, overload.Config{Now: server.Now}))
				got := scenario.Play(server, 20*time.Second)
				t.Logf("%s  503s %.1f%%  %.4v", got, 100*got.Failed, got.RejectedOf)
				if got.Goodput < want.goodput || got.P90 > target && !want.late || got.Recovery > max(want.recovery, time.Second) ||
					want.rejected[1] > 0 && (got.Rejected < want.rejected[0] || got.Rejected > want.rejected[1]) ||
					want.also != nil && !want.also(got) {
					t.Errorf("seed %d misses its goal", seed)
				}
			}
		})
	}
}
