package ecs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/spillway/spillway/internal/base/drain"
	"github.com/spillway/spillway/scaler"
)

// listFor is how long a roster is used again. A drain asks every two seconds.
const listFor = 10 * time.Second

// errDeploying is why no task is picked then: ECS stops the old ones itself, and protection would hold that up.
var errDeploying = errors.New("a deployment is under way")

// A listing is the last roster, and the count that it was for.
type listing struct {
	drain.Roster
	count int
	at    time.Time
}

// settledTasks is activeTasks, except during a deployment.
func (p *provider) settledTasks(ctx context.Context) ([]types.Task, error) {
	service, err := p.describe(ctx)
	if err != nil {
		return nil, err
	}
	if len(service.Deployments) > 1 || len(service.TaskSets) > 1 {
		return nil, errDeploying
	}
	return p.activeTasks(ctx)
}

// Roster lists the tasks by id. Those that do not run yet go first, since they are never protected.
func (p *provider) Roster(ctx context.Context, count int) (drain.Roster, error) {
	p.mu.Lock()
	last := p.listing
	p.mu.Unlock()
	if last.count == count && p.now().Sub(last.at) < listFor {
		return last.Roster, nil
	}
	var roster drain.Roster
	tasks, err := p.settledTasks(ctx)
	if errors.Is(err, errDeploying) {
		roster.Unknown = err.Error()
	} else if err != nil {
		return roster, err
	}
	// A lower count first gives up the tasks that could not be placed.
	for n := len(tasks); n < count && roster.Unknown == ""; n++ {
		roster.Fixed = append(roster.Fixed, "missing task "+strconv.Itoa(count-n))
	}
	for _, task := range tasks {
		if isRunning(task) {
			roster.Choice = append(roster.Choice, idOf(task.TaskArn))
		} else {
			roster.Fixed = append(roster.Fixed, idOf(task.TaskArn))
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.listing = listing{roster, count, p.now()}
	return roster, nil
}

// RemoveWorkers protects the tasks that are to stay, and then lowers the count. ECS has no
// other way to be told which to stop: it would replace one that is stopped by hand.
func (p *provider) RemoveWorkers(ctx context.Context, change scaler.Change, workers []string) error {
	_, earlier := p.holding()
	err := p.protectAllBut(ctx, change.Workers, workers)
	if err != nil {
		err = fmt.Errorf("%w: protect the tasks that stay: %w", scaler.ErrNotApplied, err)
	} else {
		err = p.scale(ctx, change)
	}
	// After any other error, or an earlier removal, ECS may yet stop tasks, so the protection stays.
	if !earlier && (errors.Is(err, scaler.ErrNotApplied) || errors.Is(err, scaler.ErrRejected)) {
		p.mu.Lock()
		p.held.workers = maxTasks // Any count will do.
		p.mu.Unlock()
		p.releaseIfDone(ctx)
	}
	return err
}

func (p *provider) protectAllBut(ctx context.Context, count int, names []string) error {
	tasks, err := p.settledTasks(ctx)
	if err != nil {
		return err
	}
	var staying, leaving []string
	for _, task := range tasks {
		switch id := idOf(task.TaskArn); {
		case !isRunning(task):
		// With more protected tasks than its count, the service could not shrink to it.
		case slices.Contains(names, id) || len(staying) == count:
			leaving = append(leaving, id)
		default:
			staying = append(staying, id)
		}
	}
	return p.protectOnly(ctx, count, staying, leaving)
}
