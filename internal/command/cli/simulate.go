package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"golang.org/x/term"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/base/sizing"
	"github.com/spillway/spillway/internal/command/sim"
	"github.com/spillway/spillway/internal/command/sim/load"
	"github.com/spillway/spillway/internal/command/sim/report"
	"github.com/spillway/spillway/internal/service/config"
)

// A simulation holds the flags of "spillway simulate".
type simulation struct {
	*program
	policies, scenarios         []string
	target, trace, output, html string
	traceFlags                  load.Trace
	prometheus                  load.Range
	end                         string
	journal                     journalFlags
	report                      report.Report
	// given sets each number that has a flag on the command line. It runs after
	// the target's settings are taken, so that a flag wins.
	given []func() error
	// typed holds the flags of those numbers that were on the command line.
	typed     []string
	poolFlags []poolFlag
	web       bool
	// recommendSet says that recommend is not the default.
	recommend, recommendSet bool

	// targets are those to simulate, and limiter is that of the only one, if it has one.
	targets []config.Target
	limiter string
	// slotsPerQueue names the sources whose workers have threads of their own for each queue.
	slotsPerQueue []string
	// traits are what a journal knows of the targets' workers.
	traits []sizing.PoolTraits
	// wrongTarget lists the choices of --target.
	wrongTarget error
}

func defineSimulate(cmd *kingpin.CmdClause, p *program) func(context.Context) error {
	s := &simulation{
		program:    p,
		report:     report.Report{Options: sim.DefaultOptions()},
		prometheus: load.Range{Length: 24 * time.Hour, Step: 30 * time.Second},
	}
	cmd.Flag("policy", "Policy to run; repeatable. One of "+strings.Join(sim.Policies(), ", ")+". By default rate, or the target's, and all after step.").
		PlaceHolder("NAME").StringsVar(&s.policies)
	cmd.Flag("target", "Target of the configuration to simulate alone. By default all, which needs a load that names its queues.").PlaceHolder("NAME").StringVar(&s.target)
	cmd.Flag("web", "Replay the load as requests to web processes behind limiters. A target with a limiter implies it.").BoolVar(&s.web)

	cmd.Flag("scenario", "Built-in load; repeatable. One of "+strings.Join(load.Scenarios(), ", ")+". By default all.").PlaceHolder("NAME").StringsVar(&s.scenarios)
	cmd.Flag("trace", "CSV file to replay instead: counts under time,jobs, or one row for each job. It may have the columns queue and duration.").PlaceHolder("FILE").StringVar(&s.trace)
	cmd.Flag("trace.from", "Start of the part to replay: a date such as 2024-01-31T09:00, or a time from the trace's start such as 36h.").PlaceHolder("TIME").StringVar(&s.traceFlags.From)
	cmd.Flag("trace.to", "End of that part, written in the same way.").PlaceHolder("TIME").StringVar(&s.traceFlags.To)
	cmd.Flag("trace.length", "Length of that part, such as 7d, instead of its end.").PlaceHolder("DURATION").StringVar(&s.traceFlags.Length)
	cmd.Flag("trace.scale", "Factor for the number of jobs, such as 0.5 or 10.").PlaceHolder("1").StringVar(&s.traceFlags.Scale)
	cmd.Flag("trace.rows", "What the rows are: jobs, counts, or auto to tell by the columns.").PlaceHolder(load.RowsAuto).EnumVar(&s.traceFlags.Rows, load.RowsAuto, load.RowsJobs, load.RowsCounts)
	cmd.Flag("prometheus.url", "Prometheus whose history to replay instead.").PlaceHolder("URL").StringVar(&s.prometheus.URL)
	cmd.Flag("prometheus.query", "Query for the jobs that arrive in a second. By default those of the target.").PlaceHolder("QUERY").StringVar(&s.prometheus.Query)
	cmd.Flag("prometheus.end", "End of the history, such as 2024-01-31T09:00:00Z. By default now.").PlaceHolder("TIME").StringVar(&s.end)
	number(s, cmd.Flag("prometheus.range", "Length of the history."), setting.Duration, &s.prometheus.Length)
	number(s, cmd.Flag("prometheus.step", "Resolution of the history."), setting.Duration, &s.prometheus.Step)
	s.journal.define(cmd)

	o := &s.report.Options
	number(s, cmd.Flag("job-duration", "Mean time that a job runs."), setting.Duration, &o.JobDuration)
	number(s, cmd.Flag("job-spread", "Sigma of the log-normal job durations; 0 makes them constant."), setting.Float, &o.JobSpread)
	poolNumber(s, cmd.Flag("concurrency", "Jobs that a worker runs at once. This and the other numbers of a pool may differ by target, as in 10,mailer=2."), setting.Int, func(p *sim.Pool) *int { return &p.Concurrency })
	poolNumber(s, cmd.Flag("boot", "Time from asking for a worker to its first job."), setting.Duration, func(p *sim.Pool) *time.Duration { return &p.Boot })
	number(s, cmd.Flag("heartbeat", "Time between a worker's reports; 5s in Sidekiq 6."), setting.Duration, &o.Heartbeat)
	poolNumber(s, cmd.Flag("min-workers", "Smallest pool, and the one to start with."), setting.Int, func(p *sim.Pool) *int { return &p.MinWorkers })
	poolNumber(s, cmd.Flag("max-workers", "Largest pool."), setting.Int, func(p *sim.Pool) *int { return &p.MaxWorkers })
	poolNumber(s, cmd.Flag("latency-threshold", "Wait beyond which a job is late."), setting.Duration, func(p *sim.Pool) *time.Duration { return &p.LatencyThreshold })
	poolNumber(s, cmd.Flag("on-time", "Share of the jobs that are to start within that threshold."), setting.ParseShare, func(p *sim.Pool) *setting.Share { return &p.OnTime })
	poolNumber(s, cmd.Flag("drain-timeout", "Longest time for which Spillway lets a worker finish its jobs before a scale-down."), setting.Duration, func(p *sim.Pool) *time.Duration { return &p.DrainTimeout })
	number(s, cmd.Flag("warm-up", "Start of each load that is left out of the figures."), setting.Duration, &o.WarmUp)
	number(s, cmd.Flag("poll-interval", "Time between evaluations of Spillway's rules."), setting.Duration, &o.Tick)
	cmd.Flag("seed", "Seed of all that is random.").Default("1").Uint64Var(&o.Seed)

	poolNumber(s, cmd.Flag("price", "Price of one worker for an hour. By default the target's."), setting.Float, func(p *sim.Pool) *float64 { return &p.Price })
	cmd.Flag("recommend", "Find what 95%, 99% and 99.9% on time would cost, and the settings for them. On unless --policy is given.").IsSetByUser(&s.recommendSet).BoolVar(&s.recommend)
	cmd.Flag("output", "Format of the results: table or json.").Default("table").EnumVar(&s.output, "table", "json")
	cmd.Flag("html", "Also write a report with charts to this file.").PlaceHolder("FILE").StringVar(&s.html)
	return s.run
}

