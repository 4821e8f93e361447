package heroku

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spillway/spillway/internal/base/drain"
)

// Roster gives Cedar's order, in which the highest-numbered dyno goes first. It covers no
// dyno of Fir, whose names have no number and whose order is not known.
func (p *provider) Roster(_ context.Context, count int) (drain.Roster, error) {
	if formationID.MatchString(p.formation) {
		return drain.Roster{Unknown: "formation is an id, and the dynos are named after the process type"}, nil
	}
	var roster drain.Roster
	for n := count; n > 0; n-- {
		roster.Fixed = append(roster.Fixed, p.formation+"."+strconv.Itoa(n))
	}
	return roster, nil
}

// RestartWorker is better than an exit, which Heroku takes for a crash: after the second
// it may leave the dyno down for many minutes.
func (p *provider) RestartWorker(ctx context.Context, name string) error {
	// The name came from the job system, and some would restart more than one dyno.
	number, isOwn := strings.CutPrefix(name, p.formation+".")
	if _, err := strconv.ParseUint(number, 10, 31); err != nil || !isOwn {
		return fmt.Errorf("%.80q is no dyno of the process type %s", name, p.formation)
	}
	// It is tried only once, since a repeat could hit the dyno's successor.
	if _, err := p.service.DynoRestart(ctx, p.app, name); err != nil {
		return fmt.Errorf("restart the dyno %s of %s: %w", name, p.app, err)
	}
	p.log.Info("Restarted a dyno", "dyno", name)
	return nil
}
