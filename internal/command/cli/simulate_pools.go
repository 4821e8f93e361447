package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kingpin/v2"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/command/sim"
	"github.com/spillway/spillway/internal/service/config"
)

// A poolFlag is a number that may differ from pool to pool, as in --concurrency 10,mailer=2.
type poolFlag struct {
	name string
	text *string
	set  func(p *sim.Pool, text string) error
}

// poolNumber declares a poolFlag, whose default is what the field holds in the default pool.
func poolNumber[T any](s *simulation, flag *kingpin.FlagClause, parse func(key, text string) (T, error), field func(*sim.Pool) *T) {
	name := "--" + flag.Model().Name
	s.poolFlags = append(s.poolFlags, poolFlag{
		name: name, text: flag.PlaceHolder(fmt.Sprint(*field(&s.report.Options.Pool))).String(),
		set: func(p *sim.Pool, text string) (err error) {
			*field(p), err = parse(name, text)
			return err
		},
	})
}

// valueFor returns the text for one of the pools, which is empty if the flag has none for it.
func (f poolFlag) valueFor(pool string, all []string) (text string, err error) {
	if !strings.Contains(*f.text, "=") {
		return *f.text, nil // Its comma, if any, is a decimal one.
	}
	var own string
	for part := range strings.SplitSeq(*f.text, ",") {
		name, value, named := strings.Cut(part, "=")
		switch name = strings.TrimSpace(name); {
		case !named && text == "":
			text = name
		case !named || strings.TrimSpace(value) == "":
			return "", setting.Invalid(f.name, *f.text, "at most one value for all targets, and TARGET=VALUE for others, with a point for decimals")
		case !slices.Contains(all, name):
			return "", setting.Invalid(f.name, name, fmt.Sprintf("a simulated target before the =: %.200s", strings.Join(all, ", ")))
		case name == pool:
			own = value
		}
	}
	return cmp.Or(own, text), nil
}

// takeConfiguration chooses the targets to simulate. It makes no source and no provider, so it needs no credentials.
func (s *simulation) takeConfiguration() error {
	cfg, err := config.Load(s.configFile, s.Env, s.Kinds)
	if err != nil {
		return err
	}
	o := &s.report.Options
	o.Tick = cfg.PollInterval
	for _, source := range cfg.Sources {
		if o.Sources = append(o.Sources, source.Name); source.SlotsPerQueue {
			s.slotsPerQueue = append(s.slotsPerQueue, source.Name)
		}
	}

	var known []string
	var leftOut []config.Target
	for _, t := range cfg.Targets {
		known = append(known, t.Name)
		switch reason := whyLeftOut(t, cfg); {
		case t.Name == s.target, s.target == "" && (len(cfg.Targets) == 1 || reason == ""):
			s.targets = append(s.targets, t)
		case s.target == "":
			s.note("The target %s is left out, since %s. Replay it alone, with --target.", t.Name, reason)
			fallthrough
		default:
			leftOut = append(leftOut, t)
		}
	}
	s.wrongTarget = setting.Invalid("--target", s.target, fmt.Sprintf("a configured target: %.200s", strings.Join(known, ", ")))
	if len(s.targets) == 0 || s.web && s.target == "" && len(known) > 1 {
		return s.wrongTarget
	}
	if len(known) == 1 || s.target != "" {
		t := s.targets[0]
		if s.web && t.Limiter == "" {
			return fmt.Errorf("--web: the target %s follows queues, not a limiter", t.Name)
		}
		s.target, s.web, s.limiter = t.Name, t.Limiter != "", t.Limiter
	}
	s.reserveBudgets(leftOut)
	return nil
}

func whyLeftOut(t config.Target, cfg *config.Config) string {
	switch {
	case t.Limiter != "":
		return "it serves requests, not queues"
	case t.Source == "" && slices.ContainsFunc(cfg.Targets, func(other config.Target) bool { return other.Source != "" && other.Limiter == "" }):
		return "Spillway does not read its queues"
	}
	return ""
}

// reserveBudgets takes from each budget what the targets that are not simulated use at their least.
func (s *simulation) reserveBudgets(leftOut []config.Target) {
	for _, other := range leftOut {
		workers := other.Policy.MinWorkers
		if other.Policy.Kind == sim.Step {
			workers = 1
		}
		for _, theirs := range other.Budgets {
			shared := false
			for _, t := range s.targets {
				for i := range t.Budgets {
					if b := &t.Budgets[i]; b.Name == theirs.Name {
						b.Limit, shared = b.Limit-float64(workers)*theirs.PerWorker, true
					}
				}
			}
			if shared {
				s.note("The budget %s is less %g for %s, which is taken to stay at a count of %d.", theirs.Name, float64(workers)*theirs.PerWorker, other.Name, workers)
			}
		}
	}
}

