package exporter

import "time"

const (
	// commitSeconds is how often Kafka's consumers commit by default. Until they do, a
	// record that they have handled still shows as waiting.
	commitSeconds = 5
	// inUseFor is how long a queue with no job counts as in use after it has moved.
	inUseFor = 5 * time.Minute
)

// maxConsumers returns the most workers that the pool's queues can keep busy, or 0 for any
// number. Each worker may serve another queue, but one that is not in use needs none.
func (s *survey) maxConsumers() int {
	var all, inUse int
	for _, q := range s.watched {
		switch {
		case q.Paused:
		case q.Jobs == 0 && s.now.Sub(q.progress.movedAt) > inUseFor:
			all += q.MaxConsumers
		case q.MaxConsumers <= 0:
			return 0
		default:
			inUse += q.MaxConsumers
		}
	}
	if inUse == 0 {
		return all
	}
	return inUse
}
