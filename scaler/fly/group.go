package fly

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/spillway/spillway/internal/base/pace"
	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/internal/remote"
)

// reuseListFor is how long a list serves for health and for a drain, which asks every few seconds.
const reuseListFor = 12 * time.Second

// A group is the Machines of the process group at one moment, the oldest first.
type group struct {
	at time.Time
	// machines are those that Spillway may start and stop, and others the rest.
	machines, others []machine
}

func (g group) where(keep func(machine) bool) []machine {
	return slices.DeleteFunc(slices.Clone(g.machines), func(m machine) bool { return !keep(m) })
}

// workers returns the Machines that count, those that are most worth keeping first.
func (g group) workers() []machine {
	rank := func(m machine) int {
		switch {
		case m.failure(g.at) != "":
			return 2
		case !m.alive():
			return 1
		}
		return 0
	}
	workers := g.where(machine.counts)
	slices.SortStableFunc(workers, func(a, b machine) int { return cmp.Compare(rank(a), rank(b)) })
	return workers
}

func (g group) workerIDs() map[string]bool {
	ids := map[string]bool{}
	for _, m := range g.where(machine.counts) {
		ids[m.ID] = true
	}
	return ids
}

// limit is a little under what Fly allows for one action on an app or a Machine: three
// calls at once, and then one a second.
func limit(scope string) pace.Limit {
	return pace.Limit{Scope: "fly " + scope, Interval: time.Second, Burst: 2}
}

// call returns a call about one Machine.
func (p *provider) call(method string, m machine, action string) remote.Call {
	path := "v1/apps/" + p.app + "/machines/" + url.PathEscape(m.ID) + "/" + action
	return remote.Call{Method: method, Path: path, Limit: limit(m.ID + " " + action)}
}

// machines returns all of the app's.
func (p *provider) machines(ctx context.Context) (all []machine, err error) {
	err = p.api.Do(ctx, remote.Call{Method: http.MethodGet, Path: "v1/apps/" + p.app + "/machines", Limit: limit(p.app)}, &all)
	if remote.Status(err) == http.StatusNotFound {
		return nil, fmt.Errorf("%w with %w: no such app; compare app with `fly apps list`", scaler.ErrRejected, err)
	}
	return all, err
}

func (p *provider) list(ctx context.Context) (group, error) {
	g := group{at: p.now()}
	all, err := p.machines(ctx)
	if err != nil {
		return g, err
	}
	slices.SortFunc(all, func(a, b machine) int { return cmp.Or(cmp.Compare(a.CreatedAt, b.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	groups := map[string]bool{}
	for _, m := range all {
		groups[m.processGroup()] = true
		switch {
		case m.ID == "" || m.State == "":
			return g, errors.New("the reply is no list of Machines: check api_url")
		case m.gone():
		case m.Config == nil && m.processGroup() == "" && m.counts():
			return g, fmt.Errorf("the process group of the Machine %.32q is not known while its host is away", m.ID)
		case m.processGroup() != p.group:
		case m.scalable():
			g.machines = append(g.machines, m)
		default:
			g.others = append(g.others, m)
		}
	}
	if len(g.machines) == 0 {
		return g, fmt.Errorf("%w: it has no Machine to start or stop; check process_group (the app has %.40q), or make some with `fly scale count`",
			scaler.ErrRejected, slices.Sorted(maps.Keys(groups)))
	}
	p.remember(g)
	return g, nil
}

// remember keeps a list, unless one that was asked for later has come first.
func (p *provider) remember(g group) {
	for last := p.last.Load(); (last == nil || !last.at.After(g.at)) && !p.last.CompareAndSwap(last, &g); {
		last = p.last.Load()
	}
}

func (p *provider) recentList(ctx context.Context) (group, error) {
	if last := p.last.Load(); last != nil && p.now().Sub(last.at) < reuseListFor {
		return *last, nil
	}
	return p.list(ctx)
}

// settledGroup lists the group, unless something else is starting and stopping its Machines.
func (p *provider) settledGroup(ctx context.Context) (group, error) {
	g, err := p.list(ctx)
	if err != nil {
		return g, err
	}
	for _, m := range g.machines {
		switch {
		case m.proxied():
			return g, fmt.Errorf(`%w: Fly's proxy starts or stops these Machines too; set auto_start_machines = false and auto_stop_machines = "off" in fly.toml`, scaler.ErrRejected)
		case m.Nonce != "" || m.updating(g.at):
			return g, deployError{m.ID}
		}
	}
	if ids := g.workerIDs(); !maps.Equal(ids, p.confirmed) {
		if err := p.checkLeases(ctx, g); err != nil {
			return g, err
		}
		p.confirmed = ids
	}
	return g, nil
}

// A deployError tells the scaler that this maintenance is routine, and so at first no failure.
type deployError struct{ machineID string }

func (e deployError) Error() string {
	return fmt.Sprintf("a deploy or another change holds the Machine %.32q", e.machineID)
}

func (deployError) Unwrap() error { return scaler.ErrMaintenance }
func (deployError) IsDeploy()     {}

// checkLeases tells a deploy from a person's change of the count, where the list does not
// show a lease. A deploy holds those of all the old Machines, and a restart that of its own.
func (p *provider) checkLeases(ctx context.Context, g group) error {
	reachable := g.where(machine.hostAnswers)
	changed := slices.IndexFunc(reachable, func(m machine) bool { return m.counts() != p.confirmed[m.ID] })
	for i, m := range reachable {
		if i != 0 && i != changed {
			continue
		}
		var lease struct {
			Data struct {
				ExpiresAt int64 `json:"expires_at"`
			}
		}
		if err := p.api.Do(ctx, p.call(http.MethodGet, m, "lease"), &lease); err != nil && remote.Status(err) != http.StatusNotFound {
			return fmt.Errorf("check for a deploy: %w", err)
		} else if lease.Data.ExpiresAt > p.now().Unix() {
			return deployError{m.ID}
		}
	}
	return nil
}
