package setup

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/glob"
	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/service/status"
)

var (
	workerName = regexp.MustCompile(`(?i)worker|(^|[-_.])(jobs?|queues?|consumers?)($|[-_.])`)
	// helperName is what runs beside workers. A second scheduler would enqueue each job twice.
	helperName = regexp.MustCompile(`(?i)(^|[-_.])(beat|scheduler|clock|cron|flower|dashboard|exporter|monitor|ui)$`)
	webName    = regexp.MustCompile(`(?i)(^|[-_.])(web|www|api|frontend)$`)
	webCommand = regexp.MustCompile(`\b(puma|g?unicorn|uvicorn|daphne|uwsgi|passenger|php-fpm|phx\.server|rails s(erver)?)(\s|$|["'])`)
)

// matchPools works out which pools run workers, and for which queues. The evidence is, from
// the best to the worst: a flag, the names of live workers, a command line, and what is left over.
func (s *survey) matchPools() {
	hasPlatform := slices.ContainsFunc(s.pools, func(p *pool) bool { return p.provider != "" })
	asked := len(s.pools) > 0
	for _, src := range s.sources {
		m := &matching{survey: s, source: src}
		m.byNames()
		m.byCommands()
		m.byElimination()
		for _, c := range m.crews {
			if asked {
				s.gap("No pool was found for %s of %s on %s. If one is to be scaled, add --pool NAME=QUEUE,QUEUE.", status.Count(c.hosts(), "worker"), src.kindName, describe(c.queues()))
				continue
			}
			p := &pool{FoundPool: kind.FoundPool{Name: c.name(), Workers: c.hosts()}, workers: c}
			s.pools = append(s.pools, p)
			m.take(p, c.queues(), "Guess: the workers that serve just these queues are one pool.")
		}
	}
	if len(s.targets()) == 0 && (!hasPlatform || len(s.sources) == 0) {
		p := &pool{FoundPool: kind.FoundPool{Name: "worker", Workers: 1, Notes: []string{"Guess: one pool of one worker serves all queues."}}}
		if p.source = new(source); len(s.sources) > 0 {
			p.source = s.sources[0]
		}
		s.pools = append(s.pools, p)
	}
	if len(s.targets()) == 0 {
		s.gap("None of the pools is known to run workers, so nothing is scaled. Name those that do with --pool.")
	} else if !hasPlatform && s.Provider == "" {
		s.gap("No platform was found, so decisions are only logged. Set its variables, or add --provider and --pool.")
	}
}

func (s *survey) targets() []*pool {
	return slices.DeleteFunc(slices.Clone(s.pools), func(p *pool) bool { return p.source == nil })
}

// A matching gives one source's workers and queues to pools.
type matching struct {
	*survey
	source *source
	// crews are the live workers that no pool has yet.
	crews []crew
	// open are the pools that seem to be this source's, but whose queues are not known yet.
	open []*pool
}

func (m *matching) take(p *pool, queues []string, note string) {
	if p.source = m.source; len(p.queues) == 0 {
		p.queues, p.queueNote = queues, note
	}
	if search := m.source.Search; search.Scheduler != nil && search.Scheduler.MatchString(p.Command) {
		m.gap("The command of %s also starts a scheduler, so each added worker would enqueue every periodic job again. Move that to a process of its own before Spillway acts.", p.Name)
	}
	m.open = slices.DeleteFunc(m.open, func(other *pool) bool { return other == p })
}

func (p *pool) owns(w exporter.Worker) bool {
	if p.description.OwnNames == nil {
		return slices.Contains(p.WorkerNames, w.Name) || p.asked && numberedHost.ReplaceAllString(w.Name, "") == p.Name
	}
	return p.description.OwnNames.MatchString(w.Name)
}

// isWeb marks a pool that must not be sized by its queues, even if it runs jobs too.
func (m *matching) isWeb(p *pool) bool {
	// A worker may listen too, for health checks.
	listens := (p.HTTPPort || webCommand.MatchString(p.Command)) && !m.source.startedBy(p) && !workerName.MatchString(p.Name)
	return !p.asked && (p.Web || webName.MatchString(p.Name) || listens)
}

func (m *matching) byNames() {
	// In a deploy, the workers that stay say what a pool serves.
	workers := slices.DeleteFunc(slices.Clone(m.source.Workers), func(w exporter.Worker) bool { return w.Quiet })
	if len(workers) == 0 {
		workers = slices.Clone(m.source.Workers)
	}
	for _, p := range m.pools {
		own := crew(slices.DeleteFunc(slices.Clone(workers), func(w exporter.Worker) bool { return !p.owns(w) }))
		switch workers = slices.DeleteFunc(workers, p.owns); {
		case len(own) == 0:
		case m.isWeb(p):
			m.gap("The pool %s runs jobs, but seems to answer requests too, so it is left alone. To size it by its queues, add --pool %[1]s.", p.Name)
		case p.source != nil:
			p.Notes = append(p.Notes, fmt.Sprintf("It also runs workers of %s, whose jobs do not size it.", m.source.kindName))
		default:
			p.adopt(own)
			m.take(p, own.queues(), "Its live workers serve these queues.")
		}
	}
	// The rest of the platform's names are one-off workers, or those of another app.
	m.crews = crewsOf(slices.DeleteFunc(workers, func(w exporter.Worker) bool {
		return slices.ContainsFunc(m.pools, func(p *pool) bool {
			return p.description.PlatformNames != nil && p.description.PlatformNames.MatchString(w.Name)
		})
	}))
}

