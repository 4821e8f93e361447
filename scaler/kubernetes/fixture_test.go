package kubernetes_test

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/kubetest"
	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/kubernetes"
)

// A fixture is a new namespace with the shipped RBAC file applied, and a
// Deployment and a StatefulSet of one replica under the names worker and web.
type fixture struct {
	*kubetest.Cluster
	t                *testing.T
	namespace, token string
	// kubeconfig holds Spillway's token. It leads through a proxy, where an
	// interceptor can act first, and returns true if it has answered.
	kubeconfig  string
	interceptor atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

func newFixture(t *testing.T, c *kubetest.Cluster) *fixture {
	t.Helper()
	var namespace struct{ Metadata struct{ Name string } }
	c.Do(t, kubetest.Admin, http.MethodPost, "/api/v1/namespaces", "metadata: {generateName: test-}", &namespace)
	f := &fixture{Cluster: c, t: t, namespace: namespace.Metadata.Name}
	for _, resource := range []string{"deployments", "statefulsets"} {
		for _, name := range []string{"worker", "web"} {
			f.admin(http.MethodPost, f.apps(resource), `{metadata: {name: `+name+`}, spec: {replicas: 1, selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: none}]}}}}`)
		}
	}
	f.applyRBAC()

	target, _ := url.Parse(c.URL)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.Transport = c.Transport
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := f.interceptor.Load(); intercept == nil || !(*intercept)(w, r) {
			forward.ServeHTTP(w, r)
		}
	}))
	proxy.TLS = &tls.Config{Certificates: []tls.Certificate{c.Certificate}}
	proxy.StartTLS()
	t.Cleanup(proxy.Close)
	f.kubeconfig = c.Kubeconfig(t, proxy.URL, f.namespace, "{token: "+f.token+"}")
	return f
}

func (f *fixture) applyRBAC() {
	f.apply("rbac.yaml")
	f.token = f.Token(f.t, f.namespace, "spillway")
	f.awaitStatus(http.StatusOK)
}

// apply creates the objects in one of the shipped files.
func (f *fixture) apply(name string) {
	file, err := os.ReadFile(filepath.Join(testenv.Root(), "deploy", "kubernetes", name))
	if err != nil {
		f.t.Fatal(err)
	}
	for document := range strings.SplitSeq(string(file), "\n---\n") {
		var head struct {
			APIVersion string `yaml:"apiVersion"`
			Kind       string `yaml:"kind"`
		}
		if err := yaml.Unmarshal([]byte(document), &head); err != nil {
			f.t.Fatal(err)
		}
		root := "/apis/"
		if head.APIVersion == "v1" {
			root = "/api/"
		}
		f.admin(http.MethodPost, root+head.APIVersion+"/namespaces/"+f.namespace+"/"+strings.ToLower(head.Kind)+"s?fieldValidation=Strict", document)
	}
}

// awaitStatus waits for the authorizer, which learns of roles a little late.
func (f *fixture) awaitStatus(want int) {
	testenv.Eventually(f.t, time.Minute, "RBAC to take effect", func() bool {
		return f.Status(f.t, f.token, http.MethodGet, f.apps("deployments/worker/scale"), "") == want
	})
}

func (f *fixture) unbind() {
	f.admin(http.MethodDelete, "/apis/rbac.authorization.k8s.io/v1/namespaces/"+f.namespace+"/rolebindings/spillway", "")
	f.awaitStatus(http.StatusForbidden)
}

func (f *fixture) apps(path string) string {
	return "/apis/apps/v1/namespaces/" + f.namespace + "/" + path
}

func (f *fixture) admin(method, path, body string) {
	f.Do(f.t, kubetest.Admin, method, path, body, nil)
}

func (f *fixture) replicas(resource string) int {
	var object struct{ Spec struct{ Replicas int } }
	f.Do(f.t, kubetest.Admin, http.MethodGet, f.apps(resource+"/worker"), "", &object)
	return object.Spec.Replicas
}

func (f *fixture) setReplicas(resource string, n int) {
	f.admin(http.MethodPatch, f.apps(resource+"/worker"), fmt.Sprintf(`{"spec": {"replicas": %d}}`, n))
}

func (f *fixture) intercept(first func(http.ResponseWriter, *http.Request) bool) {
	f.interceptor.Store(&first)
}

// beforeWrites runs do between the provider's read and each of its writes,
// which it counts from 1.
func (f *fixture) beforeWrites(do func(write int32)) *atomic.Int32 {
	writes := new(atomic.Int32)
	f.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodGet {
			do(writes.Add(1))
		}
		return false
	})
	return writes
}

func (f *fixture) worker() scaler.Provider {
	return open(f.t, kubernetes.Config{Deployment: "worker", Kubeconfig: f.kubeconfig})
}

func open(t *testing.T, cfg kubernetes.Config) scaler.Provider {
	t.Helper()
	p, err := kubernetes.New(cfg, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return p
}
