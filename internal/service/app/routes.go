package app

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/spillway/spillway/internal/base/httpx"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/manual"
	"github.com/spillway/spillway/scaler"
)

// Handler returns all routes.
func (a *App) Handler() http.Handler {
	readToken, writeToken := a.opts.Env.Get("SPILLWAY_READ_TOKEN"), a.opts.Env.Get("SPILLWAY_WEBHOOK_TOKEN")
	r := httpx.NewRouter(readToken, func(req *http.Request) prometheus.Gatherer {
		families := a.scrape(req.Context(), scrapeTimeout(req)).Families
		return prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) { return families, nil })
	})
	a.statusRoutes(r.With(keepBrowserLogin, httpx.RequireReadToken(readToken)))
	r.Get("/docs/*", manual.Serve)

	write := r.With(keepBrowserLogin, httpx.RequireWriteToken(writeToken), a.observeAfter)
	write.Post("/-/reload", func(w http.ResponseWriter, _ *http.Request) {
		if err := a.Reload(); err != nil {
			httpx.Error(w, http.StatusBadRequest, err.Error())
			return
		}
		httpx.JSON(w, http.StatusOK, map[string]string{"status": "reloaded"})
	})
	if a.scaler != nil {
		r.Method(http.MethodPost, "/webhook", a.scaler.Receiver(writeToken))
		write.Post("/api/v1/targets/{name}/pause", a.pause)
		write.Post("/api/v1/targets/{name}/resume", change("resumed", a.scaler.Resume))
		write.Post("/api/v1/targets/{name}/pin", a.pin)
		write.Post("/api/v1/targets/{name}/unpin", change("unpinned", a.scaler.Unpin))
		write.Post("/api/v1/targets/{name}/forget", change("forgotten", a.scaler.Forget))
	}
	return r
}

// scrapeTimeout leaves a margin of the scraper's timeout for the reply, so that a
// source that hangs shows as down, and the other sources still show.
func scrapeTimeout(r *http.Request) time.Duration {
	seconds, err := strconv.ParseFloat(r.Header.Get("X-Prometheus-Scrape-Timeout-Seconds"), 64)
	if err != nil || !(seconds > 0) {
		seconds = 10
	}
	timeout := time.Duration(min(seconds, 60) * float64(time.Second))
	return timeout - min(timeout/4, 500*time.Millisecond)
}

// pause takes its expiry from the query, or from a body such as {"for": "1h"}.
func (a *App) pause(w http.ResponseWriter, r *http.Request) {
	body := struct {
		For string `json:"for"`
	}{r.URL.Query().Get("for")}
	if !readBody(w, r, &body, `{"for": "1h"}`) {
		return
	}
	d, err := expiry(body.For)
	if err != nil {
		httpx.Error(w, http.StatusBadRequest, err.Error())
		return
	}
	change("paused", func(ctx context.Context, name string) error { return a.scaler.Pause(ctx, name, d) })(w, r)
}

// readBody decodes a request's body, if it has one. If that fails, it has replied.
func readBody[T any](w http.ResponseWriter, r *http.Request, into *T, example string) bool {
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, 4096))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil && !errors.Is(err, io.EOF) {
		httpx.Error(w, http.StatusBadRequest, "want no body, or one such as "+example)
		return false
	}
	return true
}

// expiry returns 0 for none.
func expiry(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	d, err := setting.Duration("for", text)
	if err == nil && d == 0 {
		err = setting.Invalid("for", text, "more than 0, or nothing for no expiry")
	}
	return d, err
}

func change(done string, do func(ctx context.Context, name string) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := do(r.Context(), chi.URLParam(r, "name")); err != nil {
			refuseChange(w, err)
			return
		}
		httpx.JSON(w, http.StatusOK, map[string]string{"status": done})
	}
}

func refuseChange(w http.ResponseWriter, err error) {
	code := http.StatusServiceUnavailable
	switch {
	case errors.Is(err, scaler.ErrUnknownTarget):
		code = http.StatusNotFound
	case errors.Is(err, scaler.ErrPinRefused):
		code = http.StatusConflict
	}
	httpx.Error(w, code, err.Error())
}
