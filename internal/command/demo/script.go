package demo

import (
	"context"
	"math/rand/v2"
	"time"
)

// A scene is a stretch of steady load. One worker finishes 10 jobs a second, and
// the web app 80 requests.
type scene struct {
	lasts          time.Duration
	jobs, requests float64 // Per second.
	caption        string
}

// script is one round of the load, which repeats.
func script() []scene {
	return []scene{
		{4 * time.Second, 3, 20, "A quiet spell: 3 jobs a second. A worker can do 10."},
		{12 * time.Second, 50, 20, "A burst of jobs: 50 a second."},
		{14 * time.Second, 3, 20, "The burst is over, and has left a backlog."},
		{10 * time.Second, 3, 240, "A burst of web traffic: 240 requests a second. The app can do 80."},
		{10 * time.Second, 3, 20, "Web traffic is back to normal."},
	}
}

// play acts out the script until ctx ends. Arrivals keep to the clock, whatever
// became of the earlier ones, as real traffic does.
func play(ctx context.Context, announce func(string), enqueue, visit func(n int)) {
	const beat = 20 * time.Millisecond
	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	var jobs, requests arrivals
	last := time.Now()
	for {
		for _, s := range script() {
			announce(s.caption)
			for end := last.Add(s.lasts); last.Before(end); {
				select {
				case <-ctx.Done():
					return
				case <-ticker.C:
				}
				now := time.Now()
				// A laptop that wakes from sleep owes nothing for the night.
				elapsed := min(now.Sub(last), time.Second).Seconds()
				last = now
				enqueue(jobs.take(s.jobs * elapsed))
				visit(requests.take(s.requests * elapsed))
			}
		}
	}
}

// arrivals carries the fraction of an arrival from one beat to the next.
type arrivals float64

func (a *arrivals) take(due float64) int {
	*a += arrivals(due)
	whole := int(*a)
	*a -= arrivals(whole)
	return whole
}

// about returns a time within a quarter of d.
func about(d time.Duration) time.Duration { return d*3/4 + rand.N(d/2) }

// sleep reports whether ctx is still live after d.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
