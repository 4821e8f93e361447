package laravel

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spillway/spillway/exporter"
)

// A crew is Horizon's live supervisors. Each master process is one worker.
type crew struct {
	pools []pool
	// incomplete says that no sum over the pools would be true.
	incomplete bool
}

// A pool is the processes that a supervisor may run for some queues.
type pool struct {
	exporter.Capsule
	master string
	paused bool
	busy   int
}

// add takes the fields of a supervisor. One that balances starts processes as it needs
// them, so its slots are the most that it may have. "simple" gives each queue a fixed share.
func (c *crew) add(master, status, processes, options string) {
	settings := gjson.GetMany(options, "queue", "maxProcesses", "balance")
	queues, most := settings[0].Str, int(settings[1].Int())
	if master == "" || queues == "" || most <= 0 {
		c.incomplete = true
		return
	}
	add := func(queues string, slots int) {
		if slots > 0 {
			capsule := exporter.Capsule{Queues: strings.Split(queues, ","), Slots: slots}
			c.pools = append(c.pools, pool{Capsule: capsule, master: master, paused: status == "paused"})
		}
	}
	started := 0
	gjson.Parse(processes).ForEach(func(key, count gjson.Result) bool {
		started += int(count.Int())
		if _, queue, _ := strings.Cut(key.Str, ":"); settings[2].Str == "simple" { // The key begins with the connection.
			add(queue, int(count.Int()))
		}
		return true
	})
	if settings[2].Str != "simple" {
		add(queues, max(most, started))
	}
}

// queues returns those that some supervisor serves, in order.
func (c *crew) queues() (names []string) {
	for _, p := range c.pools {
		names = append(names, p.Queues...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// apportion shares out a queue's running jobs by free slots, as Horizon does not record who
// has which. If they do not fit, there are workers that it does not know.
func (c *crew) apportion(queue string, running int) {
	var serving []*pool
	free := 0
	for i := 0; running > 0 && i < len(c.pools); i++ {
		if p := &c.pools[i]; p.busy < p.Slots && slices.Contains(p.Queues, queue) {
			serving, free = append(serving, p), free+p.Slots-p.busy
		}
	}
	if running > free {
		c.incomplete = true
		return
	}
	for _, p := range serving {
		own := p.Slots - p.busy
		share := (running*own + free - 1) / free
		p.busy, running, free = p.busy+share, running-share, free-own
	}
}

// masterToken is what Horizon adds to the host's name.
var masterToken = regexp.MustCompile(`-[[:alnum:]]{4}$`)

// workers lists a master's paused supervisors as a quiet worker of their own.
func (c *crew) workers() (workers []exporter.Worker, known bool) {
	if c.incomplete {
		return nil, false
	}
	type key struct {
		master string
		paused bool
	}
	index := map[key]int{}
	for _, p := range c.pools {
		i, ok := index[key{p.master, p.paused}]
		if !ok {
			i, index[key{p.master, p.paused}] = len(workers), len(workers)
			workers = append(workers, exporter.Worker{Name: masterToken.ReplaceAllString(p.master, ""), Quiet: p.paused})
		}
		w := &workers[i]
		w.Queues, w.Capsules = append(w.Queues, p.Queues...), append(w.Capsules, p.Capsule)
		w.Slots, w.Busy = w.Slots+p.Slots, w.Busy+p.busy
	}
	return workers, true
}
