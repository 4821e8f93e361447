package httpx

import (
	"fmt"
	"net/http"

	"github.com/go-chi/chi/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/collectors/version"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// NewRouter returns the routes that every Spillway server has: /-/healthy,
// /-/ready and /metrics, which serves what metrics returns beside the process's own.
func NewRouter(readToken string, metrics func(*http.Request) prometheus.Gatherer) chi.Router {
	process := prometheus.NewRegistry()
	process.MustRegister(version.NewCollector("spillway"), collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	r := chi.NewRouter()
	// A server is ready once it listens. A source that is down is for an alert to
	// report: taking the exporter out of service would hide it.
	for _, state := range []string{"healthy", "ready"} {
		answer := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, "Spillway is %s.\n", state) }
		r.Get("/-/"+state, answer)
		r.Head("/-/"+state, answer)
	}
	r.With(RequireReadToken(readToken)).Get("/metrics", func(w http.ResponseWriter, req *http.Request) {
		promhttp.HandlerFor(prometheus.Gatherers{metrics(req), process}, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}).ServeHTTP(w, req)
	})
	return r
}
