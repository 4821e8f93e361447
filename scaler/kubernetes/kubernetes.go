// Package kubernetes scales a Deployment or StatefulSet through its scale subresource.
package kubernetes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/retry"

	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/internal/remote"
)

// Config holds the settings of the kind "kubernetes".
type Config struct {
	// Deployment or StatefulSet, but not both, names the workers.
	Deployment  string `yaml:"deployment"`
	StatefulSet string `yaml:"statefulset"`
	// Namespace defaults to that of the context, or of Spillway's own pod.
	Namespace string `yaml:"namespace"`
	// Kubeconfig is a path. The default is kubectl's, or else the pod's service account.
	Kubeconfig string `yaml:"kubeconfig"`
	// Context replaces the kubeconfig's current context.
	Context string `yaml:"context"`
}

const requestTimeout = 10 * time.Second

// scale is the part of autoscaling/v1 Scale that is read and patched. The
// official type would link every core API type into the binary.
type scale struct {
	Kind     string `json:"kind,omitempty"`
	Metadata struct {
		ResourceVersion string `json:"resourceVersion"`
	} `json:"metadata"`
	Spec struct {
		Replicas int `json:"replicas"` // Left out of a reply when it is 0.
	} `json:"spec"`
	Status struct {
		Selector string `json:"selector"`
	} `json:"status,omitzero"`
}

type provider struct {
	client                    *rest.RESTClient
	namespace, resource, name string
	log                       *slog.Logger
}

// New checks cfg, reads the credentials and returns the provider. It makes no request.
func New(cfg Config, log *slog.Logger) (scaler.Provider, error) {
	deployment, statefulSet := strings.TrimSpace(cfg.Deployment), strings.TrimSpace(cfg.StatefulSet)
	if (deployment == "") == (statefulSet == "") {
		return nil, fmt.Errorf("deployment is %q and statefulset is %q: want exactly one of them", deployment, statefulSet)
	}
	key, name := "deployment", cmp.Or(deployment, statefulSet)
	if deployment == "" {
		key = "statefulset"
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, fmt.Errorf("%s is %q: want its name alone (lower-case letters, digits, - and .)", key, name)
	}
	client, namespace, err := newClient(cfg, clientcmd.NewDefaultClientConfigLoadingRules())
	if err != nil {
		return nil, err
	}
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, fmt.Errorf("namespace is %q: want lower-case letters, digits and -", namespace)
	}
	log = log.With("namespace", namespace, key, name)
	return &provider{client: client, namespace: namespace, resource: key + "s", name: name, log: log}, nil
}

// Identity tells the scaler which pool this is.
func (p *provider) Identity() string {
	return strings.Join([]string{"kubernetes", remote.Address(p.client.Get().URL()), p.namespace, p.resource, p.name}, " ")
}

func (p *provider) Workers(ctx context.Context) (int, error) {
	current, err := p.do(ctx, p.client.Get())
	if err != nil {
		return 0, p.explain("read", err)
	}
	return current.Spec.Replicas, nil
}

func (p *provider) ScaleUp(ctx context.Context, change scaler.Change) error {
	return p.set(ctx, change)
}

func (p *provider) ScaleDown(ctx context.Context, change scaler.Change) error {
	return p.set(ctx, change)
}

// set is a compare-and-swap. Conflicts are routine, as each change of a pod's
// readiness gives its owner a new version.
func (p *provider) set(ctx context.Context, change scaler.Change) error {
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		current, err := p.do(ctx, p.client.Get())
		switch {
		case err != nil, current.Spec.Replicas == change.Workers:
			return err
		case current.Spec.Replicas != change.Previous:
			return fmt.Errorf("someone else changed it from %d to %d, so it is left alone", change.Previous, current.Spec.Replicas)
		}
		current.Spec.Replicas, current.Status.Selector = change.Workers, ""
		patch, err := json.Marshal(current)
		if err == nil {
			_, err = p.do(ctx, p.client.Patch(types.MergePatchType).Param("fieldManager", "spillway").Body(patch))
		}
		if apierrors.IsConflict(err) {
			p.log.Debug("The object changed during a write")
		}
		return err
	})
	if err != nil {
		return p.explain("set", err)
	}
	return nil
}

func (p *provider) do(ctx context.Context, req *rest.Request) (reply scale, err error) {
	body, err := send(ctx, req.Namespace(p.namespace).Resource(p.resource).Name(p.name).SubResource("scale"))
	if err == nil && (json.Unmarshal(body, &reply) != nil || reply.Kind != "Scale") {
		return scale{}, errors.New("the reply is not a Scale: check the server's address")
	}
	return reply, err
}

func send(ctx context.Context, req *rest.Request) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	done := make(chan rest.Result, 1)
	// client-go's own retries could hide a write that landed behind a later refusal.
	go func() { done <- req.MaxRetries(0).Do(ctx) }() // A kubeconfig's credential plugin ignores ctx.
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case result := <-done:
		body, _ := result.Raw()
		return body, result.Error()
	}
}

func (p *provider) explain(verb string, err error) error {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		if fix, rejected := map[int32]string{
			http.StatusUnauthorized:        "the credentials are wrong or have expired",
			http.StatusForbidden:           "it takes get and patch on " + p.resource + "/scale, as in deploy/kubernetes/rbac.yaml",
			http.StatusNotFound:            "check the name, the namespace and the context",
			http.StatusBadRequest:          "see the cluster's admission webhooks",
			http.StatusUnprocessableEntity: "see the cluster's admission policies",
		}[status.ErrStatus.Code]; rejected {
			err = fmt.Errorf("%w: %w: %s", scaler.ErrRejected, err, fix)
		}
	}
	return fmt.Errorf("%s the scale of %s/%s in namespace %s: %w", verb, p.resource, p.name, p.namespace, err)
}
