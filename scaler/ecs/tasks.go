package ecs

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	api "github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

const (
	// tasksPerCall is the most that ListTasks gives and DescribeTasks takes.
	tasksPerCall = 100
	// maxTasks is twice what ECS lets a service have, as in a deployment.
	maxTasks = 10_000
)

func idOf(taskARN *string) string { return path.Base(aws.ToString(taskARN)) }

func isRunning(task types.Task) bool { return aws.ToString(task.LastStatus) == "RUNNING" }

// listTasks returns the ARNs of the service's tasks that are to run, or to stop. It ends
// with the page that reaches the limit.
func (p *provider) listTasks(ctx context.Context, status types.DesiredStatus, limit int) (arns []string, err error) {
	request := &api.ListTasksInput{Cluster: &p.clusterRef, ServiceName: &p.service, DesiredStatus: status}
	for more := true; more; more = aws.ToString(request.NextToken) != "" && len(arns) < limit {
		client, err := p.client(ctx, taskReads)
		if err != nil {
			return nil, err
		}
		page, err := client.ListTasks(ctx, request)
		if err != nil {
			return nil, p.explain(err)
		}
		arns, request.NextToken = append(arns, page.TaskArns...), page.NextToken
	}
	return arns, nil
}

func (p *provider) readTasks(ctx context.Context, status types.DesiredStatus, limit int) (tasks []types.Task, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("list the tasks of %s: %w", p, err)
		}
	}()
	arns, err := p.listTasks(ctx, status, limit)
	if err != nil {
		return nil, err
	}
	for some := range slices.Chunk(arns, tasksPerCall) {
		client, err := p.client(ctx, taskReads)
		if err != nil {
			return nil, err
		}
		reply, err := client.DescribeTasks(ctx, &api.DescribeTasksInput{Cluster: &p.clusterRef, Tasks: some})
		if err != nil {
			return nil, p.explain(err)
		}
		for _, failure := range reply.Failures {
			// A task is missing for a moment after its launch, and an hour after its end.
			if aws.ToString(failure.Reason) != "MISSING" {
				return nil, failed(failure)
			}
		}
		tasks = append(tasks, reply.Tasks...)
	}
	return slices.DeleteFunc(tasks, func(task types.Task) bool { return aws.ToString(task.DesiredStatus) != string(status) }), nil
}

func failed(f types.Failure) error {
	return fmt.Errorf("task %s: %.100s", idOf(f.Arn), aws.ToString(f.Reason))
}

// activeTasks returns the tasks that count toward the desired count, the oldest first, and
// learns their host names.
func (p *provider) activeTasks(ctx context.Context) ([]types.Task, error) {
	tasks, err := p.readTasks(ctx, types.DesiredStatusRunning, maxTasks)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(tasks, func(a, b types.Task) int { return aws.ToTime(a.CreatedAt).Compare(aws.ToTime(b.CreatedAt)) })
	taskOfHost := map[string]string{}
	for _, task := range tasks {
		for _, host := range hostsOf(task) {
			taskOfHost[host] = idOf(task.TaskArn)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.taskOfHost = taskOfHost
	return tasks, nil
}

// hostsOf returns the host names, without a domain, that a task's containers may have.
func hostsOf(task types.Task) []string {
	const shortID = 12
	hosts := []string{idOf(task.TaskArn)}
	for _, container := range task.Containers {
		// Fargate uses the whole id in a VPC without DNS names, and Docker its start on a bridge.
		if id := aws.ToString(container.RuntimeId); len(id) >= shortID {
			hosts = append(hosts, id, id[:shortID])
		}
		for _, network := range container.NetworkInterfaces {
			if ip := aws.ToString(network.PrivateIpv4Address); ip != "" {
				hosts = append(hosts, "ip-"+strings.ReplaceAll(ip, ".", "-"))
			}
		}
	}
	return hosts
}

// WorkerOf returns the id of the task with that host name, as of the last list of tasks.
func (p *provider) WorkerOf(host string, _ int) string {
	host, _, _ = strings.Cut(host, ".")
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.taskOfHost[host]
}
