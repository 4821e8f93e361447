package kind

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/spillway/spillway/internal/base/setting"
)

// A Setting is a key, and its value as a configuration file has it: ${NAME} is a variable.
type Setting struct{ Key, Value string }

// Literal returns a setting in whose text no variable is expanded.
func Literal(key, text string) Setting { return Setting{key, setting.Escape(text)} }

// Variable returns a setting that refers to a variable.
func Variable(key, name string) Setting { return Setting{key, "${" + name + "}"} }

// A Search says how "spillway init" finds a kind of source. It makes one for each URL that
// fits, and reads it. The kind is there if that shows a queue or a worker.
type Search struct {
	// Variables may hold its setting url, the likeliest first. They count if their URL Fits.
	Variables []string
	Fits      func(url string) bool
	// Redirect names a variable that, if set, names a likelier one than those.
	Redirect string
	// Defaults are further settings, each with the variable that gives it if that is set.
	Defaults map[string]string
	// ReadIsProof says that a read fails where this kind is absent, so an empty one shows it too.
	// That never holds in a Redis.
	ReadIsProof bool
	// Guess makes it the kind to assume at a server where nothing shows.
	Guess bool
	// Broker says that other kinds are built on this one, and that a read cannot tell them from
	// it. One of those is chosen only if its own variable or a worker's command names it.
	Broker bool
	// Note is a sentence for the reader of the file, on what init cannot see.
	Note string

	// Command matches the command line of a worker.
	Command *regexp.Regexp
	// Scheduler, if set, matches one that also starts a scheduler, of which only one may run.
	Scheduler *regexp.Regexp
	// Queues, if set, returns the queues that the words of such a command line name.
	Queues func(words []string) []string
}

// Starts says whether a command line starts a worker of this kind.
func (s Search) Starts(command string) bool {
	return s.Command != nil && s.Command.MatchString(command)
}

// QueuesIn returns the sorted queues or globs that a worker's command line names, if it says.
func (s Search) QueuesIn(command string) []string {
	if !s.Starts(command) || s.Queues == nil {
		return nil
	}
	words := strings.Fields(command)
	for i := range words {
		words[i] = strings.Trim(words[i], `"'`)
	}
	queues := s.Queues(words)
	// Only a shell knows what a variable stands for, and only the worker what "!" leaves out.
	if slices.ContainsFunc(queues, func(q string) bool { return q == "" || q[0] == '!' || strings.ContainsAny(q, "$`") }) {
		return nil
	}
	slices.Sort(queues)
	return slices.Compact(queues)
}

// Schemes is a Search.Fits for the URLs that have one of them.
func Schemes(schemes ...string) func(url string) bool {
	return func(url string) bool {
		scheme, _, _ := strings.Cut(strings.ToLower(url), ":")
		return slices.Contains(schemes, scheme)
	}
}

// RedisSearch looks in the Redis that these variables name, and then in the usual ones.
func RedisSearch(command string, variables ...string) Search {
	return Search{
		Variables: append(variables, "REDIS_URL", "REDIS_TLS_URL", "REDISCLOUD_URL"),
		Fits:      Schemes("redis", "rediss", "unix"),
		Command:   regexp.MustCompile(command),
	}
}

// DatabaseSearch looks for tables in the databases that the usual variables name. Rails
// takes the first for its separate queue database.
func DatabaseSearch(command string, fits func(url string) bool) Search {
	return Search{
		Variables:   []string{"QUEUE_DATABASE_URL", "DATABASE_URL"},
		Fits:        fits,
		ReadIsProof: true,
		Command:     regexp.MustCompile(command),
	}
}

// OptionValues returns what follows each of the options in a command line's words, whether
// as the next word or after "=". So it also finds a variable that the command line sets.
func OptionValues(words []string, options ...string) (values []string) {
	for i, word := range words {
		name, value, joined := strings.Cut(word, "=")
		switch {
		case !slices.Contains(options, name):
		case joined:
			values = append(values, strings.Trim(value, `"'`))
		case i+1 < len(words):
			values = append(values, words[i+1])
		}
	}
	return values
}

// QueueLists is a Search.Queues for options that each take a list with commas.
func QueueLists(options ...string) func(words []string) []string {
	return func(words []string) []string {
		return strings.FieldsFunc(strings.Join(OptionValues(words, options...), ","), func(r rune) bool { return r == ',' })
	}
}

// An AbsentError says that a server was reached, but does not have the job system that a
// source's settings describe.
type AbsentError struct {
	Err error
	// Instead holds the settings, if any, that would each read one of the same kind there.
	Instead []Setting
}

func (e *AbsentError) Error() string { return e.Err.Error() }
func (e *AbsentError) Unwrap() error { return e.Err }

// A PoolSearch says how "spillway init" finds the pools on a kind of platform.
type PoolSearch struct {
	// List returns the pools that the settings and the environment lead to. If they name no
	// such platform it returns none, and contacts nothing.
	List func(context.Context, setting.Section, setting.Env) ([]FoundPool, error)
	// Ambient says that many machines name such a platform whatever the app runs on. It is
	// asked only if no other is named.
	Ambient bool
}

// A FoundPool is something that a platform can scale. It may or may not run job workers.
type FoundPool struct {
	Name string
	// Settings are those of its provider.
	Settings []Setting
	// Workers is its count. MaxWorkers is the most that the platform could run now, or 0 for any number.
	Workers, MaxWorkers int
	// WorkerNames are those of its present workers, if the Pool's OwnNames cannot tell them.
	WorkerNames []string
	// Web says that it answers requests, and HTTPPort only that it has a port named for that.
	Web, HTTPPort bool
	// Command is what its workers run, if the platform says. It may hold secrets.
	Command string
	// Notes are sentences for the reader of the file.
	Notes []string
}
