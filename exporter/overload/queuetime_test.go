package overload_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter/overload"
)

func TestQueueTimeIsReadAsRoutersSendIt(t *testing.T) {
	start := func(values ...string) http.Header { return http.Header{"X-Request-Start": values} }
	for name, c := range map[string]struct {
		header http.Header
		length int64
		want   float64
	}{
		"Heroku":              {start("1799999999750"), 0, 0.25},
		"nginx":               {start("t=1799999999.750"), 0, 0.25},
		"Apache":              {start("t=1799999999750000 D=12"), 0, 0.25},
		"Render":              {start("1799999999750000000"), 0, 0.25},
		"whole seconds":       {start("1799999998"), 0, 2},
		"X-Queue-Start":       {http.Header{"X-Queue-Start": {"t=1799999999750"}}, 0, 0.25},
		"both headers":        {http.Header{"X-Queue-Start": {"1799999990"}, "X-Request-Start": {"1799999999750"}}, 0, 0.25},
		"after a client's":    {start("1799999990", "1799999991, t=1799999999.750"), 0, 0.25},
		"a short body":        {start("1799999999750"), 200, 0.25},
		"an upload":           {start("1799999998"), 7000, 0},
		"a chunked upload":    {start("1799999998"), -1, 0},
		"a clock ahead":       {start("1800000005"), 0, 0},
		"a clock an hour off": {start("1799996400"), 0, 0},
		"not a number":        {start("NaN"), 0, 0},
		"infinity":            {start("Inf"), 0, 0},
		"a long value":        {start(strings.Repeat("9", 500)), 0, 0},
		"an empty value":      {start(""), 0, 0},
		"no header":           {nil, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			now := time.Unix(1_800_000_000, 0)
			l := newLimiter(t, overload.Config{Now: func() time.Time { return now }})
			r := httptest.NewRequest(http.MethodPost, "/", nil)
			r.Header, r.ContentLength = c.header, c.length
			l.Middleware(http.NotFoundHandler()).ServeHTTP(httptest.NewRecorder(), r)
			now = now.Add(time.Second)
			expect(t, l, "queue_time_p90_seconds", c.want)
			now = now.Add(time.Second)
			expect(t, l, "queue_time_p90_seconds", 0)
		})
	}
}

func TestQueueTimeCausesNoShedding(t *testing.T) {
	eachController(t, func(t *testing.T, l *overload.Limiter) {
		for range 200 {
			r := httptest.NewRequest(http.MethodGet, "/", nil)
			r.Header.Set("X-Request-Start", fmt.Sprint(time.Now().Add(-20*time.Second).Unix()))
			l.Middleware(http.NotFoundHandler()).ServeHTTP(httptest.NewRecorder(), r)
			time.Sleep(100 * time.Millisecond)
		}
		expect(t, l, "queue_time_p90_seconds", 20.9)
		expect(t, l, "latency_p90_seconds", 0)
		expect(t, l, "requests_total rejected normal", 0)
		expect(t, l, "degraded", 0)
	})
}
