package bullmq

import (
	"maps"
	"slices"
	"time"
)

// followedJobs is about how many jobs of a queue are followed while they wait.
const followedJobs = 16

// sightings is what one read of a queue leaves for the next, by job id.
//
// BullMQ does not store when a job came back to its queue, and in a long queue
// the event has scrolled away before the job gets to the front. So some such jobs
// are noted as they join at the back, and asked about until they have started.
type sightings map[string]sighting

type sighting struct {
	stay  stay
	since time.Time
	// cameBack says that the job's hash does not tell since when it has waited.
	cameBack bool
}

// toFollow picks the job that came back first, and others spread evenly after
// it, so that one is always near the front of the queue.
func (s sightings) toFollow(now time.Time) []string {
	ids := slices.DeleteFunc(slices.Collect(maps.Keys(s)), func(id string) bool { return !s[id].cameBack })
	if len(ids) == 0 {
		return nil
	}
	slices.SortFunc(ids, func(a, b string) int { return s[a].since.Compare(s[b].since) })
	gap := max(time.Millisecond, now.Sub(s[ids[0]].since)/followedJobs)
	picked := []string{ids[0]}
	for _, id := range ids[1:] {
		if s[id].since.Sub(s[picked[len(picked)-1]].since) >= gap {
			picked = append(picked, id)
		}
	}
	return picked
}