// number declares a flag that is spelled as in the configuration, and whose
// default is what into holds.
func number[T any](s *simulation, flag *kingpin.FlagClause, parse func(key, text string) (T, error), into *T) {
	text := flag.PlaceHolder(fmt.Sprint(*into)).String()
	s.given = append(s.given, func() (err error) {
		if name := "--" + flag.Model().Name; *text != "" {
			*into, err = parse(name, *text)
			s.typed = append(s.typed, name)
		}
		return err
	})
}

func (s *simulation) run(ctx context.Context) error {
	if err := cmp.Or(s.settle(), report.File(s.html).Check()); err != nil {
		return err
	}
	r := &s.report
	var err error
	if r.Loads, err = s.loads(ctx); err != nil {
		return err
	}
	if err := s.matchLoad(); err != nil {
		return err
	}
	if s.recommend && len(s.scenarios) == 0 {
		s.noteDefaults()
	}
	if note := r.Loads[0].Note; note != "" {
		fmt.Fprintln(s.Stderr, note)
	}

	// The rules make much garbage beside a small heap, so collect it less often.
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	// A tick's goroutines take turns, and waking another core for each costs a third of the time.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	stderr, isFile := s.Stderr.(*os.File)
	progress := &report.Progress{Out: s.Stderr, Terminal: isFile && term.IsTerminal(int(stderr.Fd())), Now: time.Now}
	for _, policy := range s.policies {
		result, err := sim.Run(ctx, policy, r.Loads, r.Options, func(done float64) { progress.Update(policy, done) })
		progress.Clear()
		if err != nil {
			return err
		}
		r.Results = append(r.Results, result)
	}
	if s.recommend {
		r.Levels, err = sim.Recommend(ctx, r.Loads, r.Options, r.Results, func(step int, done float64) {
			progress.Update(fmt.Sprintf("step %d of the recommendation", step), done)
		})
		if progress.Clear(); errors.Is(err, sim.ErrNotForRate) {
			s.note("There is no recommendation, since %v.", err)
		} else if err != nil {
			return err
		}
	}

	write := r.Table
	if s.output == "json" {
		write = r.JSON
	}
	if err := write(s.Stdout); err != nil {
		return err
	}
	return report.File(s.html).Save(r.HTML)
}

