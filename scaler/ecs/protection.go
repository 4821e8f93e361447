package ecs

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	api "github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

const (
	// protectFor is how long ECS has to pick the tasks that it stops. It is also the longest
	// that a deployment can be held up, if Spillway dies before it ends the protection.
	protectFor = 3 * time.Minute
	// clockMargin allows for AWS's clock being ahead.
	clockMargin = 30 * time.Second
	// releaseTimeout bounds what the end of a protection adds to a read of the count.
	releaseTimeout     = 5 * time.Second
	protectionsPerCall = 10
)

// A hold is the protection that Spillway has put on tasks, and not yet ended.
type hold struct {
	// expiries tell its protection from one that the app has set since. They are by task id.
	expiries map[string]time.Time
	// workers is the count at which it has done its work.
	workers int
	until   time.Time
}

// sameExpiry allows for a time that is given in whole seconds.
func sameExpiry(a, b time.Time) bool { return a.Sub(b).Abs() <= time.Second }

// protectOnly leaves the staying tasks protected, and the leaving ones not. It never shortens
// a longer protection, which must be the app's own.
func (p *provider) protectOnly(ctx context.Context, count int, staying, leaving []string) error {
	before, err := p.readProtection(ctx, slices.Concat(staying, leaving))
	if err != nil {
		return err
	}
	until := p.now().Add(protectFor)
	protectedByApp := func(id string) bool { return before[id].After(until.Add(clockMargin)) }
	if i := slices.IndexFunc(leaving, protectedByApp); i >= 0 {
		return fmt.Errorf("the task %s is to go, but something else has protected it until %s", leaving[i], before[leaving[i]].UTC().Format(time.RFC3339))
	}
	if _, err := p.setProtection(ctx, slices.DeleteFunc(leaving, func(id string) bool { return before[id].IsZero() }), false); err != nil {
		return err
	}
	expiries, err := p.setProtection(ctx, slices.DeleteFunc(staying, protectedByApp), true)

	p.mu.Lock()
	defer p.mu.Unlock()
	// A short protection that was not Spillway's has been extended, and is left to lapse.
	maps.DeleteFunc(expiries, func(id string, _ time.Time) bool {
		return !before[id].IsZero() && !sameExpiry(before[id], p.held.expiries[id])
	})
	p.held = hold{expiries, count, until}
	return err
}

func (p *provider) holding() (held hold, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.held, len(p.held.expiries) > 0 && p.now().Before(p.held.until)
}

// releaseIfDone ends the protection once ECS has picked the tasks that it stops.
func (p *provider) releaseIfDone(ctx context.Context) {
	held, ok := p.holding()
	if !ok {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
	defer cancel()
	released, err := p.release(ctx, held)
	if err != nil {
		p.log.Warn("Cannot end the tasks' protection, which lapses by itself", "at", held.until, "err", err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if (released || err != nil) && p.held.until.Equal(held.until) {
		p.held = hold{}
	}
}

func (p *provider) release(ctx context.Context, held hold) (released bool, err error) {
	arns, err := p.listTasks(ctx, types.DesiredStatusRunning, maxTasks)
	if err != nil || len(arns) > held.workers {
		return false, err
	}
	var ids []string
	for _, arn := range arns {
		if _, ours := held.expiries[idOf(&arn)]; ours {
			ids = append(ids, idOf(&arn))
		}
	}
	expiries, err := p.readProtection(ctx, ids)
	if err != nil {
		return false, err
	}
	_, err = p.setProtection(ctx, slices.DeleteFunc(ids, func(id string) bool { return !sameExpiry(expiries[id], held.expiries[id]) }), false)
	return err == nil, err
}

func (p *provider) readProtection(ctx context.Context, ids []string) (map[string]time.Time, error) {
	return p.inBatches(ctx, ids, func(client *api.Client, some []string) ([]types.ProtectedTask, []types.Failure, error) {
		reply, err := client.GetTaskProtection(ctx, &api.GetTaskProtectionInput{Cluster: &p.clusterRef, Tasks: some})
		if err != nil {
			return nil, nil, err
		}
		return reply.ProtectedTasks, reply.Failures, nil
	})
}

func (p *provider) setProtection(ctx context.Context, ids []string, on bool) (map[string]time.Time, error) {
	expiries, err := p.inBatches(ctx, ids, func(client *api.Client, some []string) ([]types.ProtectedTask, []types.Failure, error) {
		request := &api.UpdateTaskProtectionInput{Cluster: &p.clusterRef, Tasks: some, ProtectionEnabled: on}
		if on {
			request.ExpiresInMinutes = aws.Int32(int32(protectFor / time.Minute))
		}
		reply, err := client.UpdateTaskProtection(ctx, request)
		if err != nil {
			return nil, nil, err
		}
		return reply.ProtectedTasks, reply.Failures, nil
	})
	if err == nil && on && len(expiries) != len(ids) {
		err = fmt.Errorf("the reply confirms %d of %d tasks", len(expiries), len(ids))
	}
	return expiries, err
}

// inBatches returns when the protection of each protected task ends, also beside an error.
// A task's own failure comes in a reply that succeeds.
func (p *provider) inBatches(ctx context.Context, ids []string, call func(*api.Client, []string) ([]types.ProtectedTask, []types.Failure, error)) (map[string]time.Time, error) {
	expiries := map[string]time.Time{}
	for some := range slices.Chunk(ids, protectionsPerCall) {
		client, err := p.client(ctx, protections)
		if err != nil {
			return expiries, err
		}
		tasks, failures, err := call(client, some)
		if err != nil {
			return expiries, p.explain(err)
		}
		for _, task := range tasks {
			if task.ProtectionEnabled {
				expiries[idOf(task.TaskArn)] = aws.ToTime(task.ExpirationDate)
			}
		}
		if len(failures) > 0 {
			return expiries, failed(failures[0])
		}
	}
	return expiries, nil
}
