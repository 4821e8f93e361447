package kubernetes

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spillway/spillway/scaler"
)

// podHealth is the part of a core/v1 Pod that says whether it runs.
type podHealth struct {
	Metadata struct {
		DeletionTimestamp *time.Time `json:"deletionTimestamp"`
	} `json:"metadata"`
	Status struct {
		Phase      string `json:"phase"`
		Conditions []struct {
			Type   string `json:"type"`
			Status string `json:"status"`
			Reason string `json:"reason"`
		} `json:"conditions"`
		InitContainers []containerHealth `json:"initContainerStatuses"`
		Containers     []containerHealth `json:"containerStatuses"`
	} `json:"status"`
}

type containerHealth struct {
	Restarts int `json:"restartCount"`
	// Started is false until a startup probe has passed.
	Started   *bool          `json:"started"`
	State     containerState `json:"state"`
	LastState containerState `json:"lastState"`
}

// One of a containerState's fields is set.
type containerState struct {
	Waiting *struct {
		Reason string `json:"reason"`
	} `json:"waiting"`
	Running *struct {
		StartedAt time.Time `json:"startedAt"`
	} `json:"running"`
	Terminated *struct {
		ExitCode   int       `json:"exitCode"`
		StartedAt  time.Time `json:"startedAt"`
		FinishedAt time.Time `json:"finishedAt"`
	} `json:"terminated"`
}

const crashLoop = "CrashLoopBackOff"

// Health counts the workload's pods by their state. It needs the right to list pods.
// Readiness is left out, since a worker that is not ready still takes jobs.
func (p *provider) Health(ctx context.Context) (scaler.Health, error) {
	pods, err := listPods[podHealth](ctx, p, fromCache)
	if err != nil {
		return scaler.Health{}, err
	}
	var health scaler.Health
	var failure, wait string
	for _, pod := range pods {
		// A pod that has ended or is being deleted has a replacement, which counts instead.
		if pod.Metadata.DeletionTimestamp != nil || pod.Status.Phase == "Succeeded" || pod.Status.Phase == "Failed" {
			continue
		}
		if reason := pod.failure(time.Now()); reason != "" {
			health.Failing++
			failure = reason
		} else if reason := pod.waitsFor(); reason != "" {
			wait = max(wait, reason) // The same from one read to the next, and Unschedulable before Pending.
		} else {
			health.Alive++
		}
	}
	health.Reason = cmp.Or(failure, wait)
	return health, nil
}

// failure returns why one of the pod's containers cannot run, or "".
func (p podHealth) failure(now time.Time) string {
	for _, c := range slices.Concat(p.Status.InitContainers, p.Status.Containers) {
		if w := c.State.Waiting; w != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, w.Reason) {
			return w.Reason
		} else if c.betweenBackoffs(now) {
			return crashLoop
		}
	}
	return ""
}

// betweenBackoffs recognises a crash loop in the moments when the container is being
// tried again, or has just crashed.
func (c containerHealth) betweenBackoffs(now time.Time) bool {
	const shortestTrial, shortRun = 10 * time.Second, time.Minute
	last := c.LastState.Terminated
	if c.Restarts < 2 || last == nil || last.ExitCode == 0 {
		return false
	}
	lasted := last.FinishedAt.Sub(last.StartedAt)
	if running := c.State.Running; running != nil {
		return lasted < shortRun && now.Sub(running.StartedAt) < max(2*lasted, shortestTrial)
	}
	return c.State.Terminated != nil && c.State.Terminated.ExitCode != 0
}

// waitsFor returns what keeps a pod that has not failed from running, or "" if it runs.
func (p podHealth) waitsFor() string {
	for _, c := range p.Status.Conditions {
		if c.Type == "PodScheduled" && c.Status == "False" && c.Reason != "" {
			return c.Reason
		}
	}
	notStarted := func(c containerHealth) bool { return c.State.Running == nil || c.Started != nil && !*c.Started }
	if p.Status.Phase != "Running" {
		return cmp.Or(p.Status.Phase, "Pending")
	} else if slices.ContainsFunc(p.Status.Containers, notStarted) {
		return "Starting"
	}
	return ""
}
