package release_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

// pools are what the targets of testdata/state/spillway.yml scale. The target
// "worker" is on Heroku, "script" in a file, and the rest are on one server, which
// speaks both the http provider's protocol and Kubernetes's.
type pools struct {
	site *site

	mu     sync.Mutex
	counts map[string]int
	// beforeReply runs once a write of the http provider has been applied.
	beforeReply func()
}

func newPools(s *site) *pools {
	p := &pools{site: s, counts: map[string]int{}, beforeReply: func() {}}
	mux := http.NewServeMux()
	mux.HandleFunc("/pools/{name}/{operation}", p.serveHTTP)
	mux.HandleFunc("/apis/apps/v1/namespaces/shop/deployments/{name}/scale", p.serveKubernetes)
	server := httptest.NewServer(mux)
	s.t.Cleanup(server.Close)
	s.env = append(s.env, "POOLS="+server.URL+"/pools")
	s.kubeconfig(server.URL)
	return p
}

func (p *pools) serveHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var change struct{ Workers int }
	if r.Method == http.MethodPost && json.NewDecoder(r.Body).Decode(&change) == nil {
		p.counts[r.PathValue("name")] = change.Workers
		p.beforeReply()
	}
	fmt.Fprint(w, p.counts[r.PathValue("name")])
}

func (p *pools) serveKubernetes(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var patch struct{ Spec struct{ Replicas int } }
	if r.Method == http.MethodPatch && json.NewDecoder(r.Body).Decode(&patch) == nil {
		p.counts[r.PathValue("name")] = patch.Spec.Replicas
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"kind":"Scale","metadata":{"resourceVersion":"1"},"spec":{"replicas":%d}}`, p.counts[r.PathValue("name")])
}

func (p *pools) onNextWrites(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.beforeReply = do
}

// set changes a count as a person would.
func (p *pools) set(name string, count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch name {
	case "worker":
		p.site.heroku.SetQuantity(count)
	case "script":
		write(p.site.t, filepath.Join(p.site.dir, "count"), strconv.Itoa(count))
	default:
		p.counts[name] = count
	}
}

func (p *pools) count(name string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch name {
	case "worker":
		return p.site.heroku.Quantity()
	case "script":
		text, _ := os.ReadFile(filepath.Join(p.site.dir, "count"))
		count, _ := strconv.Atoi(strings.TrimSpace(string(text)))
		return count
	}
	return p.counts[name]
}
