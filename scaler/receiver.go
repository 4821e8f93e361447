package scaler

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/prometheus/alertmanager/template"

	"github.com/spillway/spillway/internal/base/httpx"
)

const (
	maxWebhookBytes  = 4 << 20
	maxWebhookAlerts = 2000
)

// Receiver returns the handler for the webhooks of Alertmanager and Grafana. It
// answers 5xx only if sending the same request again can help.
func (s *Scaler) Receiver(token string) http.Handler {
	return chi.Chain(s.countReplies, httpx.RequireWriteToken(token)).HandlerFunc(s.receive)
}

func (s *Scaler) countReplies(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := middleware.NewWrapResponseWriter(w, r.ProtoMajor)
		next.ServeHTTP(reply, r)
		s.metrics.webhooks.WithLabelValues(strconv.Itoa(reply.Status())).Inc()
		if reply.Status() == http.StatusUnauthorized || reply.Status() == http.StatusForbidden {
			s.opts.Logger.Warn("Refused a webhook", "reason", "its token is wrong, or SPILLWAY_WEBHOOK_TOKEN is unset", "from", r.RemoteAddr)
		}
	})
}

func (s *Scaler) receive(w http.ResponseWriter, r *http.Request) {
	alerts, status, err := readAlerts(w, r)
	if err != nil {
		s.opts.Logger.Warn("Refused a webhook", "reason", err, "from", r.RemoteAddr)
		httpx.Error(w, status, err.Error())
		return
	}

	// Targets are served side by side, so that a slow one delays no other.
	byTarget := map[string][]int{}
	for i, a := range alerts {
		byTarget[a.Labels["target"]] = append(byTarget[a.Labels["target"]], i)
	}
	results := make([]Result, len(alerts))
	var wg sync.WaitGroup
	for _, indexes := range byTarget {
		wg.Go(func() {
			for _, i := range indexes {
				if a := alerts[i]; a.Status == "firing" {
					results[i] = s.Handle(r.Context(), a.Labels, a.Annotations)
				} else {
					results[i] = s.report(nil, decision{}, refuse(outcomeIgnored, "only a firing alert acts"))
				}
			}
		})
	}
	wg.Wait()

	for _, result := range results {
		if result.Outcome.retryable() {
			status = http.StatusServiceUnavailable
		}
	}
	httpx.JSON(w, status, map[string][]Result{"results": results})
}

// readAlerts returns a request's alerts, or the status and reason of its refusal.
func readAlerts(w http.ResponseWriter, r *http.Request) ([]template.Alert, int, error) {
	errTooLarge := fmt.Errorf("the body is larger than %d MiB, which is the limit", maxWebhookBytes>>20)
	if r.ContentLength > maxWebhookBytes {
		return nil, http.StatusRequestEntityTooLarge, errTooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxWebhookBytes))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, http.StatusRequestEntityTooLarge, errTooLarge
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, http.StatusRequestTimeout, errors.New("the body arrived too slowly")
	} else if err != nil {
		return nil, http.StatusBadRequest, fmt.Errorf("read the body: %w", err)
	}

	// Alerts are counted before they are decoded: an empty one is 3 bytes here,
	// and a hundred times that in memory.
	var count struct {
		Alerts []struct{} `json:"alerts"`
	}
	if json.Unmarshal(body, &count) == nil && len(count.Alerts) > maxWebhookAlerts {
		return nil, http.StatusRequestEntityTooLarge, fmt.Errorf("the request holds %d alerts, and the limit is %d", len(count.Alerts), maxWebhookAlerts)
	} else if count.Alerts == nil || len(count.Alerts) > maxWebhookAlerts {
		return nil, http.StatusBadRequest, errors.New(`not an Alertmanager webhook: want a JSON object with a list "alerts"`)
	}
	var data template.Data
	if err := json.Unmarshal(body, &data); err != nil {
		return nil, http.StatusBadRequest, fmt.Errorf("not an Alertmanager webhook: %.200s", strings.TrimPrefix(err.Error(), "json: "))
	}
	for i, a := range data.Alerts {
		if a.Status != "firing" && a.Status != "resolved" {
			return nil, http.StatusBadRequest, fmt.Errorf("alert %d has the status %s: want firing or resolved", i, quote(a.Status))
		}
	}
	return data.Alerts, http.StatusOK, nil
}