// settle lays the target's settings over the defaults and the flags over those,
// and checks the result.
func (s *simulation) settle() error {
	o := &s.report.Options
	if s.target != "" || s.configFile != "" {
		if err := s.takeConfiguration(); err != nil {
			return err
		}
	}
	if s.web {
		*o = o.ForWeb()
	}
	for _, set := range s.given {
		if err := set(); err != nil {
			return err
		}
	}
	if err := s.settlePools(); err != nil {
		return err
	}
	known, baselines := sim.Policies(), sim.Baselines()
	if o.Web {
		known, baselines = sim.WebPolicies(), []string{sim.Fixed}
	}
	if len(o.Pools) > 1 { // Its 84 runs would take longer than all the rest.
		baselines = slices.DeleteFunc(baselines, func(policy string) bool { return policy == sim.HPABusy })
	}
	if len(s.policies) == 0 {
		kind := cmp.Or(o.Target.Kind, sim.Rate)
		if slices.ContainsFunc(o.Pools, func(p sim.Pool) bool { return p.Target.Kind != o.Target.Kind }) {
			kind = sim.Configured
		}
		s.policies, s.recommend = append([]string{kind}, baselines...), s.recommend || !s.recommendSet
	}
	if s.policies = names(s.policies); slices.Contains(s.policies, sim.HPABusy) {
		s.policies = names(append(s.policies, sim.HPABusy70)) // It is shown both tuned and as most people set it.
	}
	for _, policy := range s.policies {
		if !slices.Contains(known, policy) {
			return setting.Invalid("--policy", policy, "one of "+strings.Join(known, ", "))
		}
	}
	return o.Validate()
}

// names reads a repeatable flag, whose values may also be lists, without repeats.
func names(values []string) (list []string) {
	for name := range strings.SplitSeq(strings.Join(values, ","), ",") {
		name = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
		if !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	return list
}

func (s *simulation) loads(ctx context.Context) ([]load.Load, error) {
	trace, history, journal := s.trace != "", s.prometheus.URL != "", s.journal.url != ""
	switch {
	case trace && history, (trace || history) && journal, (trace || history || journal) && len(s.scenarios) > 0:
		return nil, errors.New("give only one of --scenario, --trace, --prometheus.url and --journal.url")
	case !history && s.prometheus.Query+s.end != "":
		return nil, errors.New("--prometheus.query and --prometheus.end need --prometheus.url")
	case !trace && s.traceFlags != load.Trace{}:
		return nil, errors.New("the flags that begin with --trace. need --trace")
	case !journal && s.journal != journalFlags{}:
		return nil, errors.New("the flags that begin with --journal. need --journal.url")
	case journal:
		l, err := s.fromJournal(ctx)
		return []load.Load{l}, err
	case history:
		l, err := s.history(ctx)
		return []load.Load{l}, err
	case trace:
		l, err := s.traceFlags.ReadFile(s.trace)
		return []load.Load{l}, err
	case len(s.scenarios) == 0:
		s.scenarios = load.Scenarios()
	}
	var loads []load.Load
	for _, name := range names(s.scenarios) {
		l, err := load.Scenario(name, s.report.Options.Seed)
		if err != nil {
			return nil, err
		}
		loads = append(loads, l)
	}
	return loads, nil
}

func (s *simulation) history(ctx context.Context) (load.Load, error) {
	r := s.prometheus
	r.End = time.Now()
	if s.end != "" {
		var err error
		if r.End, err = time.Parse(time.RFC3339, s.end); err != nil {
			return load.Load{}, setting.Invalid("--prometheus.end", s.end, "a time such as 2024-01-31T09:00:00Z")
		}
	}
	if r.Query == "" && s.target == "" {
		return load.Load{}, errors.New("--prometheus.url needs --prometheus.query, or a --target that Spillway has been measuring")
	}
	if s.limiter != "" {
		r.Query = cmp.Or(r.Query, load.RequestsQuery(s.limiter, r.Step))
	}
	r.Query = cmp.Or(r.Query, load.ArrivalsQuery(s.target, r.Step))
	return r.Fetch(ctx)
}
