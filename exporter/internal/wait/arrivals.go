package wait

import (
	"math"
	"slices"
)

// maxPoints bounds what is kept for a queue, however many jobs it has.
const maxPoints = 32

// arrivals is the curve of how many jobs had arrived by each time. The jobs that wait
// are the last to have come.
type arrivals []point

type point struct {
	At   float64 `json:"at"`
	Jobs float64 `json:"jobs"`
}

func (a arrivals) total() float64 {
	if len(a) == 0 {
		return 0
	}
	return a[len(a)-1].Jobs
}

// head returns the number of the oldest of so many waiting jobs.
func (a arrivals) head(waiting int64) float64 { return a.total() - float64(waiting) + 1 }

// add returns the curve with jobs that came evenly from one time to another.
func (a arrivals) add(jobs, from, to float64) arrivals {
	if jobs <= 0 {
		return a
	}
	total := a.total()
	a = slices.Clone(a)
	if len(a) == 0 || a[len(a)-1].At < from {
		a = append(a, point{from, total})
	}
	a = append(a, point{to, total + jobs})
	for len(a) > maxPoints {
		i := a.leastTelling()
		a = slices.Delete(a, i, i+1)
	}
	return a
}

// leastTelling returns the inner point without which a time would be off by the least.
func (a arrivals) leastTelling() (index int) {
	least := math.Inf(1)
	for i := 1; i < len(a)-1; i++ {
		if off := math.Abs(timeBetween(a[i-1], a[i+1], a[i].Jobs) - a[i].At); off < least {
			index, least = i, off
		}
	}
	return index
}

// trim drops the points of the jobs that have left.
func (a arrivals) trim(waiting int64) arrivals {
	for head := a.head(waiting); len(a) > 2 && a[1].Jobs < head; {
		a = a[1:]
	}
	return a
}

func (a arrivals) timeOfHead(waiting int64) float64 {
	if a = a.trim(waiting); len(a) < 2 {
		return 0
	}
	return timeBetween(a[0], a[1], a.head(waiting))
}

// timeBetween returns when the job of that number arrived, on the line from one point to another.
func timeBetween(from, to point, job float64) float64 {
	if to.Jobs <= from.Jobs {
		return to.At
	}
	return from.At + (to.At-from.At)*min(max((job-from.Jobs)/(to.Jobs-from.Jobs), 0), 1)
}
