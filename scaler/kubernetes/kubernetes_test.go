package kubernetes_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/kubetest"
	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/internal/providertest"
	"github.com/spillway/spillway/scaler/kubernetes"
)

func TestAgainstARealAPIServer(t *testing.T) {
	cluster := kubetest.Start(t)
	for resource, cfg := range map[string]kubernetes.Config{"deployments": {Deployment: "worker"}, "statefulsets": {StatefulSet: "worker"}} {
		t.Run("contract of "+resource, func(t *testing.T) {
			providertest.Run(t, func(t *testing.T) providertest.Pool { return pool(newFixture(t, cluster), resource, cfg) })
		})
	}
	for name, test := range map[string]func(*testing.T, *fixture){
		"conflicts are retried, a few times": retriesConflicts,
		"another's count is left alone":      respectsOthers,
		"the role allows nothing more":       allowsNothingMore,
		"refusals name the cause":            namesCauses,
		"nonsense is never a count":          refusesNonsense,
		"ways to name the cluster":           findsTheCluster,
		"credential plugins":                 runsPlugins,
		"pods that are alive, or why not":    reportsHealth,
		"drained pods are marked":            marksTheDrainedPods,
		"the order of removal":               knowsTheOrderOfRemoval,
	} {
		t.Run(name, func(t *testing.T) { test(t, newFixture(t, cluster)) })
	}
}

func pool(f *fixture, resource string, cfg kubernetes.Config) providertest.Pool {
	cfg.Kubeconfig = f.kubeconfig
	return providertest.Pool{
		Provider: open(f.t, cfg), Refuse: f.unbind, Secret: f.token,
		Count: func() int { return f.replicas(resource) },
		Set:   func(n int) { f.setReplicas(resource, n) },
		Hang:  func() { f.beforeWrites(func(int32) { <-f.t.Context().Done() }) },
		Break: func() {
			f.intercept(func(w http.ResponseWriter, _ *http.Request) bool {
				w.WriteHeader(http.StatusServiceUnavailable)
				return true
			})
		},
	}
}

func retriesConflicts(t *testing.T, f *fixture) {
	touch := func(write int32) {
		f.admin(http.MethodPatch, f.apps("deployments/worker"), fmt.Sprintf(`{"metadata": {"labels": {"n": "%d"}}}`, write))
	}
	writes := f.beforeWrites(func(write int32) { touch(min(write, 2)) }) // A repeated label changes nothing.
	if err := f.worker().ScaleUp(t.Context(), providertest.Move(1, 2)); err != nil || writes.Load() != 3 || f.replicas("deployments") != 2 {
		t.Errorf("got %v after %d writes, want the third to succeed", err, writes.Load())
	}
	writes = f.beforeWrites(touch)
	if err := f.worker().ScaleUp(t.Context(), providertest.Move(2, 3)); err == nil || providertest.Certain(err) || writes.Load() != 4 {
		t.Errorf("got %v after %d writes, want a passing fault after 4", err, writes.Load())
	}
}

func respectsOthers(t *testing.T, f *fixture) {
	writes := f.beforeWrites(func(int32) { f.setReplicas("deployments", 7) })
	for range 2 { // The change comes during the first call, and so before the second.
		err := f.worker().ScaleUp(t.Context(), providertest.Move(1, 2))
		providertest.WantError(t, err, "someone else changed it from 1 to 7")
		if n := f.replicas("deployments"); n != 7 || writes.Load() != 1 || providertest.Certain(err) {
			t.Errorf("got %v and %d replicas after %d writes, want 7 after 1", err, n, writes.Load())
		}
	}
}

func allowsNothingMore(t *testing.T, f *fixture) {
	rules := func() []string {
		var review struct {
			Status struct {
				ResourceRules, NonResourceRules []struct{ Verbs, APIGroups, Resources, ResourceNames, NonResourceURLs []string }
			}
		}
		f.Do(t, f.token, http.MethodPost, "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", "spec: {namespace: "+f.namespace+"}", &review)
		var all []string
		for _, rule := range slices.Concat(review.Status.ResourceRules, review.Status.NonResourceRules) {
			all = append(all, fmt.Sprint(rule))
		}
		return all
	}
	for _, call := range [][2]string{
		{http.MethodGet, f.apps("deployments")},
		{http.MethodGet, f.apps("deployments/worker")},
		{http.MethodPatch, f.apps("deployments/worker")},
		{http.MethodDelete, f.apps("statefulsets/worker")},
		{http.MethodPatch, f.apps("deployments/web/scale")},
		{http.MethodGet, "/api/v1/namespaces/" + f.namespace + "/secrets"},
		{http.MethodGet, "/apis/apps/v1/namespaces/default/deployments/worker/scale"},
	} {
		if status := f.Status(t, f.token, call[0], call[1], "{}"); status != http.StatusForbidden {
			t.Errorf("%s got %d, want 403", call, status)
		}
	}
	bound := rules()
	f.unbind()
	everybody := rules()
	granted := slices.DeleteFunc(bound, func(rule string) bool { return slices.Contains(everybody, rule) })
	slices.Sort(granted)
	if want := []string{"{[get patch] [apps] [deployments/scale statefulsets/scale] [worker] []}", "{[list] [] [pods] [] []}"}; !slices.Equal(granted, want) {
		t.Errorf("the file grants %s, want %s", granted, want)
	}
}

