package kubernetes_test

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/base/drain"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/kubetest"
	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/internal/providertest"
	"github.com/spillway/spillway/scaler/kubernetes"
)

const (
	cost   = "controller.kubernetes.io/pod-deletion-cost"
	marked = "-2147483647"
)

func (f *fixture) pods(path string) string {
	return "/api/v1/namespaces/" + f.namespace + "/pods" + path
}

// addReplica does the work of the controllers and the kubelet, which the cluster lacks.
func (f *fixture) addReplica(deployment, hash, suffix, phase, ready string) {
	name := deployment + "-" + hash + "-" + suffix
	f.admin(http.MethodPost, f.pods(""), fmt.Sprintf(`{metadata: {name: %s, labels: {a: b, pod-template-hash: %s},
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: %s-%[2]s, uid: x}]},
  spec: {nodeName: node, serviceAccountName: spillway, containers: [{name: c, image: none}]}}`, name, hash, deployment))
	f.admin(http.MethodPatch, f.pods("/"+name+"/status"), fmt.Sprintf(`{"status": {"phase": %q, "conditions": [{"type": "Ready", "status": %q}]}}`, phase, ready))
}

func (f *fixture) costs() map[string]string {
	var list struct {
		Items []struct {
			Metadata struct {
				Name        string
				Annotations map[string]string
			}
		}
	}
	f.Do(f.t, kubetest.Admin, http.MethodGet, f.pods(""), "", &list)
	costs := map[string]string{}
	for _, pod := range list.Items {
		if value, has := pod.Metadata.Annotations[cost]; has {
			costs[pod.Metadata.Name] = value
		}
	}
	return costs
}

func (f *fixture) allowDraining() {
	f.apply("rbac-drain.yaml")
	testenv.Eventually(f.t, time.Minute, "RBAC to take effect", func() bool {
		return f.Status(f.t, f.token, http.MethodGet, f.apps("statefulsets/worker"), "") == http.StatusOK
	})
}

func wantRoster(t *testing.T, p scaler.Provider, count int, want drain.Roster) {
	t.Helper()
	if got, err := p.(drain.Platform).Roster(t.Context(), count); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func marksTheDrainedPods(t *testing.T, f *fixture) {
	f.setReplicas("deployments", 4)
	for _, suffix := range []string{"a", "b", "c", "d"} {
		f.addReplica("worker", "h1", suffix, "Running", "True")
	}
	f.addReplica("web", "h1", "a", "Running", "True") // It has the same labels.
	f.admin(http.MethodPatch, f.pods("/worker-h1-a"), `{"metadata": {"annotations": {"`+cost+`": "5"}}}`)
	f.admin(http.MethodPatch, f.pods("/worker-h1-d"), `{"metadata": {"annotations": {"`+cost+`": "`+marked+`"}}}`)
	remove := func() error {
		return f.worker().(scaler.WorkerRemover).RemoveWorkers(t.Context(), providertest.Move(4, 2), []string{"worker-h1-b", "worker-h1-c", "web-h1-a"})
	}

	err := remove()
	if providertest.WantError(t, err, "rbac-drain.yaml"); !errors.Is(err, scaler.ErrNotApplied) || f.replicas("deployments") != 4 {
		t.Fatalf("without the role: got %v and %d replicas", err, f.replicas("deployments"))
	}

	f.allowDraining()
	var whenLowered map[string]string
	f.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPatch && r.URL.Path == f.apps("deployments/worker/scale") {
			whenLowered = f.costs()
		}
		return false
	})
	if err := remove(); err != nil || f.replicas("deployments") != 2 {
		t.Fatalf("got %v and %d replicas", err, f.replicas("deployments"))
	}
	if want := map[string]string{"worker-h1-a": "5", "worker-h1-b": marked, "worker-h1-c": marked}; !maps.Equal(whenLowered, want) {
		t.Errorf("when the count was lowered the costs were %v, want %v", whenLowered, want)
	}
}

func knowsTheOrderOfRemoval(t *testing.T, f *fixture) {
	f.allowDraining()
	f.addReplica("worker", "h1", "a", "Running", "True")
	f.addReplica("worker", "h1", "b", "Running", "False")
	f.addReplica("worker", "h1", "c", "Pending", "False")
	f.addReplica("worker", "h1", "d", "Running", "True")
	f.addReplica("worker", "h1", "evicted", "Failed", "False")
	f.addReplica("worker", "h0", "stopping", "Running", "True")
	f.admin(http.MethodDelete, f.pods("/worker-h0-stopping"), "")
	wantRoster(t, f.worker(), 5, drain.Roster{
		Fixed: []string{"missing pod 1", "worker-h1-c", "worker-h1-b"}, Choice: []string{"worker-h1-a", "worker-h1-d"}, Hint: true,
	})
	f.addReplica("worker", "h2", "a", "Running", "True")
	wantRoster(t, f.worker(), 5, drain.Roster{Unknown: "a rollout is under way"})

	f.admin(http.MethodPatch, f.apps("statefulsets/worker"), `{"spec": {"ordinals": {"start": 5}}}`)
	wantRoster(t, open(t, kubernetes.Config{StatefulSet: "worker", Kubeconfig: f.kubeconfig}), 2, drain.Roster{Fixed: []string{"worker-6", "worker-5"}})
}
