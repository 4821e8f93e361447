package check

import (
	"fmt"

	"github.com/spillway/spillway/internal/base/human"
)

// drains says what each target's source and provider together can promise.
func (c *checker) drains() {
	for _, t := range c.Config.Targets {
		subject := "drain of " + t.Name
		switch d, tried := c.Drains[t.Name]; {
		case t.DrainTimeout == 0:
		case t.Provider.LogsOnly:
			c.warn(subject, "its decisions are only logged, so nothing is drained", "")
		case !tried: // The provider's own line says why.
		case d.Err != nil:
			c.fail(subject, d.Err.Error(), fixFor(d.Err, c.where("targets."+t.Name, "")))
		case d.NoWorkers:
			c.warn(subject, "the source lists no worker of this pool, so there is no telling how one would be drained",
				"check again while workers run; if they do, correct "+c.where("targets."+t.Name+".worker_names", ""))
		case d.Firm:
			c.ok(subject, fmt.Sprintf("for up to %s, a scale-down %s", human.Span(t.DrainTimeout), d.Promise))
		default:
			c.warn(subject, fmt.Sprintf("for up to %s, a scale-down %s", human.Span(t.DrainTimeout), d.Promise), "")
		}
	}
}
