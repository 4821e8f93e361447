package kubernetes

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/setting"
)

// workload is the part of a Deployment or StatefulSet that says what it runs.
type workload struct {
	Metadata struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Spec struct {
		Replicas int `json:"replicas"`
		Template struct {
			Spec struct {
				Containers []struct {
					Command []string `json:"command"`
					Args    []string `json:"args"`
					Ports   []port   `json:"ports"`
				} `json:"containers"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

type port struct {
	Name string `json:"name"`
}

// autoscaler is the part of a HorizontalPodAutoscaler that says what it scales.
type autoscaler struct {
	Spec struct {
		Target struct {
			Kind string `json:"kind"`
			Name string `json:"name"`
		} `json:"scaleTargetRef"`
	} `json:"spec"`
}

// listWorkloads returns the Deployments and StatefulSets of one namespace.
func listWorkloads(ctx context.Context, s setting.Section, env setting.Env) ([]kind.FoundPool, error) {
	var cfg Config
	if err := setting.Decode(s, &cfg); err != nil {
		return nil, err
	}
	rules := &clientcmd.ClientConfigLoadingRules{Precedence: filepath.SplitList(env.Get("KUBECONFIG"))}
	if home := env.Get("HOME"); len(rules.Precedence) == 0 && home != "" {
		rules.Precedence = []string{filepath.Join(home, clientcmd.RecommendedHomeDir, clientcmd.RecommendedFileName)}
	}
	if files, err := rules.Load(); err == nil && files.CurrentContext+cfg.Context+cfg.Kubeconfig+env.Get("KUBERNETES_SERVICE_HOST") == "" {
		return nil, nil
	}
	client, namespace, err := newClient(cfg, rules)
	if err != nil {
		return nil, err
	}

	// Spillway works without the right to list these.
	autoscalers, _ := list[autoscaler](ctx, client, "autoscaling/v2", namespace, "horizontalpodautoscalers")
	var pools []kind.FoundPool
	for _, key := range []string{"deployment", "statefulset"} {
		workloads, err := list[workload](ctx, client, "apps/v1", namespace, key+"s")
		if err != nil {
			return pools, err
		}
		for _, w := range workloads {
			p := kind.FoundPool{Name: w.Metadata.Name, Workers: w.Spec.Replicas, Command: w.command(), HTTPPort: w.hasHTTPPort()}
			p.Settings = []kind.Setting{kind.Literal("namespace", namespace), kind.Literal(key, p.Name)}
			if slices.ContainsFunc(autoscalers, func(a autoscaler) bool {
				return a.Spec.Target.Name == p.Name && strings.EqualFold(a.Spec.Target.Kind, key)
			}) {
				p.Notes = append(p.Notes, "A HorizontalPodAutoscaler scales it now. Delete that before Spillway acts, or each will undo the other's changes.")
			}
			if cfg.Context == "" && env.Get("KUBERNETES_SERVICE_HOST") == "" {
				p.Notes = append(p.Notes, "Outside a pod, this follows kubectl's current context unless you add the key context.")
			}
			pools = append(pools, p)
		}
	}
	return pools, nil
}

func (w workload) command() string {
	var words []string
	for _, c := range w.Spec.Template.Spec.Containers {
		words = slices.Concat(words, c.Command, c.Args)
	}
	return strings.Join(words, " ")
}

func (w workload) hasHTTPPort() bool {
	for _, c := range w.Spec.Template.Spec.Containers {
		if slices.ContainsFunc(c.Ports, func(p port) bool { return p.Name == "http" || p.Name == "https" || p.Name == "web" }) {
			return true
		}
	}
	return false
}

func list[Item any](ctx context.Context, client *rest.RESTClient, group, namespace, resource string) ([]Item, error) {
	var reply struct {
		Items []Item `json:"items"`
	}
	body, err := send(ctx, client.Get().AbsPath("/apis", group).Namespace(namespace).Resource(resource))
	if err == nil {
		err = json.Unmarshal(body, &reply)
	}
	if err != nil {
		return nil, fmt.Errorf("list the %s in namespace %s: %w", resource, namespace, err)
	}
	return reply.Items, nil
}
