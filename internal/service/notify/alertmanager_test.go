package notify_test

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/spillway/spillway/internal/service/notify"
	"github.com/spillway/spillway/internal/service/store"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/rules"
)

func TestAgainstARealAlertmanager(t *testing.T) {
	var mu sync.Mutex
	routed := map[string]bool{}
	pager := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		routed[gjson.GetBytes(body, `[status,commonLabels.alertname,commonLabels.environment,commonAnnotations.description]`).Raw] = true
	}))
	t.Cleanup(pager.Close)
	routes := func(want string) {
		t.Helper()
		testenv.Eventually(t, time.Minute, "Alertmanager to route "+want, func() bool {
			mu.Lock()
			defer mu.Unlock()
			return routed[want]
		})
	}
	am := testenv.StartAlertmanager(t, `
route: {receiver: pager, group_by: [alertname], group_wait: 0s, group_interval: 1s}
receivers: [{name: pager, webhook_configs: [{url: "`+pager.URL+`"}]}]`)

	if err := receiver(t, "kind: alertmanager, environment: test, url: '"+am.URL+"/api/v2/alerts'").Test(t.Context(), nil, time.Now()); err != nil {
		t.Fatal(err)
	}
	routes(`["firing","SpillwayTest","test","The receiver team works. Nothing is wrong."]`)

	// The clock begins in the past, so that the wait for an alert's end can be skipped.
	var behind atomic.Int64
	behind.Store(int64(minute))
	n := notify.New(notify.Options{
		Store: &store.Memory{}, Logger: slog.New(slog.DiscardHandler), Now: func() time.Time { return time.Now().Add(-time.Duration(behind.Load())) },
	})
	n.SetReceivers([]*notify.Receiver{receiver(t, "kind: alertmanager, environment: staging, url: '"+am.URL+"/'")})
	n.SetAlerts([]rules.Alert{late("worker")}, nil)
	run(t, n)
	routes(`["firing","SpillwayJobsLate","staging","About target worker."]`)
	n.SetAlerts(nil, nil)
	behind.Store(0)
	routes(`["resolved","SpillwayJobsLate","staging","About target worker."]`)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestAlertmanagerHearsOfAnAlertAgainBeforeItExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lifetimes []time.Duration
		n := notify.New(notify.Options{
			Store: &store.Memory{}, Logger: slog.New(slog.DiscardHandler), Now: time.Now,
			Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
				body, err := io.ReadAll(r.Body)
				lifetimes = append(lifetimes, time.Until(gjson.GetBytes(body, "0.endsAt").Time()))
				return httptest.NewRecorder().Result(), err
			}),
		})
		n.SetReceivers([]*notify.Receiver{receiver(t, "kind: alertmanager, url: 'http://127.0.0.1:1'")})
		n.SetAlerts([]rules.Alert{late("worker")}, nil)
		stop := run(t, n)
		time.Sleep(10 * minute)
		if stop(); !slices.Equal(lifetimes, slices.Repeat([]time.Duration{5 * minute}, 10)) {
			t.Errorf("in ten minutes it was sent with the lifetimes %v, want 5m each minute", lifetimes)
		}
	})
}
