package status

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/spillway/spillway/internal/config"
)

// Watchers tells which targets watch a queue. It matches each queue only once, so
// make a new one for each configuration.
type Watchers struct {
	targets []config.Target

	mu    sync.Mutex
	named map[queueID][]int
	// globbed lists, by source, the targets with a wildcard.
	globbed            map[string][]int
	includes, excludes []*regexp.Regexp // By target.
	known              map[queueID][]string
}

type queueID struct{ source, name string }

// maxKnownQueues bounds the memory of a process whose queues come and go.
const maxKnownQueues = 50_000

// NewWatchers returns the Watchers of the targets.
func NewWatchers(targets []config.Target) *Watchers {
	w := &Watchers{
		targets: targets, named: map[queueID][]int{}, globbed: map[string][]int{}, known: map[queueID][]string{},
		includes: make([]*regexp.Regexp, len(targets)), excludes: make([]*regexp.Regexp, len(targets)),
	}
	for i, t := range targets {
		if len(t.Queues) == 0 || slices.ContainsFunc(t.Queues, IsGlob) {
			w.globbed[t.Source], w.includes[i] = append(w.globbed[t.Source], i), anyOf(t.Queues)
		} else {
			for _, name := range slices.Compact(slices.Sorted(slices.Values(t.Queues))) {
				w.named[queueID{t.Source, name}] = append(w.named[queueID{t.Source, name}], i)
			}
		}
		w.excludes[i] = anyOf(t.ExcludeQueues)
	}
	return w
}

// IsGlob tells a pattern from a queue's plain name.
func IsGlob(queue string) bool { return strings.ContainsAny(queue, "*?") }

// anyOf returns nil for no globs.
func anyOf(globs []string) *regexp.Regexp {
	if len(globs) == 0 {
		return nil
	}
	// A name in the configuration holds no comma.
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(strings.Join(globs, ","), "?"))
	return regexp.MustCompile(`(?s)^(?:` + strings.NewReplacer(`\\`, `\\`, `\*`, ".*", `\?`, ".", ",", "|").Replace(quoted) + `)$`)
}

// Of returns the names of the targets that watch a queue.
func (w *Watchers) Of(source, queue string) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	id := queueID{source, queue}
	names, known := w.known[id]
	if known {
		return names
	}
	for _, i := range slices.Concat(w.named[id], w.globbed[source]) {
		in, out := w.includes[i], w.excludes[i]
		if (in == nil || in.MatchString(queue)) && (out == nil || !out.MatchString(queue)) {
			names = append(names, w.targets[i].Name)
		}
	}
	if len(w.known) >= maxKnownQueues {
		clear(w.known)
	}
	w.known[id] = names
	return names
}
