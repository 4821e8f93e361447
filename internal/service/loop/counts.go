package loop

import (
	"sync/atomic"
	"time"

	"github.com/spillway/spillway/scaler"
)

// counts holds the workers that each target's provider is set to run. The model needs
// them, and only a scaler can read them. An exporter that runs apart from its scaler
// gets them through the checkpoints' store.
type counts struct {
	latest atomic.Pointer[countsRecord]
}

type countsRecord struct {
	At      time.Time      `json:"at"`
	Workers map[string]int `json:"workers"`
}

// countsRefresh is how often a scaler shares counts that have not changed.
const countsRefresh = 30 * time.Second

func (c *counts) set(at time.Time, statuses []scaler.Status) {
	record := &countsRecord{at, make(map[string]int, len(statuses))}
	for i := range statuses {
		if s := &statuses[i]; s.Known {
			// To the model, the workers that a drain has quieted are stopping. It would otherwise replace them.
			record.Workers[s.Name] = s.Workers - s.Drain.Quiet
		}
	}
	c.latest.Store(record)
}

// of does not believe counts that no scaler has confirmed of late.
func (c *counts) of(target string, now time.Time, pollInterval time.Duration) (workers int, known bool) {
	record := c.latest.Load()
	if record == nil || now.Sub(record.At) > 3*max(countsRefresh, pollInterval) {
		return 0, false
	}
	workers, known = record.Workers[target]
	return workers, known
}
