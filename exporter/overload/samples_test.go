package overload

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestPercentileIsNeverLowAndBarelyHigh(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		latencies := rapid.SliceOfN(rapid.Int64Range(0, int64(10*time.Hour)), 1, 200).Draw(t, "latencies")
		var s samples
		for _, l := range latencies {
			s.add(time.Duration(l), time.Second)
		}
		slices.Sort(latencies)
		exact := time.Duration(latencies[len(latencies)-1-len(latencies)/10])
		if got := s.percentile(90); got < exact || got > exact+exact/32+1024 {
			t.Fatalf("p90 is %s, want %s", got, exact)
		}
	})
}
