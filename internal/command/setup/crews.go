package setup

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/service/status"
)

// A crew is worker processes that serve the same queues.
type crew []exporter.Worker

// crewsOf groups workers, in the order of their queues.
func crewsOf(workers []exporter.Worker) (crews []crew) {
	byQueues := map[string]crew{}
	for _, w := range workers {
		key := fmt.Sprintf("%q", crew{w}.queues())
		byQueues[key] = append(byQueues[key], w)
	}
	for _, key := range slices.Sorted(maps.Keys(byQueues)) {
		crews = append(crews, byQueues[key])
	}
	return crews
}

// queues returns the sorted globs for what its workers serve, or none if one serves all.
func (c crew) queues() []string {
	var queues []string
	for _, w := range c {
		if len(w.Queues) == 0 {
			return nil
		}
		for _, queue := range w.Queues {
			if queue != "" && !kind.IsPrivateQueue(queue, w.Name) {
				queues = append(queues, globFor(queue))
			}
		}
	}
	slices.Sort(queues)
	return slices.Compact(queues)
}

// hosts counts the places where its processes run. Each is one worker of a platform's.
func (c crew) hosts() int {
	seen := map[string]bool{}
	for _, w := range c {
		seen[w.Name] = true
	}
	return len(seen)
}

var numberedHost = regexp.MustCompile(`\.\d+$|` + kind.AnyPod)

// name is that of its process type or Deployment if its hosts show one, and else that of its first queue.
func (c crew) name() string {
	if name := numberedHost.ReplaceAllString(c[0].Name, ""); name != c[0].Name && strings.ContainsFunc(name, unicode.IsLetter) {
		return name
	} else if queues := c.queues(); len(queues) > 0 && !slices.Contains(queues, "default") {
		return queues[0]
	}
	return "worker"
}

// globFor returns the narrowest glob for a queue. A file cannot name a comma, a star, a byte
// that is not UTF-8 or a space at either end, so each becomes "?", which is any one character.
// A star at the end stays, as it is likely to be a worker's pattern that has matched nothing yet.
func globFor(queue string) string {
	runes := []rune(queue)
	for i, r := range runes {
		if r == ',' || r == '*' && (i == 0 || i < len(runes)-1) || r == utf8.RuneError || unicode.IsSpace(r) && (i == 0 || i == len(runes)-1) {
			runes[i] = '?'
		}
	}
	return string(runes)
}

// quoted lists the first few names for a comment.
func quoted(names []string) string {
	all := make([]string, len(names))
	for i, name := range names {
		all[i] = fmt.Sprintf("%.80q", name)
	}
	return status.Some(all)
}
