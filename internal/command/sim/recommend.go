package sim

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/base/human"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/command/sim/load"
	"github.com/spillway/spillway/internal/command/sim/world"
)

// A Verdict says whether settings were found that keep a promise.
type Verdict string

// The values of Verdict.
const (
	Reached   Verdict = "reached"
	Unreached Verdict = "unreached"
	// TooShort says that the load has too few jobs, or minutes, to tell.
	TooShort Verdict = "too_short"
)

// A Level is one promise, and the cheapest settings of the rate policy that were found to keep it.
type Level struct {
	// OnTime is asked of every pool. It is 0 for the pools' own promises, if those differ.
	OnTime setting.Share
	// Promised says that this is what the pools promise now.
	Promised bool
	Verdict  Verdict
	// Why has a sentence for each cause of a miss, and for each reason to doubt the verdict or the settings.
	Why []string
	// Goal is the options with this promise.
	Goal Options
	// Pools have the settings, and Result is the run with exactly those. Both are the
	// closest that was found if the level is Unreached, and empty if the load is TooShort.
	Pools  []Pool
	Result Result
}

const (
	// A level can be told from a load that is shortestLoad long, and in which it allows fewestLate late jobs.
	shortestLoad = 10 * time.Minute
	fewestLate   = 10
)

// ErrNotForRate is the error of settings that only the step policy accepts.
var ErrNotForRate = errors.New("the rate policy does not accept these settings")

// Recommend returns the levels of 95%, 99% and 99.9% on time, and then the pools' own
// promise if it is none of those. It reuses a run of the rate policy among the results.
// It calls progress with the number of the step that it is at, and the share of that.
func Recommend(ctx context.Context, loads []load.Load, o Options, results []Result, progress func(step int, done float64)) ([]Level, error) {
	hasStep := slices.ContainsFunc(o.AllPools(), func(p Pool) bool { return p.Target.Kind == Step })
	o = o.with(o.AllPools())
	for i := range o.Pools {
		o.Pools[i].Target = o.Pools[i].asRate()
	}
	if err := accepts(o.Pools, startOf(loads[0])); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotForRate, err)
	}
	s := &search{options: o, loads: loads, progress: progress}
	for _, r := range results {
		if !hasStep && (r.Policy == Rate || r.Policy == Configured) {
			s.tried = append(s.tried, attempt{o.Pools, r})
		}
	}

	// Every level's first attempt comes first, since one made for a higher level may be what keeps a lower.
	levels := o.levels()
	var open []*Level
	for i := range levels {
		l := &levels[i]
		if why := s.tooShort(l.Goal, results[0].Total.Jobs, results[0].Total.Scored); why != "" {
			l.Verdict, l.Why = TooShort, []string{why}
			continue
		}
		if _, err := s.try(ctx, l.Goal.Pools); err != nil {
			return nil, err
		}
		open = append(open, l)
	}
	causes := map[*Level]map[int]string{}
	for _, l := range open {
		var err error
		if causes[l], err = s.pursue(ctx, l.Goal); err != nil {
			return nil, err
		}
	}
	for _, l := range open {
		s.conclude(l, causes[l])
		first, err := s.try(ctx, l.Goal.Pools) // It has been run.
		if err != nil {
			return nil, err
		}
		l.Why = append(l.Why, s.doubts(l, first.Total)...)
	}
	return levels, nil
}

func (o Options) levels() (levels []Level) {
	own := o.AllPools()[0].OnTime
	if slices.ContainsFunc(o.AllPools(), func(p Pool) bool { return !sameShare(p.OnTime, own) }) {
		own = 0
	}
	for _, share := range []setting.Share{0.95, 0.99, 0.999} {
		l := Level{OnTime: share, Promised: sameShare(share, own), Goal: o.with(o.AllPools())}
		for i := range l.Goal.Pools {
			l.Goal.Pools[i].OnTime = share
		}
		levels = append(levels, l)
	}
	if !slices.ContainsFunc(levels, func(l Level) bool { return l.Promised }) {
		levels = append(levels, Level{OnTime: own, Promised: true, Goal: o.with(o.AllPools())})
	}
	return levels
}

// sameShare allows for 99.9/100 not being 0.999 to the last bit.
func sameShare(a, b setting.Share) bool { return math.Abs(float64(a-b)) < 1e-12 }

// with returns the options with a copy of those pools.
func (o Options) with(pools []Pool) Options {
	o.Pools = slices.Clone(pools)
	return o
}

func (s *search) tooShort(goal Options, jobs int64, length time.Duration) string {
	var strictest setting.Share
	for _, p := range goal.Pools {
		strictest = max(strictest, p.OnTime)
	}
	switch needed := jobsToTell(strictest); {
	case length < shortestLoad:
		return fmt.Sprintf("It takes at least %s of load to tell, and this is %s.", human.Span(shortestLoad), human.Span(length))
	case jobs < needed:
		return fmt.Sprintf("It takes at least %d %s to tell, and the load has %d.", needed, s.jobs(), jobs)
	}
	return ""
}

func jobsToTell(onTime setting.Share) int64 { return int64(math.Round(fewestLate / float64(1-onTime))) }

// doubts takes the run in which only on_time was set for the level.
func (s *search) doubts(level *Level, first *world.Outcome) (why []string) {
	var cold []string
	for i, p := range level.Goal.Pools {
		run := first.Pools[i]
		if excess := p.tooManyLate(run); excess > 0 && excess <= float64(run.LateAtStart) {
			cold = append(cold, p.Name)
		}
		if needed := jobsToTell(p.OnTime); level.Verdict == Reached && run.Jobs < needed {
			why = append(why, fmt.Sprintf("%s has only %d %s, and it takes %d to be sure of that pool.", p.Name, run.Jobs, s.jobs(), needed))
		}
	}
	if cold != nil {
		why = append(why, fmt.Sprintf("on_time alone is too little for %s only because of the first %s, in which a replay grows from min_workers. Run again with --warm-up %.0fm before you change anything else.",
			strings.Join(cold, ", "), human.Span(world.StartUp), world.StartUp.Minutes()))
	}
	return why
}

// conclude gives a level the best of all attempts.
func (s *search) conclude(level *Level, causes map[int]string) {
	best := s.best(level.Goal)
	level.Verdict, level.Pools, level.Result = Reached, best.pools, best.Result
	for i, kept := range level.Goal.kept(best.Total) {
		if kept {
			continue
		}
		run, cause := best.Total.Pools[i], causes[i]
		switch {
		case cause != "":
		case run.HeldByBudget > 0:
			cause = "a budget kept it from growing for " + human.Span(run.HeldByBudget)
		default:
			cause = "no setting that was tried does better"
		}
		doubt := ""
		if level.Goal.Pools[i].InDoubt(run) {
			doubt = ", but only by estimated numbers of jobs"
		}
		level.Verdict = Unreached
		level.Why = append(level.Why, fmt.Sprintf("%s has %s on time%s: %s.", run.Name, OnTimeText(run.LateRatio()), doubt, cause))
	}
}

// OnTimeText writes the share that was on time. It rounds down, so that a miss never reads as the promise.
func OnTimeText(lateRatio float64) string {
	return fmt.Sprintf("%.2f%%", math.Floor((1-lateRatio)*10_000+1e-6)/100)
}
