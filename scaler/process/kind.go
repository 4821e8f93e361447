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
// workers, or a child of one. Sidekiq gives DYNO as its host name, if that is set.
func (p *pool) RunsWorker(name string, pid int) bool {
	host, _ := os.Hostname() // Without one, only DYNO can match.
	if pid <= 0 || name != host && !slices.Contains(p.spec.env, "DYNO="+name) {
		return false
	}
	group, err := syscall.Getpgid(pid)
	return err == nil && p.spec.groups.has(group)
}

// processGroups holds the process groups of the workers that run.
type processGroups struct {
	mu  sync.Mutex
	ids []int
}

func (g *processGroups) add(id int) (remove func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.ids = append(g.ids, id)
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.ids = slices.DeleteFunc(g.ids, func(other int) bool { return other == id })
	}
}

func (g *processGroups) has(id int) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Contains(g.ids, id)
}
