package exporter

import (
	"regexp"
	"slices"
	"strings"
)

// A selector finds the targets that watch a queue. Plain names are looked up,
// so many targets with a queue each cost no more than their number.
type selector struct {
	named    map[string][]int
	patterns []pattern
	excludes []*regexp.Regexp // By target; nil excludes nothing.
}

type pattern struct {
	target int
	re     *regexp.Regexp
}

func newSelector(targets []Target) selector {
	s := selector{named: map[string][]int{}, excludes: make([]*regexp.Regexp, len(targets))}
	for i, t := range targets {
		var globs []string
		if len(t.Queues) == 0 {
			globs = []string{"*"}
		}
		for _, q := range t.Queues {
			if strings.ContainsAny(q, "*?") {
				globs = append(globs, q)
			} else {
				s.named[q] = append(s.named[q], i)
			}
		}
		if len(globs) > 0 {
			s.patterns = append(s.patterns, pattern{i, compileGlobs(globs)})
		}
		if len(t.ExcludeQueues) > 0 {
			s.excludes[i] = compileGlobs(t.ExcludeQueues)
		}
	}
	return s
}

// compileGlobs is used in place of path.Match, whose * stops at a slash and
// whose brackets would keep a queue from being named as it is.
func compileGlobs(globs []string) *regexp.Regexp {
	wildcards := strings.NewReplacer(`\\`, `\\`, `\*`, ".*", `\?`, ".")
	parts := make([]string, len(globs))
	for i, g := range globs {
		parts[i] = wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(g, "?")))
	}
	return regexp.MustCompile(`(?s)^(?:` + strings.Join(parts, "|") + `)$`)
}

// watchers returns the indexes of the targets that watch the queue.
func (s selector) watchers(queue string) []int {
	found := slices.Clone(s.named[queue])
	for _, p := range s.patterns {
		if p.re.MatchString(queue) {
			found = append(found, p.target)
		}
	}
	slices.Sort(found)
	return slices.DeleteFunc(slices.Compact(found), func(i int) bool {
		return s.excludes[i] != nil && s.excludes[i].MatchString(queue)
	})
}
