package load

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const (
	// defaultQueue takes the jobs of a row whose queue is empty.
	defaultQueue = "default"
	longestQueue = 500
)

// decoration is the colour codes that logs put around a name, and the padding of fixed widths.
var decoration = regexp.MustCompile(`\x1b\[[\d;]*m|\x00+$`)

// queueNames numbers the queues of a trace, in the order that they appear.
type queueNames struct {
	names []string
	// numberOf holds each name, and each other way in which it was written.
	numberOf map[string]int
}

func (q *queueNames) number(cell string) (int, error) {
	if n, known := q.numberOf[cell]; known {
		return n, nil
	}
	cell = strings.Clone(cell) // It would keep its whole row in memory.
	name := norm.NFC.String(strings.ToValidUTF8(decoration.ReplaceAllString(cell, ""), "\ufffd"))
	n, known := q.numberOf[name]
	switch {
	case len(cell) > longestQueue:
		return 0, fmt.Errorf("the name of the queue is over %d bytes, which is the limit", longestQueue)
	case strings.ContainsFunc(name, unicode.IsControl):
		return 0, fmt.Errorf("the name of the queue %.40q holds a line break, a tab or the like", name)
	case len(q.numberOf) >= MaxQueues:
		return 0, fmt.Errorf("the trace has over %d queues, which is the limit", MaxQueues)
	case !known:
		n, q.names = len(q.names), append(q.names, name)
	}
	q.numberOf[cell], q.numberOf[name] = n, n
	return n, nil
}

// notes points out two names that may be meant as one. To a job system they are two.
func (q *queueNames) notes() []string {
	seen := map[string]string{}
	for _, name := range q.names {
		plain := strings.ToLower(strings.TrimFunc(norm.NFKC.String(name), unicode.IsPunct))
		if other := seen[plain]; other != "" {
			return []string{fmt.Sprintf("%.40q and %.40q are read as two queues.", other, name)}
		}
		seen[plain] = name
	}
	return nil
}
