package setup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/status"
)

// A source is one kind of job system at one place, and what a read of it gave.
type source struct {
	kind.Source
	kindName string
	// variable holds its URL. It is empty if flags say where it is.
	variable string
	settings []kind.Setting
	notes    []string

	exporter.Snapshot
	err error
}

func (src *source) active() bool { return src.err == nil && len(src.Queues)+len(src.Workers) > 0 }
func (src *source) idle() bool   { return src.err == nil && src.Search.ReadIsProof && !src.InRedis }

// unreadable says that its server may have anything.
func (src *source) unreadable() bool {
	_, absent := errors.AsType[*kind.AbsentError](src.err)
	return src.err != nil && !absent
}

func (src *source) place() string {
	if src.variable == "" {
		return "the source that the flags describe"
	}
	return src.variable
}

func (s *survey) findSources(ctx context.Context) error {
	tried := s.candidates()
	errs := make([]error, len(tried))
	var wg sync.WaitGroup
	for i, src := range tried {
		wg.Go(func() { errs[i] = s.look(ctx, src) })
	}
	wg.Wait()
	// With --source, settings that cannot be right are the user's to correct.
	if s.Source != "" && !slices.Contains(errs, nil) {
		return fmt.Errorf("--source %s: %w; give its settings with --source-setting", s.Source, errs[0])
	}

	s.choose(tried, (*source).active, "It was found at %s.")
	if len(s.sources) == 0 {
		// Empty tables may be left from a system that the app no longer uses.
		anyCommand := slices.ContainsFunc(tried, s.hasWorkerCommand)
		s.choose(tried, func(src *source) bool { return src.idle() && (!anyCommand || s.hasWorkerCommand(src)) }, "It was found at %s, but shows no queue yet.")
	}
	found := len(s.sources) > 0
	for i, src := range tried {
		// One kind may be refused where another can read, and that is no fault of the server's.
		answers := func(other *source) bool { return other.variable == src.variable && !other.unreadable() }
		if first := slices.IndexFunc(tried, func(other *source) bool { return other.variable == src.variable }); first == i && !slices.ContainsFunc(tried, answers) {
			s.gap("Could not read %s: %v.", src.place(), src.err)
			s.Unreadable = !found
		} else if src.unreadable() && !found && slices.ContainsFunc(tried, answers) {
			s.gap("Could not read %s as %s: %v.", src.place(), src.kindName, src.err)
			s.Unreadable = true
		}
	}
	if !found {
		s.guess(tried)
	}
	return nil
}

// candidates pairs each kind with each variable that could lead to it.
func (s *survey) candidates() (all []*source) {
	for _, name := range slices.Sorted(maps.Keys(s.Kinds.Sources)) {
		if s.Source != "" && name != s.Source {
			continue
		}
		description := s.Kinds.Sources[name].Source
		var settings []kind.Setting
		for _, key := range slices.Sorted(maps.Keys(description.Search.Defaults)) {
			if variable := description.Search.Defaults[key]; s.Env.Get(variable) != "" {
				settings = append(settings, kind.Variable(key, variable))
			}
		}
		settings = override(settings, s.sourceSettings...)
		variables := s.variablesFor(description.Search)
		if has(settings, "url") || len(variables) == 0 && s.Source != "" {
			all = append(all, &source{Source: description, kindName: name, settings: settings})
			continue
		}
		for _, variable := range variables {
			all = append(all, &source{Source: description, kindName: name, variable: variable, settings: append([]kind.Setting{kind.Variable("url", variable)}, settings...)})
		}
	}
	return all
}

// variablesFor returns the variables that hold a URL for a kind, each URL once.
func (s *survey) variablesFor(search kind.Search) (variables []string) {
	if s.Source != "" && len(s.URLVariables) > 0 {
		return s.URLVariables
	}
	names := s.URLVariables
	if len(names) == 0 {
		names = append([]string{s.Env.Get(search.Redirect)}, search.Variables...)
	}
	for _, name := range names {
		url := s.Env.Get(name)
		if variableName.MatchString(name) && search.Fits != nil && search.Fits(strings.TrimLeft(url, `"'`)) && !slices.ContainsFunc(variables, func(v string) bool { return s.Env.Get(v) == url }) {
			variables = append(variables, name)
		}
	}
	return variables
}

// look reads a candidate, with another prefix or schema if its server points to one. It
// returns an error only for settings from which no source can be made.
func (s *survey) look(ctx context.Context, src *source) error {
	if err := s.read(ctx, src); err != nil {
		src.err = err
		return err
	}
	absent, ok := errors.AsType[*kind.AbsentError](src.err)
	if !ok || len(absent.Instead) == 0 || has(src.settings, absent.Instead[0].Key) {
		return nil
	}
	src.settings = append(src.settings, absent.Instead[0])
	for _, other := range absent.Instead[1:] {
		src.notes = append(src.notes, fmt.Sprintf("Guess: the server also has one with the %s %.80q, which may be this app's instead.", other.Key, other.Value))
	}
	return s.read(ctx, src)
}

