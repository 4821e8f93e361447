package recorded

import (
	"math"

	"github.com/spillway/spillway/internal/service/journal"
)

// smoothWork takes out of the work the swings that come from seeing the running jobs only now
// and then. Replayed, those would be bursts that never were. Each step gets the mean of the
// widest stretch around it that agrees with all narrower ones, so a real burst keeps its edges.
func (q *queue) smoothWork(steps []journal.Step) []float64 {
	const (
		widest           = 32
		deviations       = 1.5
		heartbeatSeconds = 10
	)
	lengths, samples := make([]float64, len(steps)), make([]float64, len(steps))
	for i, s := range steps {
		// Two reads are separate samples only if the jobs, and the workers' reports, have changed between them.
		apart := max(seconds(s)/float64(s.Reads), q.jobSeconds)
		if s.Reported {
			apart = max(apart, heartbeatSeconds)
		}
		lengths[i], samples[i] = seconds(s), seconds(s)/apart
	}
	work, length, sampled := runningSum(q.work), runningSum(lengths), runningSum(samples)

	smooth := make([]float64, len(steps))
	for i := range smooth {
		low, high := 0.0, math.Inf(1)
		for reach := 0; reach <= widest; reach = max(2*reach, 1) {
			from, to := max(i-reach, 0), min(i+reach+1, len(steps))
			mean, n := (work[to]-work[from])/(length[to]-length[from]), sampled[to]-sampled[from]
			margin := deviations * math.Sqrt((mean+1/n)/n) // The count of running jobs varies as a Poisson one.
			if low, high = max(low, mean-margin), min(high, mean+margin); low > high {
				break
			}
			// Beside a standing backlog every thread is busy, so there is nothing to take out.
			if smooth[i] = mean * lengths[i]; q.waiting[i]*q.jobSeconds > q.work[i] {
				break
			}
		}
	}
	for i, factor := 0, work[len(steps)]/sum(smooth); i < len(smooth); i++ {
		smooth[i] *= factor
	}
	return smooth
}
