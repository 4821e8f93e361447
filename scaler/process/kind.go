package process

import (
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/setting"
)

// Kind describes this kind of provider to Spillway's own commands.
func Kind() kind.Provider {
	return kind.Provider{Pool: func(setting.Section) kind.Pool { return kind.Pool{Local: true} }}
}

// RunsWorker says whether a process that a job system lists is one of the pool's
// workers, or a child of one.
func (p *pool) RunsWorker(name string, pid int) bool { return p.WorkerOf(name, pid) != "" }

// WorkerOf names that worker. Sidekiq gives DYNO as its host name, if that is set.
func (p *pool) WorkerOf(name string, pid int) string {
	host, _ := os.Hostname() // Without one, only DYNO can match.
	if pid <= 0 || name != host && !slices.Contains(p.spec.env, "DYNO="+name) {
		return ""
	}
	group, err := syscall.Getpgid(pid)
	if err != nil {
		return ""
	}
	return p.spec.groups.workerOf(group)
}

// processGroups holds the names of the workers that run, by their process groups.
type processGroups struct {
	mu    sync.Mutex
	names map[int]string
}

func (g *processGroups) add(id int, worker string) (remove func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.names == nil {
		g.names = map[int]string{}
	}
	g.names[id] = worker
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.names, id)
	}
}

func (g *processGroups) workerOf(id int) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.names[id]
}
