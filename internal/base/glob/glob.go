// Package glob matches queue names against the targets' lists of globs.
package glob

import (
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A Selector finds the targets that watch a queue. Plain names are looked up,
// so many targets with a queue each cost no more than their number. Its zero
// value has no targets.
type Selector struct {
	named    map[string][]int
	patterns []pattern
	excludes []*regexp.Regexp // By target; nil excludes nothing.
}

type pattern struct {
	target int
	re     *regexp.Regexp
}

// IsPattern tells a pattern from a queue's plain name.
func IsPattern(queue string) bool { return strings.ContainsAny(queue, "*?") }

// Add appends a target, whose index is the number added before it. No queues means all.
func (s *Selector) Add(queues, exclude []string) {
	if s.named == nil {
		s.named = map[string][]int{}
	}
	if len(queues) == 0 {
		queues = []string{"*"}
	}
	target := len(s.excludes)
	var globs []string
	for _, q := range queues {
		if IsPattern(q) {
			globs = append(globs, q)
		} else {
			s.named[q] = append(s.named[q], target)
		}
	}
	if len(globs) > 0 {
		s.patterns = append(s.patterns, pattern{target, compile(globs)})
	}
	s.excludes = append(s.excludes, compile(exclude))
}

// compile is used in place of path.Match, whose * stops at a slash and whose
// brackets would keep a queue from being named as it is. No globs give nil.
func compile(globs []string) *regexp.Regexp {
	if len(globs) == 0 {
		return nil
	}
	wildcards := strings.NewReplacer(`\\`, `\\`, `\*`, ".*", `\?`, ".")
	parts := make([]string, len(globs))
	for i, g := range globs {
		parts[i] = wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(g, "?")))
	}
	return regexp.MustCompile(`(?s)^(?:` + strings.Join(parts, "|") + `)$`)
}

// Targets returns how many targets have been added.
func (s *Selector) Targets() int { return len(s.excludes) }

// Named yields the queues that a target names in full.
func (s *Selector) Named() iter.Seq[string] { return maps.Keys(s.named) }

// Watchers returns the indexes of the targets that watch the queue, in order.
func (s *Selector) Watchers(queue string) []int {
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
