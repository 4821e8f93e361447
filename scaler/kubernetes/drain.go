package kubernetes

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spillway/spillway/internal/base/drain"
	"github.com/spillway/spillway/scaler"
)

const (
	costAnnotation = "controller.kubernetes.io/pod-deletion-cost"
	// markedCost is lower than any cost that a person is likely to set, and so tells Spillway's marks.
	markedCost = "-2147483647"
	// markSpreads is how long the ReplicaSet controller is given to see a mark.
	markSpreads = 500 * time.Millisecond
)

// A pod is the part of one that bears on the order of removal.
type pod struct {
	Metadata struct {
		Name              string
		DeletionTimestamp string
		Annotations       map[string]string
		OwnerReferences   []struct{ Kind, Name string }
		Labels            map[string]string
	}
	Spec   struct{ NodeName string }
	Status struct {
		Phase      string
		Conditions []podCondition
	}
}

type podCondition struct{ Type, Status string }

// A readiness is how far a pod has come. A ReplicaSet removes those that have come least
// far, and heeds the deletion cost only among equals.
type readiness int

const (
	unscheduled readiness = iota
	pending
	unknown
	running
	ready
)

func (p pod) readiness() readiness {
	switch {
	case p.Spec.NodeName == "":
		return unscheduled
	case p.Status.Phase == "Unknown":
		return unknown
	case p.Status.Phase != "Running":
		return pending
	case !slices.Contains(p.Status.Conditions, podCondition{"Ready", "True"}):
		return running
	}
	return ready
}

// templateHash tells the ReplicaSets of one Deployment apart.
func (p pod) templateHash() string { return p.Metadata.Labels["pod-template-hash"] }

// activeIn says whether the pod counts towards a Deployment's replicas.
func (p pod) activeIn(deployment string) bool {
	owner := struct{ Kind, Name string }{"ReplicaSet", deployment + "-" + p.templateHash()}
	ended := p.Metadata.DeletionTimestamp != "" || p.Status.Phase == "Succeeded" || p.Status.Phase == "Failed"
	return !ended && slices.Contains(p.Metadata.OwnerReferences, owner)
}

func (p *provider) isStatefulSet() bool { return p.resource == "statefulsets" }

// WorkerOf relies on a pod's host name being its own name.
func (p *provider) WorkerOf(host string, _ int) string { return host }

// Roster lists the pods in the order in which their controller removes them.
func (p *provider) Roster(ctx context.Context, count int) (drain.Roster, error) {
	if p.isStatefulSet() {
		return p.ordinalRoster(ctx, count)
	}
	pods, err := p.activePods(ctx)
	if err != nil {
		return drain.Roster{}, err
	}
	slices.SortStableFunc(pods, func(a, b pod) int { return cmp.Compare(a.readiness(), b.readiness()) })
	roster := drain.Roster{Hint: true}
	// A lower count first gives up the pods that could not be created, as under a quota.
	for n := len(pods); n < count; n++ {
		roster.Fixed = append(roster.Fixed, "missing pod "+strconv.Itoa(count-n))
	}
	for _, pod := range pods {
		switch {
		case pod.templateHash() != pods[0].templateHash():
			return drain.Roster{Unknown: "a rollout is under way"}, nil
		case pod.readiness() < pods[len(pods)-1].readiness():
			roster.Fixed = append(roster.Fixed, pod.Metadata.Name)
		default:
			roster.Choice = append(roster.Choice, pod.Metadata.Name)
		}
	}
	return roster, nil
}

func (p *provider) ordinalRoster(ctx context.Context, count int) (roster drain.Roster, err error) {
	var set struct {
		Spec struct{ Ordinals struct{ Start int } }
	}
	body, err := send(ctx, p.client.Get().Namespace(p.namespace).Resource(p.resource).Name(p.name))
	if err == nil {
		err = json.Unmarshal(body, &set)
	}
	if err != nil {
		return roster, p.explainDrain("read the StatefulSet", err)
	}
	for n := count - 1; n >= 0; n-- {
		roster.Fixed = append(roster.Fixed, p.name+"-"+strconv.Itoa(set.Spec.Ordinals.Start+n))
	}
	return roster, nil
}

func (p *provider) activePods(ctx context.Context) ([]pod, error) {
	pods, err := listPods[pod](ctx, p, latest)
	return slices.DeleteFunc(pods, func(pod pod) bool { return !pod.activeIn(p.name) }), err
}

// RemoveWorkers marks a Deployment's pods as the cheapest to delete, and then lowers the count.
func (p *provider) RemoveWorkers(ctx context.Context, change scaler.Change, workers []string) error {
	if !p.isStatefulSet() {
		if err := p.markOnly(ctx, workers); err != nil {
			return fmt.Errorf("%w: %w", scaler.ErrNotApplied, err)
		}
	}
	return p.set(ctx, change)
}

// markOnly also takes the mark off the pods that an earlier drain did not get to remove.
func (p *provider) markOnly(ctx context.Context, names []string) error {
	pods, err := p.activePods(ctx)
	if err != nil {
		return err
	}
	for _, pod := range pods {
		leaving, marked := slices.Contains(names, pod.Metadata.Name), pod.Metadata.Annotations[costAnnotation] == markedCost
		if leaving == marked {
			continue
		}
		cost := "null"
		if leaving {
			cost = strconv.Quote(markedCost)
		}
		patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %s}}}`, costAnnotation, cost)
		request := p.client.Patch(types.MergePatchType).AbsPath(p.podsPath(), pod.Metadata.Name).Param("fieldManager", "spillway").Body(patch)
		if _, err := send(ctx, request); err != nil && !apierrors.IsNotFound(err) {
			return p.explainDrain("mark the pods", err)
		}
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(markSpreads):
		return nil
	}
}

func (p *provider) explainDrain(action string, err error) error {
	if apierrors.IsForbidden(err) {
		err = fmt.Errorf("%w: draining takes the role in deploy/kubernetes/rbac-drain.yaml", err)
	}
	return fmt.Errorf("%s of %s/%s in namespace %s: %w", action, p.resource, p.name, p.namespace, err)
}