func (src *source) startedBy(p *pool) bool { return src.Search.Starts(p.Command) }

// seemsOwn says whether a pool without workers of its name may still be this source's.
func (m *matching) seemsOwn(p *pool) bool {
	if p.source != nil || m.isWeb(p) {
		return false
	}
	anyStarted := slices.ContainsFunc(m.sources, func(src *source) bool { return src.startedBy(p) })
	if !m.source.startedBy(p) && (anyStarted || m.source != m.sources[0] || !p.asked && (!workerName.MatchString(p.Name) || helperName.MatchString(p.Name))) {
		return false
	}
	if !p.asked && p.Workers > 0 && len(m.source.Workers) > 0 && len(m.crews) == 0 {
		m.gap("The pool %s looks like workers, but %s lists none of them, so it is left alone. If they are only booting, run init again.", p.Name, m.source.kindName)
		return false
	}
	return true
}

func (m *matching) byCommands() {
	m.open = slices.DeleteFunc(slices.Clone(m.pools), func(p *pool) bool { return !m.seemsOwn(p) })
	var started []*pool
	for _, p := range slices.Clone(m.open) {
		if named := m.source.Search.QueuesIn(p.Command); len(p.queues)+len(named) > 0 {
			m.take(p, named, "Its command names these queues.")
			m.takeCrews(p, func(c crew) bool { return slices.Equal(c.queues(), p.queues) })
			started = append(started, p)
		}
	}
	// Workers that serve only some of a pool's queues are another pool's, unless this one lacks workers.
	for _, p := range started {
		watches := p.watcher()
		m.takeCrews(p, func(c crew) bool {
			return (p.provider == "" || crew(p.workers).hosts() < p.Workers) && count(c.queues(), watches) == len(c.queues())
		})
	}
}

func (m *matching) takeCrews(p *pool, fits func(crew) bool) {
	m.crews = slices.DeleteFunc(m.crews, func(c crew) bool {
		taken := p.Workers > 0 && fits(c)
		if taken {
			p.adopt(c)
		}
		return taken
	})
}

// adopt adds live workers. Without a provider, they are all that shows a pool's count.
func (p *pool) adopt(c crew) {
	if p.workers = append(p.workers, c...); p.provider == "" {
		p.Workers = crew(p.workers).hosts()
	}
}

// byElimination pairs a pool with the only crew of its size, and gives the last pool what is left.
func (m *matching) byElimination() {
	running := func() []*pool {
		return slices.DeleteFunc(slices.Clone(m.open), func(p *pool) bool { return p.Workers == 0 })
	}
	for _, p := range running() {
		sameSize := func(c crew) bool { return c.hosts() == p.Workers }
		if p.provider != "" && len(running()) > 1 && count(m.crews, sameSize) == 1 && count(m.open, func(other *pool) bool { return other.Workers == p.Workers }) == 1 {
			m.takeCrews(p, sameSize)
			m.take(p, crew(p.workers).queues(), "Guess: as many workers as it has serve these queues.")
		}
	}
	if last := running(); len(last) == 1 && len(m.crews) > 0 {
		m.takeCrews(last[0], func(crew) bool { return true })
		m.take(last[0], crew(last[0].workers).queues(), "Guess: these are the queues of the workers that no other pool has.")
	} else if len(last) == 1 {
		m.takeTheRest(last[0])
	}
	if len(m.open) == 1 {
		m.takeTheRest(m.open[0])
	}
	for _, p := range m.open {
		m.gap("The pool %s looks like workers, but its queues are not known, so it is left alone. Add --pool %[1]s=QUEUE,QUEUE.", p.Name)
	}
}

func (m *matching) takeTheRest(p *pool) {
	others := slices.DeleteFunc(m.targets(), func(other *pool) bool { return other.source != m.source })
	if len(others) > 0 && len(unwatched(m.source, others)) == 0 && (m.source.WorkersKnown || slices.ContainsFunc(others, func(o *pool) bool { return len(o.queues) == 0 })) {
		return
	}
	for _, other := range others {
		p.excluded = append(p.excluded, other.queues...)
	}
	slices.Sort(p.excluded)
	p.excluded = slices.Compact(p.excluded)
	m.take(p, nil, "Guess: none of its workers is listed, so it is taken to serve every queue that no other pool does.")
}

// watcher tests whether the pool's target would watch a queue.
func (p *pool) watcher() func(queue string) bool {
	var selector glob.Selector
	selector.Add(p.queues, p.excluded)
	return func(queue string) bool { return len(selector.Watchers(queue)) > 0 }
}

// unwatched returns the source's queues that could need workers, and that none of the pools watches.
func unwatched(src *source, pools []*pool) (queues []exporter.Queue) {
	private := map[string]bool{}
	for _, w := range src.Workers {
		for _, queue := range w.Queues {
			private[queue] = private[queue] || kind.IsPrivateQueue(queue, w.Name)
		}
	}
	queues = slices.DeleteFunc(slices.Clone(src.Queues), func(q exporter.Queue) bool { return q.DeadLetter || private[q.Name] })
	for _, p := range pools {
		if watches := p.watcher(); p.source == src {
			queues = slices.DeleteFunc(queues, func(q exporter.Queue) bool { return watches(q.Name) })
		}
	}
	return queues
}

func count[T any](items []T, test func(T) bool) (n int) {
	for _, item := range items {
		if test(item) {
			n++
		}
	}
	return n
}

func describe(queues []string) string {
	if len(queues) == 0 {
		return "all queues"
	}
	return quoted(queues)
}
