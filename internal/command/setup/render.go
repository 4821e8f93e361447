package setup

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/pgconn"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/kinds"
	"github.com/spillway/spillway/internal/service/status"
	"github.com/spillway/spillway/scaler"
)

const nextSteps = `Save it as spillway.yml, and try it with "spillway check --config.file spillway.yml" and "spillway run --dry-run --config.file spillway.yml". Neither changes anything.`

// wakingThreshold leaves time for the first worker of a pool at 0 to boot.
const wakingThreshold = time.Minute

func (s *survey) render(ctx context.Context) (string, error) {
	targets := s.targets()
	taken := map[string]bool{}
	for _, p := range targets {
		base := targetName(p.Name)
		p.Name = base
		for n := 2; taken[p.Name]; n++ {
			p.Name = base + "_" + strconv.Itoa(n)
		}
		taken[p.Name] = true
	}

	var file, sourceSection, targetSection mapping
	s.addState(&file)
	for _, src := range s.sources {
		if src.Search.Note != "" {
			src.notes = append(src.notes, src.Search.Note)
		}
		sourceSection.add(s.sourceName(src), part(src.kindName, src.fileSettings(s.Env)), src.notes...)
	}
	if len(sourceSection) > 0 {
		file.add("sources", sourceSection)
	}
	for _, p := range targets {
		targetSection.add(p.Name, s.target(p), p.Notes...)
	}
	if len(targetSection) > 0 {
		file.add("targets", targetSection, s.leftOut()...)
	}
	footer := s.addBudget(ctx, &file)

	header := []string{"Written by spillway init. " + nextSteps}
	for _, gap := range s.Gaps {
		header = append(header, "", gap)
	}
	document, err := file.document(header)
	if footer != "" {
		document += "\n" + comment([]string{footer}) + "\n"
	}
	return document, err
}

func (s *survey) sourceName(src *source) string {
	if len(s.sources) == 1 {
		return "jobs"
	}
	return src.kindName
}

// addState keeps the state out of a local file, which most platforms delete at a restart.
func (s *survey) addState(file *mapping) {
	if s.Env.Get("SPILLWAY_STATE_URL") != "" || len(s.sources) == 0 || slices.ContainsFunc(s.sources, func(src *source) bool { return src.InRedis }) {
		return
	}
	for _, src := range append(slices.Clone(s.sources), &source{variable: "DATABASE_URL"}) {
		if pgconn.IsURL(s.Env.Get(src.variable)) {
			file.add("state", mapping{{key: "url", value: text("${" + src.variable + "}")}}, "Once Spillway acts, it keeps its state in tables of its own here. A Redis would do too.")
			return
		}
	}
	if kind.Schemes("redis", "rediss")(s.Env.Get("REDIS_URL")) {
		file.add("state", mapping{{key: "url", value: text("${REDIS_URL}")}}, "Guess: this Redis is no cache, and so keeps the state that Spillway writes once it acts.")
		return
	}
	s.gap("The state is kept in a local file. If the disk does not outlast a restart, set state.url to a Redis or PostgreSQL.")
}

func (s *survey) leftOut() (notes []string) {
	if others := slices.DeleteFunc(slices.Clone(s.pools), func(p *pool) bool { return p.source != nil }); len(others) > 0 {
		notes = append(notes, "Not scaled: "+quoted(names(others))+". To add one, run init with --pool NAME.")
	}
	for _, src := range s.sources {
		var queues []string
		for _, q := range unwatched(src, s.pools) {
			queues = append(queues, q.Name)
		}
		if len(queues) > 0 {
			notes = append(notes, fmt.Sprintf("No target watches these queues of %s, as no pool is known to serve them: %s.", src.kindName, quoted(queues)))
		}
	}
	return notes
}

func (s *survey) target(p *pool) (t mapping) {
	var queueNotes []string
	if p.queueNote != "" {
		queueNotes = []string{p.queueNote}
	}
	if len(s.sources) > 1 {
		t.add("source", text(s.sourceName(p.source)))
	}
	if len(p.queues) > 0 {
		t.add("queues", escaped(p.queues), queueNotes...)
	} else if len(s.sources) > 0 {
		t.add("queues", list{"*"}, queueNotes...)
	}
	if len(p.excluded) > 0 {
		t.add("exclude_queues", escaped(p.excluded))
	}
	if p.provider == "" {
		t.add("provider", append(part(kinds.Log, nil), entry{key: "workers", value: number(p.Workers)}))
	} else {
		t.add("provider", part(p.provider, p.Settings))
	}
	t.add("policy", p.policy())
	return t
}

func escaped(globs []string) (l list) {
	for _, g := range globs {
		l = append(l, setting.Escape(g))
	}
	return l
}

// thresholds returns those that the names of its queues state.
func (p *pool) thresholds() map[string]time.Duration {
	queues, watches := slices.Clone(p.queues), p.watcher()
	for _, q := range p.source.Queues {
		if watches(q.Name) {
			queues = append(queues, globFor(q.Name))
		}
	}
	thresholds := map[string]time.Duration{}
	for _, queue := range queues {
		if d, stated := thresholdIn(queue); stated {
			thresholds[queue] = d
		}
	}
	return thresholds
}

// bounds go from half of the present count to twice as many. A pool at 0 may stay there,
// unless a threshold leaves no time to boot or nothing shows when its last worker is idle.
func (p *pool) bounds() (least, most int) {
	const mostAllowed = 10_000
	least, most = (p.Workers+1)/2, min(max(2*p.Workers, p.Workers+2), cmp.Or(p.MaxWorkers, mostAllowed))
	hurried := slices.ContainsFunc(slices.Collect(maps.Values(p.thresholds())), func(d time.Duration) bool { return d < wakingThreshold })
	if hurried || p.description.NeverEmpty || p.source.BlindToRunningJobs != nil || !p.source.RunningKnown && !p.source.WorkersKnown {
		least = max(least, 1)
	}
	return min(least, most), most
}

func (p *pool) policy() mapping {
	policy, thresholds := part("rate", nil), p.thresholds()
	least, most := p.bounds()
	if least == 0 {
		policy.add("latency_threshold", timeText(wakingThreshold), "Guess: how long a job may wait. The first one has to wait for a worker to boot.")
	} else {
		policy.add("latency_threshold", timeText(scaler.DefaultPolicy("rate").LatencyThreshold), "Guess: how long a job may wait. This is the default.")
	}
	var byQueue mapping
	for _, queue := range slices.Sorted(maps.Keys(thresholds)) {
		byQueue.add(queue, timeText(thresholds[queue]))
	}
	if len(byQueue) > 0 {
		policy.add("queue_thresholds", byQueue, "Guess: the time in each of these names is how long that queue's jobs may wait.")
	}
	note := []string{"Guess: the bounds are from the present count, which is " + status.Count(p.Workers, "worker") + "."}
	if p.Workers == 0 {
		note = append(note, "Spillway takes a count of 0 that it did not set for maintenance, and waits until someone raises it.")
	}
	policy.add("min_workers", number(least), note...)
	policy.add("max_workers", number(most))
	return policy
}
