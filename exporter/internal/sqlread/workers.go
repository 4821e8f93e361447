package sqlread

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spillway/spillway/exporter"
)

// A Pool is a set of threads within a worker process.
type Pool struct {
	// Queues is a comma-separated list of names. "*" or nothing means all.
	Queues string
	// Prefixes says that a name may end in "*". Except turns the list around.
	Prefixes, Except bool
	Threads          int
}

type process struct {
	Host, PID string
	Account   []byte
	Held      int
}

// workers merges the pools of each process. If one process cannot be
// understood, no sum over them is true, and the workers are unknown.
func (p Plan) workers(processes []process, queues []string, n naming) (workers []exporter.Worker, known bool) {
	served := map[Pool][]string{} // A fleet repeats a few lists.
	for _, proc := range processes {
		pools, ok := p.Pools(proc.Account)
		// GoodJob can register a process before its threads, and take jobs before it says so.
		if !ok || len(pools) == 0 && proc.Held > 0 || slices.ContainsFunc(pools, func(p Pool) bool { return p.Threads <= 0 }) {
			return nil, false
		}
		w := exporter.Worker{Name: proc.Host, Busy: proc.Held}
		w.PID, _ = strconv.Atoi(proc.PID)
		all := false
		for i, pool := range pools {
			threads := pool.Threads
			w.Slots += threads
			pool.Threads = 0
			names, ok := served[pool]
			if !ok {
				names = pool.serves(queues, n)
				served[pool] = names
			}
			if len(pools) > 1 {
				w.Capsules = append(w.Capsules, exporter.Capsule{Queues: names, Slots: threads})
			}
			all = all || names == nil
			if i > 0 {
				names = slices.Concat(w.Queues, names)
			}
			w.Queues = names
		}
		if all {
			w.Queues = nil
		}
		if w.Slots > 0 { // A web process may register too.
			workers = append(workers, w)
		}
	}
	return workers, true
}

// serves returns the pool's queues, or nil for all of them.
func (p Pool) serves(queues []string, n naming) []string {
	listed := strings.Split(p.Queues, ",")
	for i := range listed {
		listed[i] = strings.TrimSpace(listed[i])
	}
	if strings.TrimSpace(p.Queues) == "" || slices.Contains(listed, "*") {
		return nil
	}
	var names []string
	if p.Except {
		names = slices.DeleteFunc(slices.Clone(queues), func(q string) bool { return slices.Contains(listed, q) })
		listed = nil
	}
	for _, name := range listed {
		prefix, wild := strings.CutSuffix(name, "*")
		if wild = wild && p.Prefixes; !wild {
			names = append(names, name)
		}
		if !wild && !n.caseless {
			continue
		}
		for _, q := range queues {
			if wild && strings.HasPrefix(n.fold(q), n.fold(prefix)) || !wild && q != name && n.fold(q) == n.fold(name) {
				names = append(names, q)
			}
		}
	}
	if len(names) == 0 {
		return []string{""} // No queue has this name, whereas an empty list would mean all.
	}
	return names
}
