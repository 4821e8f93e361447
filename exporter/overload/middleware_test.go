package overload_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/spillway/spillway/exporter/overload"
)

func get(h http.Handler, path string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	return w
}

func TestMiddlewareRefusesByPriority(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fixed := overload.DefaultAdaptive()
		fixed.MaxBucketSize = 10
		l := newLimiter(t, overload.Config{
			Controller: fixed,
			RetryAfter: 1500 * time.Millisecond,
			Paths:      map[string]overload.Priority{"/healthz": overload.Exempt, "/pay/*": overload.High, "/pay/reports/*": overload.Low},
			Priority: func(r *http.Request) overload.Priority {
				if r.URL.Query().Has("vip") {
					return overload.High
				}
				return overload.Normal
			},
		})
		router := chi.NewRouter()
		router.Use(l.Middleware)
		router.Get("/*", func(http.ResponseWriter, *http.Request) {})
		admitAll(l, overload.Normal)

		for path, admitted := range map[string]bool{
			"/": false, "/?vip": true, "/healthz": true, "/healthz/": true, "/healthz/x": false, "/healthzx": false,
			"/pay": true, "/pay/card": true, "/payroll": false, "/pay/reports/1?vip": false, "/pay/../search": false,
		} {
			w := get(router, path)
			if refused := w.Code == http.StatusServiceUnavailable && w.Header().Get("Retry-After") == "2"; refused == admitted {
				t.Errorf("%s: status %d, Retry-After %q", path, w.Code, w.Header().Get("Retry-After"))
			}
		}
		expect(t, l, "requests_total admitted high", 3)
	})
}

func TestWhatAResponseCountsAs(t *testing.T) {
	for name, c := range map[string]struct {
		then func(http.ResponseWriter)
		want float64
	}{
		"an answer":        {func(w http.ResponseWriter) { _, _ = io.WriteString(w, "ok") }, 0.03},
		"a 503":            {func(w http.ResponseWriter) { w.WriteHeader(http.StatusServiceUnavailable) }, 0.2},
		"a 502":            {func(w http.ResponseWriter) { w.WriteHeader(http.StatusBadGateway) }, 0},
		"a panic":          {func(http.ResponseWriter) { panic("boom") }, 0.03},
		"work after a 200": {func(w http.ResponseWriter) { w.WriteHeader(http.StatusOK); time.Sleep(target) }, 0.13},
		"a 503 after hints": {func(w http.ResponseWriter) {
			w.WriteHeader(http.StatusEarlyHints)
			w.WriteHeader(http.StatusServiceUnavailable)
		}, 0.2},
		"an event stream": {func(w http.ResponseWriter) { w.(http.Flusher).Flush(); time.Sleep(9 * target) }, 0.03},
		"a download":      {func(w http.ResponseWriter) { _, _ = w.Write(make([]byte, 5000)); time.Sleep(9 * target) }, 0.03},
		"a hijack":        {func(w http.ResponseWriter) { _, _, _ = w.(http.Hijacker).Hijack(); time.Sleep(9 * target) }, 0.03},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := newLimiter(t, overload.Config{})
				go func() {
					defer func() {
						if panicked := recover() != nil; panicked != (name == "a panic") {
							t.Errorf("panicked: %v", panicked)
						}
					}()
					get(l.Middleware(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
						time.Sleep(30 * time.Millisecond)
						c.then(w)
					})), "/")
				}()
				time.Sleep(time.Second)
				expect(t, l, "latency_p90_seconds", c.want)
				expect(t, l, "in_flight_requests", 0)
			})
		})
	}
}

func TestAHandlerGetsTheBodyAndItsTrailers(t *testing.T) {
	r, err := http.ReadRequest(bufio.NewReader(strings.NewReader("POST /a HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\nSum: 7\r\n\r\n")))
	if err != nil {
		t.Fatal(err)
	}
	mux, got := http.NewServeMux(), ""
	mux.HandleFunc("/{name}", func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got = string(body) + r.Trailer.Get("Sum")
	})
	newLimiter(t, overload.Config{}).Middleware(mux).ServeHTTP(httptest.NewRecorder(), r)
	if got != "hi7" || r.Pattern != "/{name}" {
		t.Errorf("the handler got %q, and the pattern is %q", got, r.Pattern)
	}
}

func TestHandlersAreToldToDegradeWhileItSheds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLimiter(t, overload.Config{})
		degraded := func() (got bool) {
			get(l.Middleware(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { got = overload.Degraded(r.Context()) })), "/")
			return got
		}
		before := degraded()
		answer(t, l, 50, 3*target, overload.Done)
		time.Sleep(target)
		during := degraded()
		time.Sleep(3 * time.Second)
		if after := degraded(); before || !during || after {
			t.Errorf("degraded before: %v, during: %v, after: %v", before, during, after)
		}
	})
}

func TestAFormIsParsedAsWithoutTheLimiter(t *testing.T) {
	form := "a=" + strings.Repeat("b", 11<<20)
	for name, c := range map[string]struct {
		limit int64 // of an outer MaxBytesHandler
		want  string
	}{
		"a higher limit": {50 << 20, "<nil>"},
		"a lower limit":  {1 << 20, "http: request body too large"},
		"no limit":       {0, "http: POST too large"},
	} {
		var err error
		outerSawForm := false
		limited := newLimiter(t, overload.Config{}).Middleware(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { err = r.ParseForm() }))
		var handler http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			limited.ServeHTTP(w, r)
			outerSawForm = r.Form.Has("a") && r.PostForm.Has("a")
		})
		if c.limit > 0 {
			handler = http.MaxBytesHandler(handler, c.limit)
		}
		r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(form))
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		handler.ServeHTTP(httptest.NewRecorder(), r)
		if fmt.Sprint(err) != c.want || outerSawForm != (err == nil) {
			t.Errorf("%s: error %v, want %s; outer middleware saw the form: %v", name, err, c.want, outerSawForm)
		}
	}
}