func (s *survey) read(ctx context.Context, src *source) error {
	cfg, err := s.load("sources", draftName, part(src.kindName, src.settings))
	if err != nil {
		return withoutPlace(err)
	}
	src.Source = cfg.Sources[0].Source // Its settings may add to the description.
	reader, err := s.Kinds.NewSource(src.kindName, cfg.Sources[0].Settings)
	if err != nil {
		return withoutPlace(err)
	}
	if closer, ok := reader.(io.Closer); ok {
		defer func() { _ = closer.Close() }()
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	src.Snapshot, src.err = reader.Read(ctx)
	return nil
}

// choose takes each kind at the first place where it passes the test. Two variables often
// lead to one server, whose jobs must not count twice.
func (s *survey) choose(tried []*source, test func(*source) bool, note string) {
	for _, src := range tried {
		if !test(src) || slices.ContainsFunc(tried, func(other *source) bool { return test(other) && s.givesWay(src, other) }) {
			continue
		}
		if i := slices.IndexFunc(s.sources, func(other *source) bool { return other.kindName == src.kindName }); i >= 0 {
			s.sources[i].notes = append(s.sources[i].notes, fmt.Sprintf("%s shows one too, and may be the same server. To use that, add --url-variable %[1]s.", src.variable))
			continue
		}
		if src.variable != "" {
			src.notes = append([]string{fmt.Sprintf(note, src.variable)}, src.notes...)
		}
		s.sources = append(s.sources, src)
	}
	// A system that an app has left behind has no workers, and should not come first.
	slices.SortStableFunc(s.sources, func(a, b *source) int { return len(b.Workers) - len(a.Workers) })
}

// givesWay decides between a broker's kind and one that is built on it, where both read one URL.
func (s *survey) givesWay(src, other *source) bool {
	if src.Search.Broker == other.Search.Broker || s.Env.Get(src.variable) != s.Env.Get(other.variable) {
		return false
	}
	broker, built := src, other
	if other.Search.Broker {
		broker, built = other, src
	}
	named := !slices.Contains(broker.Search.Variables, built.variable) && built.variable != broker.variable || s.hasWorkerCommand(built)
	return named == src.Search.Broker
}

func (s *survey) hasWorkerCommand(src *source) bool {
	return slices.ContainsFunc(s.pools, src.startedBy)
}

// guess takes the kind that a worker's command names, or a variable of its own, or else the most usual.
func (s *survey) guess(tried []*source) {
	i := -1
	for _, likely := range []func(*source) bool{
		s.hasWorkerCommand,
		func(src *source) bool {
			return count(tried, func(other *source) bool { return other.variable == src.variable }) == 1
		},
		func(src *source) bool { return src.Search.Broker || src.Search.Guess },
	} {
		if i < 0 {
			i = slices.IndexFunc(tried, func(src *source) bool { return s.Source != "" || likely(src) && (src.err == nil || src.unreadable()) })
		}
	}
	switch {
	case i < 0:
		s.gap("No job system was found, so nothing is measured. %s", s.whereItLooked(tried))
		return
	case s.Source == "":
		s.gap("No job system shows at %s, so its kind is a guess. Start a worker and run init again, or add --source KIND.", tried[i].place())
		tried[i].notes = append(tried[i].notes, "Guess: nothing showed which kind it is.")
	case tried[i].err != nil && !tried[i].unreadable():
		s.gap("Could not read %s: %v.", tried[i].place(), tried[i].err)
	}
	s.sources = []*source{tried[i]}
}

func (s *survey) whereItLooked(tried []*source) string {
	var variables []string
	for _, src := range tried {
		variables = append(variables, src.variable)
	}
	const otherwise = "name another variable with --url-variable, or the kind with --source."
	if slices.Sort(variables); len(variables) == 0 {
		return "Set REDIS_URL or DATABASE_URL as the app has it, or " + otherwise
	}
	return "It looked at " + status.Some(slices.Compact(variables)) + ". Enqueue a job, " + otherwise
}

var draftPlace = regexp.MustCompile(`^line \d+: (sources\.` + draftName + `|targets\.\S+?\.provider)(\.|: )`)

// withoutPlace drops the line and path of a draft, which the user never sees.
func withoutPlace(err error) error {
	return errors.New(draftPlace.ReplaceAllString(err.Error(), ""))
}

// fileSettings adds what the file should not leave to a variable that has no secret.
func (src *source) fileSettings(env setting.Env) []kind.Setting {
	const key = "insecure_skip_verify"
	if insecure, _ := setting.Bool(key, env.Get("SPILLWAY_REDIS_INSECURE_SKIP_VERIFY")); insecure && src.InRedis && !has(src.settings, key) {
		return append(slices.Clone(src.settings), kind.Literal(key, "true"))
	}
	return src.settings
}
