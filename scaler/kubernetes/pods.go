package kubernetes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/spillway/spillway/scaler"
)

// A freshness is the resourceVersion of a list request.
type freshness string

const (
	latest    freshness = ""
	fromCache freshness = "0"
)

func (p *provider) podsPath() string { return "/api/v1/namespaces/" + p.namespace + "/pods" }

// listPods returns the part Pod of each pod that the workload's selector matches.
func listPods[Pod any](ctx context.Context, p *provider, version freshness) ([]Pod, error) {
	current, err := p.do(ctx, p.client.Get())
	if err != nil {
		return nil, p.explain("read", err)
	} else if current.Status.Selector == "" {
		return nil, fmt.Errorf("the scale of %s/%s has no selector for its pods", p.resource, p.name)
	}
	body, err := send(ctx, p.client.Get().AbsPath(p.podsPath()).Param("labelSelector", current.Status.Selector).Param("resourceVersion", string(version)))
	var list struct {
		Kind  string `json:"kind"`
		Items []Pod  `json:"items"`
	}
	switch {
	case apierrors.IsForbidden(err):
		err = fmt.Errorf("%w: it takes list on pods, as in deploy/kubernetes/rbac.yaml", scaler.ErrRejected)
	case err == nil && (json.Unmarshal(body, &list) != nil || list.Kind != "PodList"):
		err = errors.New("the reply is not a PodList")
	}
	if err != nil {
		return nil, fmt.Errorf("list the pods of %s/%s in namespace %s: %w", p.resource, p.name, p.namespace, err)
	}
	return list.Items, nil
}
