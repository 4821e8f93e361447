package exporter

import (
	"slices"
	"strconv"
	"time"

	"github.com/spillway/spillway/internal/base/kind"
)

// A workforce is the live workers of one snapshot, in crews.
type workforce struct {
	crews []*crew
	// byQueue lists the crews that name each queue, and serveAll those that name none.
	byQueue  map[string][]*crew
	serveAll []*crew
	// byPool lists each target's own.
	byPool [][]*crew
	// private counts the processes that serve a queue of their own, by its name.
	private map[string]int
}

// A crew is the worker processes that are alike: they serve the same queues, and
// their names say the same about whose they are. A fleet has only a few.
type crew struct {
	queues   queueSet
	capsules []crewCapsule
	claims   claims

	// processes take jobs, and quiet ones do not. slots and names are those of the former.
	processes, quiet       int
	slots, busy, quietBusy int
	names                  map[string]bool
	quietNames             []string

	// owners are the pools that it belongs to: seldom more than one.
	owners []int
	// running divides busy by queue. unplaced is the rest, which no queue accounts for.
	running  map[string]float64
	unplaced float64
}

type crewCapsule struct {
	queues queueSet
	// slots is 0 if they are not published.
	slots int
}

// A queueSet is sorted names. An empty one means all queues.
type queueSet []string

func (s queueSet) has(name string) bool {
	_, found := slices.BinarySearch(s, name)
	return found || len(s) == 0
}

// newQueueSet leaves out the repeats with which Sidekiq gives a queue weight, and
// the worker's private queues.
func newQueueSet(names []string, w Worker) queueSet {
	set := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return kind.IsPrivateQueue(name, w.Name) })
	if len(set) == 0 && len(names) > 0 {
		return queueSet{""} // No queue has this name.
	}
	slices.Sort(set)
	return slices.Compact(set)
}

func (c *census) workforce(workers []Worker, queues []Queue, now time.Time) workforce {
	f := workforce{byQueue: map[string][]*crew{}, private: map[string]int{}}
	byKey := map[string]*crew{}
	var key []byte
	c.claims.nextRound()
	for _, w := range workers {
		claims := c.claims.of(w, c.pools)
		key = appendCrewKey(append(key[:0], claims.key...), w)
		cr := byKey[string(key)]
		if cr == nil {
			cr = f.newCrew(w, claims)
			byKey[string(key)] = cr
		}
		cr.add(w)
		for i, name := range w.Queues {
			if kind.IsPrivateQueue(name, w.Name) && !slices.Contains(w.Queues[:i], name) {
				f.private[name]++
			}
		}
	}
	f.placeRunning(queues)
	f.byPool = assignCrews(f.crews, c.pools, c.watchers, now)
	return f
}

func appendCrewKey(key []byte, w Worker) []byte {
	appendQueues := func(names []string) {
		key = strconv.AppendBool(key, len(names) == 0)
		for _, name := range names {
			if !kind.IsPrivateQueue(name, w.Name) {
				key = append(append(key, name...), 0)
			}
		}
	}
	appendQueues(w.Queues)
	for _, capsule := range w.Capsules {
		appendQueues(capsule.Queues)
	}
	return key
}

func (f *workforce) newCrew(w Worker, claims claims) *crew {
	cr := &crew{queues: newQueueSet(w.Queues, w), claims: claims, names: map[string]bool{}, running: map[string]float64{}}
	for _, capsule := range w.Capsules {
		cr.capsules = append(cr.capsules, crewCapsule{queues: newQueueSet(capsule.Queues, w)})
	}
	if len(w.Capsules) == 0 {
		cr.capsules = []crewCapsule{{queues: cr.queues}}
	}
	f.crews = append(f.crews, cr)
	for _, name := range cr.queues {
		f.byQueue[name] = append(f.byQueue[name], cr)
	}
	if len(cr.queues) == 0 {
		f.serveAll = append(f.serveAll, cr)
	}
	return cr
}

func (cr *crew) add(w Worker) {
	cr.busy += w.Busy
	if w.Quiet {
		cr.quiet++
		cr.quietNames = append(cr.quietNames, w.Name)
		cr.quietBusy += w.Busy
		return
	}
	cr.processes++
	cr.names[w.Name] = true
	cr.slots += w.Slots
	for i, capsule := range w.Capsules {
		cr.capsules[i].slots += capsule.Slots
	}
	if len(w.Capsules) == 0 {
		cr.capsules[0].slots += w.Slots
	}
}

func (cr *crew) ownedBy(pool int) bool { return slices.Contains(cr.owners, pool) }

// serving returns the crews that serve a queue.
func (f *workforce) serving(queue string) []*crew {
	if len(f.serveAll) == 0 {
		return f.byQueue[queue]
	}
	return slices.Concat(f.byQueue[queue], f.serveAll)
}

// processes counts those that take jobs from a queue.
func (f *workforce) processes(queue string) int {
	n := f.private[queue]
	for _, cr := range f.serving(queue) {
		n += cr.processes
	}
	return n
}

// placeRunning works out what each crew is busy with. A source counts running jobs by
// queue and busy slots by worker, so this is exact only for a queue that one crew serves.
func (f *workforce) placeRunning(queues []Queue) {
	for _, cr := range f.crews {
		cr.unplaced = float64(cr.busy)
	}
	for _, shared := range []bool{false, true} {
		for _, q := range queues {
			if q.RunningJobs == 0 {
				continue
			}
			crews := f.serving(q.Name)
			if len(crews) > 1 != shared {
				continue
			}
			const tieBreak = 1e-6
			var total float64
			for _, cr := range crews {
				total += cr.unplaced + tieBreak
			}
			for _, cr := range crews {
				cr.running[q.Name] = float64(q.RunningJobs) * (cr.unplaced + tieBreak) / total
				cr.unplaced = max(cr.unplaced-cr.running[q.Name], 0)
			}
		}
	}

	// Where the source does not say what runs, busy slots are likely to have come from
	// the queues in which more jobs wait.
	for _, cr := range f.crews {
		if cr.unplaced < 0.5 {
			cr.unplaced = 0
			continue
		}
		var waiting []string
		for _, q := range queues {
			if q.Jobs > 0 && !q.Paused && cr.queues.has(q.Name) {
				waiting = append(waiting, q.Name)
			}
		}
		for _, name := range waiting {
			cr.running[name] += cr.unplaced / float64(len(waiting))
		}
		if len(waiting) > 0 {
			cr.unplaced = 0
		}
	}
}

// capsuleOf returns the index of the first capsule that serves a queue, or -1.
func (cr *crew) capsuleOf(queue string) int {
	return slices.IndexFunc(cr.capsules, func(c crewCapsule) bool { return c.queues.has(queue) })
}

// freeSlots returns the idle slots of one capsule.
func (cr *crew) freeSlots(capsule int) float64 {
	busy := float64(cr.busy - cr.quietBusy)
	if len(cr.capsules) > 1 && cr.busy > 0 {
		var running float64
		for queue, jobs := range cr.running {
			if cr.capsuleOf(queue) == capsule {
				running += jobs
			}
		}
		busy *= running / float64(cr.busy)
	}
	return max(float64(cr.capsules[capsule].slots)-busy, 0)
}