func namesCauses(t *testing.T, f *fixture) {
	f.admin(http.MethodDelete, f.apps("statefulsets/worker"), "")
	for want, cfg := range map[string]kubernetes.Config{
		`"worker" not found: check the name`: {StatefulSet: "worker", Kubeconfig: f.kubeconfig},
		"get and patch on deployments/scale": {Deployment: "web", Kubeconfig: f.kubeconfig},
		"credentials are wrong":              {Deployment: "worker", Kubeconfig: f.Kubeconfig(t, f.URL, f.namespace, "{token: wrong}")},
	} {
		_, err := open(t, cfg).Workers(t.Context())
		if providertest.WantError(t, err, want, f.namespace); !errors.Is(err, scaler.ErrRejected) {
			t.Errorf("got %v, want ErrRejected", err)
		}
	}
}

func refusesNonsense(t *testing.T, f *fixture) {
	for _, body := range []string{"", "{}", "<html>", `{"kind": "Scale", "spec": {"replicas": "1"}}`} {
		f.intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			fmt.Fprint(w, body)
			return true
		})
		_, err := f.worker().Workers(t.Context())
		providertest.WantError(t, err, "not a Scale")
	}
}

func findsTheCluster(t *testing.T, f *fixture) {
	t.Setenv("KUBECONFIG", f.Kubeconfig(t, f.URL, "default", "{token: "+f.token+"}"))
	p := open(t, kubernetes.Config{Deployment: " worker ", Namespace: f.namespace, Context: "test"})
	if n, err := p.Workers(t.Context()); n != 1 || err != nil {
		t.Errorf("Workers() = %d, %v; want 1", n, err)
	}
	for want, cfg := range map[string]kubernetes.Config{
		`context "staging" does not exist`: {Deployment: "worker", Context: "staging"},
		`namespace is "a/b"`:               {Deployment: "worker", Namespace: "a/b"},
	} {
		_, err := kubernetes.New(cfg, slog.New(slog.DiscardHandler))
		providertest.WantError(t, err, want)
	}
}

func runsPlugins(t *testing.T, f *fixture) {
	const version = "client.authentication.k8s.io/v1"
	withPlugin := func(script string) scaler.Provider {
		user := fmt.Sprintf("{exec: {apiVersion: %s, interactiveMode: Never, command: sh, args: [-c, %q]}}", version, script)
		return open(t, kubernetes.Config{Deployment: "worker", Kubeconfig: f.Kubeconfig(t, f.URL, f.namespace, user)})
	}
	login := fmt.Sprintf(`echo '{"apiVersion": %q, "kind": "ExecCredential", "status": {"token": %q}}'`, version, f.token)
	if n, err := withPlugin(login).Workers(t.Context()); n != 1 || err != nil {
		t.Errorf("Workers() = %d, %v; want 1", n, err)
	}

	// This one hangs until the test's directory goes, and then leaves a sign.
	dir := t.TempDir()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := withPlugin(fmt.Sprintf(`exec 2>&-; cd %q; for i in $(seq 300); do [ -d "$PWD" ] || exit; sleep 0.1; done; touch waited`, dir)).Workers(ctx)
	if _, waited := os.Stat(filepath.Join(dir, "waited")); !errors.Is(err, context.DeadlineExceeded) || waited == nil {
		t.Errorf("got %v, want the deadline to end the call while the plugin hangs", err)
	}
}

func TestBadSettings(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("KUBECONFIG", filepath.Join(dir, "absent"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	broken := filepath.Join(dir, "broken")
	if err := os.WriteFile(broken, []byte("users: [{user: {token: hunter2"), 0o600); err != nil {
		t.Fatal(err)
	}
	for want, cfg := range map[string]kubernetes.Config{
		`deployment is "" and statefulset is ""`: {},
		"want exactly one":                       {Deployment: "a", StatefulSet: "b"},
		`deployment is "deployment/worker"`:      {Deployment: "deployment/worker"},
		`statefulset is ".."`:                    {StatefulSet: ".."},
		"found no cluster":                       {Deployment: "worker"},
		"missing: no such file":                  {Deployment: "worker", Kubeconfig: filepath.Join(dir, "missing")},
		"broken":                                 {Deployment: "worker", Kubeconfig: broken},
	} {
		_, err := kubernetes.New(cfg, slog.New(slog.DiscardHandler))
		if providertest.WantError(t, err, want); strings.Contains(err.Error(), "hunter2") {
			t.Errorf("error %q holds the token", err)
		}
	}
}

func TestIdentity(t *testing.T) {
	with := func(server, token string, cfg kubernetes.Config) scaler.Provider {
		cfg.Kubeconfig = testenv.WriteFile(t, t.TempDir(), "config", fmt.Sprintf(`{current-context: c,
  contexts: [{name: c, context: {cluster: k, user: u, namespace: jobs}}],
  clusters: [{name: k, cluster: {server: %q}}], users: [{name: u, user: {token: %s}}]}`, server, token))
		p, err := kubernetes.New(cfg, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	const server = "https://127.0.0.1:1"
	worker := kubernetes.Config{Deployment: "worker"}
	providertest.WantIdentities(t,
		[]scaler.Provider{with(server, "old", worker), with(server+"/", "rotated", kubernetes.Config{Deployment: "worker", Namespace: "jobs", Context: "c"})},
		[]scaler.Provider{with("https://127.0.0.1:2", "old", worker)},
		[]scaler.Provider{with(server+"/clusters/two", "old", worker)},
		[]scaler.Provider{with(server, "old", kubernetes.Config{Deployment: "worker", Namespace: "other"})},
		[]scaler.Provider{with(server, "old", kubernetes.Config{Deployment: "mailer"})},
		[]scaler.Provider{with(server, "old", kubernetes.Config{StatefulSet: "worker"})})
}
