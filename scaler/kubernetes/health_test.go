package kubernetes_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/scaler"
)

// reportsHealth writes each pod's status as a kubelet would, since the cluster has none.
func reportsHealth(t *testing.T, f *fixture) {
	pods := "/api/v1/namespaces/" + f.namespace + "/pods"
	ago := func(d time.Duration) string { return `"` + time.Now().Add(-d).UTC().Format(time.RFC3339) + `"` }
	container := func(fields string) string {
		return `{"phase": "Running", "containerStatuses": [{"name": "c", "image": "none", ` + fields + `}]}`
	}
	running := container(`"state": {"running": {}}`)
	// A start in the future stays recent however slow the machine is.
	crashedBefore := func(started time.Duration) string {
		return container(`"restartCount": 3, "state": {"running": {"startedAt": ` + ago(started) + `}},
			"lastState": {"terminated": {"exitCode": 1, "startedAt": ` + ago(time.Hour) + `, "finishedAt": ` + ago(time.Hour-3*time.Second) + `}}`)
	}
	reporter := f.worker().(scaler.HealthReporter)
	for i, c := range []struct {
		label, status string
		// want is of this pod and all before it.
		want scaler.Health
	}{
		{"b", running, scaler.Health{Alive: 1}},
		{"other", running, scaler.Health{Alive: 1}},
		{"b", `{"phase": "Failed", "reason": "Evicted"}`, scaler.Health{Alive: 1}},
		{"b", crashedBefore(time.Minute), scaler.Health{Alive: 2}},
		{"b", `{"phase": "Pending"}`, scaler.Health{Alive: 2, Reason: "Pending"}},
		{"b", container(`"started": false, "state": {"running": {}}`), scaler.Health{Alive: 2, Reason: "Starting"}},
		{"b", `{"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}`, scaler.Health{Alive: 2, Reason: "Unschedulable"}},
		{"b", crashedBefore(-time.Hour), scaler.Health{Alive: 2, Failing: 1, Reason: "CrashLoopBackOff"}},
		{"b", container(`"state": {"waiting": {"reason": "CrashLoopBackOff"}}`), scaler.Health{Alive: 2, Failing: 2, Reason: "CrashLoopBackOff"}},
		{"b", container(`"state": {"waiting": {"reason": "ImagePullBackOff"}}`), scaler.Health{Alive: 2, Failing: 3, Reason: "ImagePullBackOff"}},
	} {
		name := fmt.Sprint("pod-", i)
		f.admin(http.MethodPost, pods, `{metadata: {name: `+name+`, labels: {a: `+c.label+`}}, spec: {serviceAccountName: spillway, containers: [{name: c, image: none}]}}`)
		f.admin(http.MethodPatch, pods+"/"+name+"/status", `{"status": `+c.status+`}`)
		testenv.Eventually(t, 30*time.Second, fmt.Sprintf("%+v after %s", c.want, name), func() bool {
			got, err := reporter.Health(t.Context())
			return err == nil && got == c.want
		})
	}

	f.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/pods") {
			w.WriteHeader(http.StatusForbidden)
		}
		return strings.HasSuffix(r.URL.Path, "/pods")
	})
	if _, err := reporter.Health(t.Context()); !errors.Is(err, scaler.ErrRejected) || !strings.Contains(err.Error(), "list on pods") {
		t.Errorf("without the right to list pods: %v", err)
	}
}
