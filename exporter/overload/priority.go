package overload

import (
	"fmt"
	"strings"
)

// A Priority is a class of requests. The lowest class is shed first.
type Priority int8

// The priorities. A value below Low counts as Low, and one above Exempt as Exempt.
const (
	Low Priority = iota - 1
	Normal
	High
	// Exempt requests, such as health checks, are neither refused nor measured.
	Exempt
)

// String returns "low", "normal", "high" or "exempt".
func (p Priority) String() string {
	return [...]string{"low", "normal", "high", "exempt"}[min(max(p, Low), Exempt)-Low]
}

// pathPriorities is Config.Paths, ready for look-up. Trailing slashes are cut off.
type pathPriorities struct {
	exact map[string]Priority
	trees []pathTree
}

type pathTree struct {
	root     string
	priority Priority
}

func newPathPriorities(paths map[string]Priority) (pathPriorities, error) {
	p := pathPriorities{exact: map[string]Priority{}}
	spelled := map[string]string{}
	for pattern, priority := range paths {
		key := strings.TrimRight(pattern, "/")
		root, isTree := strings.CutSuffix(key, "/*")
		if !strings.HasPrefix(pattern, "/") || strings.ContainsAny(root, "*?") {
			return p, fmt.Errorf("path %q: want one path, such as /healthz, or a tree, such as /reports/*", pattern)
		}
		if other, ok := spelled[key]; ok && paths[other] != priority {
			return p, fmt.Errorf("paths %q and %q are the same path: want one priority for it", min(pattern, other), max(pattern, other))
		}
		spelled[key] = pattern
		if isTree {
			p.trees = append(p.trees, pathTree{root, priority})
		} else {
			p.exact[root] = priority
		}
	}
	return p, nil
}

func (p pathPriorities) lookup(path string) (priority Priority, found bool) {
	path = strings.TrimRight(path, "/")
	if priority, found = p.exact[path]; found {
		return priority, true
	}
	if strings.Contains(path, "/..") {
		return Normal, false // The app may resolve it to a path outside the tree.
	}
	longest := -1
	for _, tree := range p.trees {
		rest, ok := strings.CutPrefix(path, tree.root)
		if ok && (rest == "" || rest[0] == '/') && len(tree.root) > longest {
			priority, longest = tree.priority, len(tree.root)
		}
	}
	return priority, longest >= 0
}
