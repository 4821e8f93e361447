package setting

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// These limit a file's size with each alias written out in full. Without them a
// few lines of aliases of aliases can take gigabytes to decode.
const (
	maxExpandedValues = 1_000_000
	maxExpandedBytes  = 32 << 20
)

// An expandedSize is what a node would hold if its aliases were written out.
type expandedSize struct{ values, bytes int }

// measure returns the size of n, or an error if that is too large. It visits each
// node once: anchors holds the sizes of the anchored nodes that it has finished.
func measure(n *yaml.Node, anchors map[*yaml.Node]expandedSize) (expandedSize, error) {
	if n.Kind == yaml.AliasNode {
		size, finished := anchors[n.Alias]
		if !finished {
			return size, fmt.Errorf("line %d: an alias refers to a value that holds the alias itself", n.Line)
		}
		return size, nil
	}
	total := expandedSize{1, len(n.Value)}
	for _, child := range n.Content {
		size, err := measure(child, anchors)
		if err != nil {
			return size, err
		}
		total = expandedSize{total.values + size.values, total.bytes + size.bytes}
		if total.values > maxExpandedValues || total.bytes > maxExpandedBytes {
			return total, fmt.Errorf("line %d: with its aliases written out, the file holds more than %d values or %d MiB, which is the limit",
				child.Line, maxExpandedValues, maxExpandedBytes>>20)
		}
	}
	if n.Anchor != "" {
		anchors[n] = total
	}
	return total, nil
}
