package exporter

import (
	"strings"
	"time"
)

const (
	// strangerFor is how long a crew that was seen to be another pool's is believed to
	// be so. It allows for a slow boot, and ends in case the pool's queues have changed.
	strangerFor = 5 * time.Minute
	// goneAfter is how long after a pool is set to 0 none of its workers is listed any more.
	goneAfter = time.Minute
)

// strangers remembers the crews that cannot be a pool's, by their queues. While the pool's
// own workers boot or restart, those would be its best fit, and its other queues would
// seem to be unserved.
type strangers map[string]sighting

type sighting struct {
	At        time.Time `json:"at"`
	Processes int       `json:"processes"`
}

func strangerKey(cr *crew) string { return strings.ToValidUTF8(strings.Join(cr.queues, ","), "?") }

func (s strangers) add(cr *crew, now time.Time) { s[strangerKey(cr)] = sighting{now, cr.processes} }

// has is false once the crew has grown, since the pool's own workers may be just like it.
func (s strangers) has(cr *crew) bool {
	if len(s) == 0 {
		return false
	}
	seen, ok := s[strangerKey(cr)]
	return ok && cr.processes <= seen.Processes
}

func (s strangers) expire(now time.Time) {
	for key, seen := range s {
		if now.Sub(seen.At) > strangerFor {
			delete(s, key)
		}
	}
}
