package exporter

import (
	"time"

	"github.com/spillway/spillway/internal/base/sizing"
)

// traffic returns what a result shows of the load, after the models have been fed with it.
func (m *models) traffic(pools []*pool, res result) sizing.Traffic {
	t := sizing.Traffic{Source: res.source, At: res.at, Period: res.period, Failed: res.err != nil}
	if t.Failed {
		return t
	}
	t.RunningKnown, t.Reported = res.tally.busyKnown, res.snapshot.WorkersKnown
	t.Finished = counterOrNone(res.snapshot.Processed, res.snapshot.ProcessedKnown)

	jobSeconds := map[string]float64{}
	m.mu.Lock()
	for _, p := range pools {
		if target := m.byTarget[p.Name]; target != nil {
			t.Pools = append(t.Pools, sizing.PoolTraits{Target: p.Name, SlotsPerWorker: target.estimate.SlotsPerWorker, BootSeconds: target.estimate.BootSeconds})
			target.model.TimeBacklogs(jobSeconds)
		}
	}
	m.mu.Unlock()

	running := res.tally.workers.runningByQueue(res.tally.queues)
	for _, q := range res.tally.queues {
		if !q.DeadLetter {
			t.Queues = append(t.Queues, sizing.QueueTraffic{
				Name: queueLabel(q.Name), Waiting: q.Jobs, Running: max(float64(q.RunningJobs), running[q.Name]), Finished: counterOrNone(q.Processed, q.ProcessedKnown),
				LongestRunning: q.LongestRunning, JobTime: time.Duration(jobSeconds[q.Name] * float64(time.Second)),
			})
		}
	}
	return t
}

func counterOrNone(count int64, known bool) int64 {
	if !known {
		return -1
	}
	return count
}

// runningByQueue divides all busy slots among the queues. Those that no queue accounts
// for are spread over the queues that their workers serve.
func (f *workforce) runningByQueue(queues []Queue) map[string]float64 {
	running := map[string]float64{}
	for _, cr := range f.crews {
		for name, jobs := range cr.running {
			running[name] += jobs
		}
		if cr.unplaced == 0 {
			continue
		}
		var served []string
		for _, q := range queues {
			if cr.queues.has(q.Name) && !q.DeadLetter {
				served = append(served, q.Name)
			}
		}
		for _, name := range served {
			running[name] += cr.unplaced / float64(len(served))
		}
	}
	return running
}
