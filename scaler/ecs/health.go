package ecs

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/spillway/spillway/scaler"
)

const (
	// Tasks are failing if crashLoop of them have failed within recently. ECS waits ever longer
	// between its tries to start one.
	crashLoop = 2
	recently  = 30 * time.Minute
	// provenAfter is how long a task must then run to count as alive.
	provenAfter = time.Minute
)

// Health counts the running tasks. ECS replaces a task that crashes, so a crash loop shows
// only among the stopped ones.
func (p *provider) Health(ctx context.Context) (health scaler.Health, err error) {
	service, err := p.describe(ctx)
	if err != nil {
		return health, err
	}
	tasks, err := p.activeTasks(ctx)
	if err != nil {
		return health, err
	}
	var proven int
	var lastProvenStart time.Time
	for _, task := range tasks {
		switch started := aws.ToTime(task.StartedAt); {
		case task.HealthStatus == types.HealthStatusUnhealthy:
			health.Failing++
		case !isRunning(task):
			health.Reason = max(health.Reason, aws.ToString(task.LastStatus)) // The same from one read to the next.
		case p.now().Sub(started) < provenAfter:
			health.Alive++
		default:
			health.Alive, proven = health.Alive+1, proven+1
			lastProvenStart = slices.MaxFunc([]time.Time{lastProvenStart, started}, time.Time.Compare)
		}
	}
	if health.Failing > 0 {
		health.Reason = string(types.HealthStatusUnhealthy)
	}
	lacking := int(service.DesiredCount) - proven
	if lacking <= 0 {
		return health, nil
	}

	stopped, err := p.readTasks(ctx, types.DesiredStatusStopped, tasksPerCall)
	if err != nil {
		return scaler.Health{}, err
	}
	stopped = slices.DeleteFunc(stopped, func(task types.Task) bool {
		// A later task that has lasted shows that the cause has passed.
		at := aws.ToTime(cmp.Or(task.StoppingAt, task.StoppedAt))
		return !crashed(task) || p.now().Sub(at) > recently || at.Before(lastProvenStart)
	})
	if len(stopped) >= crashLoop {
		first := slices.MinFunc(stopped, func(a, b types.Task) int { return cmp.Compare(a.StopCode, b.StopCode) })
		return scaler.Health{Alive: proven, Failing: min(lacking, health.Failing+len(stopped)), Reason: string(first.StopCode)}, nil
	}
	return health, nil
}

// crashed leaves out a task that ended after a good run, as one does that a drain restarts.
func crashed(task types.Task) bool {
	if task.StopCode != types.TaskStopCodeEssentialContainerExited {
		return task.StopCode == types.TaskStopCodeTaskFailedToStart
	}
	ran := aws.ToTime(cmp.Or(task.StoppingAt, task.StoppedAt)).Sub(aws.ToTime(task.StartedAt))
	return task.StartedAt == nil || ran < provenAfter
}
