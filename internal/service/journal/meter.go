package journal

import (
	"cmp"
	"math"
	"slices"

	"github.com/spillway/spillway/internal/base/sizing"
)

const (
	// stepLength is the time between two heartbeats of most workers. Nothing finer can be
	// seen of them. A step ends with the first read from then on, less the ticks' jitter.
	stepLength, stepJitter = 10 * second, second / 2
	// maxStepQueues is the most queues with jobs that a step holds. With more it is left out.
	maxStepQueues = 500
)

// A Step is what passed through a source between two reads. Steps that do not touch have
// a gap between them, of which nothing is known. docs/api.md describes its JSON.
type Step struct {
	From int64 `json:"from_ms"`
	To   int64 `json:"to_ms"`
	// Reads counts those after the first.
	Reads int `json:"reads"`
	// Blind says that running jobs are not counted, and Reported that only heartbeats tell of them.
	Blind    bool `json:"blind,omitzero"`
	Reported bool `json:"reported,omitzero"`
	// Finished counts the jobs of all queues, if Counted.
	Finished int64 `json:"finished,omitzero"`
	Counted  bool  `json:"counted,omitzero"`
	// Queues leaves out those in which nothing was seen.
	Queues []QueueStep `json:"queues,omitzero"`
}

func (s Step) time() int64 { return s.From }

// A QueueStep is one queue's part of a Step. Its numbers are whole, as those take less room.
type QueueStep struct {
	Name string `json:"name"`
	// Waiting is the number of jobs at the end, and Growth by how many it has changed.
	Waiting int64 `json:"waiting,omitzero"`
	Growth  int64 `json:"growth,omitzero"`
	// Running is the mean number of running jobs, in hundredths. Rises is the sum of
	// that number's rises, and so the fewest jobs that can have started.
	Running int64 `json:"running_hundredths,omitzero"`
	Rises   int64 `json:"rises,omitzero"`
	// Finished counts the jobs that left it, if Counted.
	Finished int64 `json:"finished,omitzero"`
	Counted  bool  `json:"counted,omitzero"`
	// JobTime is what its backlog showed, and Age the lowest age of its oldest running job. Each may be 0.
	JobTime int64 `json:"job_ms,omitzero"`
	Age     int64 `json:"age_ms,omitzero"`
}

// A meter turns one source's reads into steps, and holds those that are not yet stored.
type meter struct {
	steps []Step
	pools []sizing.PoolTraits

	// at is the time of the last read. The rest is of the step under way, if open is not nil.
	at       int64
	open     *Step
	finished int64
	queues   map[string]*meteredQueue
}

type meteredQueue struct {
	// first is from the read that began the step.
	first, last    sizing.QueueTraffic
	running, rises float64
	age            int64
}

func (m *meter) add(t sizing.Traffic) {
	at := t.At.UnixMilli()
	// A read that fails loses nothing, if the next comes in time. A slow source gives the same read to several ticks.
	if t.Failed || at == m.at {
		return
	}
	elapsed := at - m.at
	m.at, m.pools = at, t.Pools
	if m.open == nil || elapsed < 0 || elapsed > max(maxGap, 2*t.Period.Milliseconds()) {
		m.begin(t)
		return
	}

	m.open.Reads++
	for _, q := range t.Queues {
		if m.queues[q.Name] == nil {
			m.queues[q.Name] = &meteredQueue{first: sizing.QueueTraffic{Finished: -1}}
		}
		m.queues[q.Name].add(q)
	}
	if at-m.open.From >= stepLength-stepJitter {
		m.end(t)
		m.begin(t)
	}
}

func (q *meteredQueue) add(now sizing.QueueTraffic) {
	q.running += now.Running
	q.rises += max(now.Running-q.last.Running, 0)
	if age := now.LongestRunning.Milliseconds(); age > 0 && (q.age == 0 || age < q.age) {
		q.age = age
	}
	q.last = now
}

func (m *meter) begin(t sizing.Traffic) {
	m.open, m.finished = &Step{From: m.at}, t.Finished
	m.queues = make(map[string]*meteredQueue, len(t.Queues))
	for _, q := range t.Queues {
		m.queues[q.Name] = &meteredQueue{first: q, last: q}
	}
}

func (m *meter) end(t sizing.Traffic) {
	s := *m.open
	s.To, s.Blind, s.Reported = m.at, !t.RunningKnown, t.Reported
	s.Finished, s.Counted = rise(m.finished, t.Finished)
	for name, q := range m.queues {
		step := QueueStep{
			Name: name, Waiting: q.last.Waiting, Growth: q.last.Waiting - q.first.Waiting,
			Running: int64(math.Round(100 * q.running / float64(s.Reads))), Rises: int64(math.Round(q.rises)),
			JobTime: roughly(q.last.JobTime.Milliseconds()), Age: roughly(q.age),
		}
		if step.Finished, step.Counted = rise(q.first.Finished, q.last.Finished); step.Waiting|step.Growth|step.Running|step.Finished != 0 {
			s.Queues = append(s.Queues, step)
		}
	}
	if len(s.Queues) > maxStepQueues {
		return
	}
	slices.SortFunc(s.Queues, func(a, b QueueStep) int { return cmp.Compare(a.Name, b.Name) })
	m.steps = append(m.steps[max(len(m.steps)+1-maxSpans, 0):], s)
}

// rise returns by how much a counter has risen, unless it is missing or has begun again.
func rise(before, now int64) (int64, bool) {
	if before < 0 || now < before {
		return 0, false
	}
	return now - before, true
}

// roughly rounds to within 5%, which compresses far better.
func roughly(ms int64) int64 {
	if ms == 0 {
		return 0
	}
	const stepsToADoubling = 8
	return int64(math.Round(math.Exp2(math.Round(stepsToADoubling*math.Log2(float64(ms))) / stepsToADoubling)))
}

// trim forgets the steps that the store accounts for.
func (m *meter) trim(stored int64) {
	m.steps = slices.DeleteFunc(m.steps, func(s Step) bool { return s.To <= stored })
}