func (s *simulation) note(format string, args ...any) {
	s.report.Notes = append(s.report.Notes, fmt.Sprintf(format, args...))
}

// settlePools lays each target's settings over the defaults, and the flags over those.
func (s *simulation) settlePools() error {
	o := &s.report.Options
	pools, all := []sim.Pool{o.Pool}, []string{o.Name}
	if len(s.targets) > 0 {
		pools, all = nil, nil
	}
	for _, t := range s.targets {
		pools, all = append(pools, poolOf(t, o.Pool, s.web)), append(all, t.Name)
	}
	for i := range pools {
		p, maxSet := &pools[i], false
		takeTraits(p, s.traits)
		for _, f := range s.poolFlags {
			text, err := f.valueFor(p.Name, all)
			if text != "" {
				err, maxSet = f.set(p, text), maxSet || f.name == "--max-workers"
			}
			if err != nil {
				return err
			}
		}
		if p.Target.Kind == sim.Step && !maxSet {
			reach := p.MinWorkers + p.Target.MaxAdditionalWorkers
			p.MaxWorkers = min(reach, cmp.Or(p.Target.MaxWorkers, reach))
		}
	}
	o.Pool, o.Pools = pools[0], pools
	return nil
}

func poolOf(t config.Target, p sim.Pool, web bool) sim.Pool {
	p.Name, p.Source, p.Queues, p.ExcludeQueues = t.Name, t.Source, t.Queues, t.ExcludeQueues
	p.Target, p.DrainTimeout, p.Budgets = t.Policy, t.DrainTimeout, t.Budgets
	if !web { // A limiter's target latency is not in the configuration.
		p.LatencyThreshold = t.Policy.LatencyThreshold
	}
	if t.Price != nil {
		p.Price = *t.Price
	}
	if t.Policy.Kind == sim.Rate {
		p.MinWorkers, p.MaxWorkers, p.OnTime = t.Policy.MinWorkers, t.Policy.MaxWorkers, t.Policy.OnTime
	}
	return p
}

// matchLoad checks that the load says enough for the pools, and notes the settings that it leaves without effect.
func (s *simulation) matchLoad() error {
	o, l := s.report.Options, s.report.Loads[0]
	if l.Queues() == nil || o.Web {
		if len(s.targets) > 0 && s.target == "" {
			return fmt.Errorf("%w. All targets at once need a load that names its queues: a --trace with a queue column, or --journal.url", s.wrongTarget)
		}
		if len(o.Target.QueueThresholds) > 0 {
			s.note("The load names no queues, so queue_thresholds has no effect.")
		}
		return nil
	}
	layout, err := o.Layout(l)
	if err == nil && len(layout.Unwatched) == len(l.Queues()) {
		return fmt.Errorf("no simulated target watches any queue of the load, which has %.200q", strings.Join(l.Queues(), ", "))
	}
	for i, p := range o.Pools {
		if len(layout.Queues[i]) > 1 && slices.Contains(s.slotsPerQueue, p.Source) {
			s.note("The real workers of %s have threads for each queue. The simulated ones share theirs, so they need fewer.", p.Name)
		}
	}
	return err
}

func (s *simulation) poolNames() (all []string) {
	for _, p := range s.report.Options.Pools {
		all = append(all, p.Name)
	}
	return all
}

// noteDefaults names the facts about the user's app for which a default stands in, since the costs follow from them.
func (s *simulation) noteDefaults() {
	var flags []string
	all := s.poolNames()
	for _, flag := range []string{"--concurrency", "--boot", "--price"} {
		if slices.ContainsFunc(all, func(pool string) bool {
			known := s.journal.url != "" // noteMissingTraits has named what a journal lacks.
			if flag == "--price" {
				known = slices.ContainsFunc(s.targets, func(t config.Target) bool { return t.Name == pool && t.Price != nil })
			}
			return !known && !s.givenFor(flag, pool, all)
		}) {
			flags = append(flags, flag)
		}
	}
	if s.report.Loads[0].MeanDuration(0) == 0 && !slices.Contains(s.typed, "--job-duration") {
		flags = append(flags, "--job-duration")
	}
	if flags != nil {
		s.note("The recommendation rests on the defaults of %s. Give your app's own values.", strings.Join(flags, ", "))
	}
}
