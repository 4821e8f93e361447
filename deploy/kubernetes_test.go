package main

import (
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/kubetest"
	"github.com/spillway/spillway/rules"
)

type labels = map[string]string

// A manifest holds the fields, of any kind, that tie the manifests together.
type manifest struct {
	text       string
	APIVersion string `yaml:"apiVersion"`
	Kind       string
	Metadata   struct{ Labels labels }
	Data       map[string]string
	Spec       struct {
		Selector  yaml.Node
		Endpoints []struct{ Port string }
		Ports     []struct {
			Name       string
			TargetPort string `yaml:"targetPort"`
		}
		Template struct {
			Metadata struct{ Labels labels }
			Spec     struct {
				Account    string `yaml:"serviceAccountName"`
				Containers []container
			}
		}
	}
}

type container struct {
	Args      []string
	Ports     []struct{ Name string }
	Readiness probe `yaml:"readinessProbe"`
	Liveness  probe `yaml:"livenessProbe"`
	Mounts    []struct {
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
}

type probe struct {
	Get struct{ Path string } `yaml:"httpGet"`
}

// manifests returns the documents of the files, by kind.
func manifests(t *testing.T, files ...string) map[string]manifest {
	t.Helper()
	all := map[string]manifest{}
	for _, file := range files {
		for text := range strings.SplitSeq(testenv.ReadFile(t, "deploy/kubernetes/"+file), "\n---\n") {
			m := manifest{text: text}
			if err := yaml.Unmarshal([]byte(text), &m); err != nil {
				t.Fatalf("%s: %v", file, err)
			}
			all[m.Kind] = m
		}
	}
	return all
}

func TestSelectorsAndPortsMeet(t *testing.T) {
	all := manifests(t, "spillway.yaml", "operator/servicemonitor.yaml")
	pod, service, monitor := all["Deployment"].Spec.Template, all["Service"], all["ServiceMonitor"].Spec

	var pods labels
	if err := service.Spec.Selector.Decode(&pods); err != nil || len(pods) == 0 || !maps.Equal(pods, pod.Metadata.Labels) {
		t.Errorf("the Service selects %v, and the pod has %v (%v)", pods, pod.Metadata.Labels, err)
	}
	var services map[string]labels
	if err := monitor.Selector.Decode(&services); err != nil || !maps.Equal(services["matchLabels"], service.Metadata.Labels) {
		t.Errorf("the ServiceMonitor selects %v, and the Service has %v (%v)", services, service.Metadata.Labels, err)
	}
	if port := service.Spec.Ports[0]; monitor.Endpoints[0].Port != port.Name || port.TargetPort != pod.Spec.Containers[0].Ports[0].Name {
		t.Errorf("the Service's port %+v does not join the ServiceMonitor to the pod", port)
	}
}

func TestPrometheusRuleHoldsTheRules(t *testing.T) {
	type ruleFile struct{ Groups []map[string]any }
	var want ruleFile
	var got struct{ Spec ruleFile }
	if err := yaml.Unmarshal([]byte(rules.File()), &want); err != nil || len(want.Groups) == 0 {
		t.Fatalf("the rule file has no groups: %v", err)
	}
	if err := yaml.Unmarshal([]byte(prometheusRule(rules.File())), &got); err != nil {
		t.Fatal(err)
	}
	for _, group := range want.Groups {
		group["interval"] = "2s"
	}
	if !reflect.DeepEqual(got.Spec, want) {
		t.Errorf("got %v\nwant %v", got.Spec, want)
	}
}

// The cluster has no nodes, so the pod's command runs here, with the pod's
// arguments, its ConfigMap and its service account.
func TestManifestsApplyAndScaleADeployment(t *testing.T) {
	redis, cluster := testenv.StartRedis(t), kubetest.Start(t)
	const namespace = "jobs"
	create := func(apiVersion, kind, text string) {
		prefix := "/apis/" + apiVersion
		if apiVersion == "v1" {
			prefix = "/api/v1"
		}
		url := fmt.Sprintf("%s/namespaces/%s/%ss?fieldValidation=Strict", prefix, namespace, strings.ToLower(kind))
		cluster.Do(t, kubetest.Admin, http.MethodPost, url, text, nil)
	}
	cluster.Do(t, kubetest.Admin, http.MethodPost, "/api/v1/namespaces",
		"metadata: {name: "+namespace+", labels: {pod-security.kubernetes.io/enforce: restricted}}", nil)
	all := manifests(t, "rbac.yaml", "spillway.yaml")
	for _, m := range all {
		create(m.APIVersion, m.Kind, m.text)
	}
	create("apps/v1", "Deployment", `
metadata: {name: worker}
spec:
  selector: {matchLabels: {app: worker}}
  template: {metadata: {labels: {app: worker}}, spec: {containers: [{name: worker, image: none}]}}`)

	// Pod security is enforced on pods only.
	var deployment struct {
		Spec struct{ Template struct{ Spec yaml.Node } }
	}
	if err := yaml.Unmarshal([]byte(all["Deployment"].text), &deployment); err != nil {
		t.Fatal(err)
	}
	podSpec, err := yaml.Marshal(map[string]yaml.Node{"spec": deployment.Spec.Template.Spec})
	if err != nil {
		t.Fatal(err)
	}
	create("v1", "Pod", "metadata: {name: spillway}\n"+string(podSpec))

	pod := all["Deployment"].Spec.Template.Spec
	c, dir, addr := pod.Containers[0], t.TempDir(), testenv.FreeAddr(t)
	for name, text := range all["ConfigMap"].Data {
		testenv.WriteFile(t, dir, name, text)
	}
	for i, arg := range c.Args {
		c.Args[i] = strings.Replace(arg, c.Mounts[0].Path, dir, 1)
	}
	cmd := exec.Command(testenv.Build(t, "./cmd/spillway"), append(c.Args, "--web.listen-address="+addr)...)
	cmd.Env = []string{
		"REDIS_URL=" + redis.URL, "SPILLWAY_READ_TOKEN=read", "SPILLWAY_WEBHOOK_TOKEN=write",
		"KUBECONFIG=" + cluster.Kubeconfig(t, cluster.URL, namespace, "{token: "+cluster.Token(t, namespace, pod.Account)+"}"),
	}
	testenv.Start(t, cmd).WaitListening(t, addr)
	for _, p := range []probe{c.Readiness, c.Liveness} {
		if status, body := testenv.Get(t, "http://"+addr+p.Get.Path); status != http.StatusOK {
			t.Errorf("the probe %s got %d %s", p.Get.Path, status, body)
		}
	}

	redis.Client.SAdd(t.Context(), "queues", "default")
	redis.Client.LPush(t.Context(), "queue:default", fmt.Sprintf(`{"enqueued_at":%d}`, time.Now().Add(-time.Minute).Unix()))
	testenv.Eventually(t, time.Minute, "a second worker", func() bool {
		var scale struct{ Spec struct{ Replicas int } }
		cluster.Do(t, kubetest.Admin, http.MethodGet, "/apis/apps/v1/namespaces/"+namespace+"/deployments/worker/scale", "", &scale)
		return scale.Spec.Replicas == 2
	})
}
