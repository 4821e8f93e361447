package app

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/spillway/spillway/internal/base/httpx"
	"github.com/spillway/spillway/internal/service/status"
)

const (
	// A request for the status reads the sources, unless a scrape or a tick began
	// to within freshFor. It waits for that read no longer than refreshWait.
	freshFor    = 1500 * time.Millisecond
	refreshWait = 2 * time.Second
	// readTimeout is the longest that a read of Spillway's own accord may take.
	readTimeout = 10 * time.Second
)

// statusRoutes mounts the page and the JSON behind it.
func (a *App) statusRoutes(r chi.Router) {
	r = r.With(middleware.SetHeader("Cache-Control", "no-store"), middleware.Compress(1))
	r.Method(http.MethodGet, "/", status.Page())
	r.Get("/api/v1/targets", func(w http.ResponseWriter, req *http.Request) {
		a.freshen(req.Context())
		facts := a.facts()
		facts.FindQueues = req.URL.Query().Get("queues")
		httpx.JSON(w, http.StatusOK, facts.Report())
	})
	r.Get("/api/v1/report", a.serveReport)
	r.Get("/api/v1/load", a.serveLoad)
	r.Get("/api/v1/targets/{name}/samples", func(w http.ResponseWriter, req *http.Request) {
		name := chi.URLParam(req, "name")
		a.freshen(req.Context())
		if samples, ok := a.history.Samples(name); ok {
			httpx.JSON(w, http.StatusOK, map[string][]status.Sample{"samples": samples})
		} else {
			httpx.Error(w, http.StatusNotFound, fmt.Sprintf("no target named %.64q has been measured", name))
		}
	})
}

// keepBrowserLogin answers the page's requests with 403 in place of 401, after
// which a browser would forget the read token, or ask for it in words of its own.
func keepBrowserLogin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Requested-With") == "status page" {
			w = forbidding{w}
		}
		next.ServeHTTP(w, r)
	})
}

type forbidding struct{ http.ResponseWriter }

func (w forbidding) WriteHeader(code int) {
	if code == http.StatusUnauthorized {
		code = http.StatusForbidden
	}
	w.ResponseWriter.WriteHeader(code)
}

// freshen sees to it that the latest reading is recent. A source that hangs must
// not hang the page, so its read goes on behind the reply.
func (a *App) freshen(ctx context.Context) {
	if _, at := a.history.Latest(); a.opts.Now().Sub(at) < freshFor {
		return
	}
	select {
	case <-a.refreshing.DoChan("", func() (any, error) { return a.scrape(context.WithoutCancel(ctx), readTimeout), nil }):
	case <-time.After(refreshWait):
	case <-ctx.Done():
	}
}

func (a *App) facts() status.Facts {
	p := a.parts.Load()
	f := status.Facts{
		Now: a.opts.Now(), Config: p.cfg, Watchers: p.watchers, Measures: a.opts.Exporter,
		Notices: append(a.notices(p.cfg), a.journalNotices()...),
		Alerts:  *a.firing.Load(), Rules: status.NewRuleResults(a.loop.TickedAt(), a.loop.Recorded),
	}
	f.Reading, _ = a.history.Latest()
	if err := a.reloadErr.Load(); err != nil {
		f.ReloadErr = *err
	}
	if a.scaler == nil {
		return f
	}
	f.Mode, f.Evaluator, f.Targets, f.Abandoned = a.mode, a.opts.Evaluator, a.scaler.Status(), a.scaler.Abandoned()
	f.Budgets = a.scaler.Budgets()
	if a.opts.Evaluator != Embedded {
		f.Pipeline = &status.Pipeline{Since: a.began, Failover: a.opts.Evaluator == Failover}
		f.Pipeline.Last, f.Pipeline.Alive = a.scaler.Heartbeat()
	}
	return f
}
