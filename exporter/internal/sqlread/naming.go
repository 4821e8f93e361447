package sqlread

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spillway/spillway/internal/base/glob"
)

// A naming says under which queue a job counts.
//
// MySQL's usual collations ignore case, so a worker for "mail" also takes the jobs
// of "Mail". Those then count under the spelling that a target uses.
type naming struct {
	caseless bool
	watched  *glob.Selector
	// named has the names that targets give in full, by themselves and by their folded form.
	named, folded map[string]string
}

func (p Plan) naming(ctx context.Context, tx session, watched *glob.Selector) (n naming, err error) {
	if format := p.dialect().caseless; format != "" {
		query := fmt.Sprintf(format, p.Scheduled.Table, p.Scheduled.Queue)
		err = tx.run(ctx, statement{query, func(row scanner) error { return row.Scan(&n.caseless) }})
	}
	if n.caseless && watched != nil {
		n.watched, n.named, n.folded = watched, map[string]string{}, map[string]string{}
		for name := range watched.Named() {
			key := n.fold(name)
			n.named[name], n.folded[key] = name, max(n.folded[key], name)
		}
	}
	return n, err
}

// fold returns the same for names that the database takes for the same.
func (n naming) fold(name string) string {
	if !n.caseless {
		return name
	}
	return strings.ToLower(strings.TrimRight(name, " "))
}

// of returns the queue of a job that is stored with this name. One without a name is in "default".
func (n naming) of(stored string) string {
	stored = cmp.Or(stored, "default")
	if n.watched == nil {
		return stored
	}
	folded := n.fold(stored)
	if named := cmp.Or(n.named[stored], n.folded[folded]); named != "" {
		return named
	}
	if len(n.watched.Watchers(stored)) == 0 && len(n.watched.Watchers(folded)) > 0 {
		return folded
	}
	return stored
}
