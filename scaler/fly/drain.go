package fly

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/spillway/spillway/internal/base/drain"
)

// WorkerOf relies on a Machine's host name being its id.
func (p *provider) WorkerOf(host string, _ int) string { return host }

// Roster offers all the Machines that count. Of equally busy ones a drain picks the last.
func (p *provider) Roster(ctx context.Context, count int) (roster drain.Roster, err error) {
	g, err := p.recentList(ctx)
	if err != nil {
		return roster, fmt.Errorf("list the Fly process group %s/%s: %w", p.app, p.group, err)
	}
	workers := g.workers()
	if len(workers) != count || slices.ContainsFunc(g.machines, func(m machine) bool { return m.updating(g.at) }) {
		return drain.Roster{Unknown: "a deploy or another change of the Machines is under way"}, nil
	}
	for _, m := range workers {
		roster.Choice = append(roster.Choice, m.ID)
	}
	return roster, nil
}

// RestartWorker is better than an exit, after which Fly by default leaves a Machine stopped.
func (p *provider) RestartWorker(ctx context.Context, name string) error {
	g, err := p.list(ctx)
	if err != nil {
		return fmt.Errorf("list the Fly process group %s/%s: %w", p.app, p.group, err)
	}
	// The name came from the job system, and a restart would start a Machine that is stopped.
	i := slices.IndexFunc(g.machines, func(m machine) bool { return m.ID == name && m.alive() })
	if i < 0 {
		return fmt.Errorf("%.80q is no running Machine of the process group %s", name, p.group)
	}
	call, stop := p.call(http.MethodPost, g.machines[i], "restart"), g.machines[i].config().StopConfig
	call.Query = url.Values{}
	for key, value := range map[string]string{"signal": stop.Signal, "timeout": string(stop.Timeout)} {
		if value != "" {
			call.Query.Set(key, value)
		}
	}
	if err := p.api.Do(ctx, call, nil); err != nil {
		return fmt.Errorf("restart the Machine %.32q of %s: %w", name, p.app, err)
	}
	p.log.Info("Restarted a Fly Machine", "machine", name)
	return nil
}
