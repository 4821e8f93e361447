package notify_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/notifytest"
)

func TestRetriesBackOffAndKeepTheirID(t *testing.T) {
	with(t, "webhook", "token: abc", func(t *testing.T, r *rig) {
		r.Answer(append(slices.Repeat([]notifytest.Reply{{Status: http.StatusBadGateway}}, 8), notifytest.Reply{})...)
		p := r.start(late("worker"))
		r.hears(minute)
		if got, want := p.Problems(), "Notifications do not reach the receiver team: it answered 502 Bad Gateway"; !slices.Equal(got, []string{want}) {
			t.Errorf("the problems are %q, want %q", got, want)
		}
		p.fire()
		r.hears(10*minute, "Firing", "Resolved")
		if want := []time.Duration{2, 2, 4, 8, 16, 32, 60, 60, 70, 2}; !slices.EqualFunc(r.gaps(), want, func(a, b time.Duration) bool { return a/second == b }) {
			t.Errorf("the gaps were %v, want %d seconds", r.gaps(), want)
		}
		first, last := r.Requests()[0], r.Requests()[9]
		if first.JSON != last.JSON || last.Header.Get("Authorization") != "Bearer abc" || p.Problems() != nil {
			t.Errorf("the first try was %+v, the last %+v, and the problems are %q", first, last, p.Problems())
		}
		const counts = `
# HELP spillway_notification_attempts_total This replica's attempts at a message, by outcome: sent, retried or dropped.
# TYPE spillway_notification_attempts_total counter
spillway_notification_attempts_total{outcome="dropped",receiver="team"} 0
spillway_notification_attempts_total{outcome="retried",receiver="team"} 9
spillway_notification_attempts_total{outcome="sent",receiver="team"} 2
`
		if err := testutil.CollectAndCompare(p, strings.NewReader(counts), "spillway_notification_attempts_total"); err != nil {
			t.Error(err)
		}
	})
}

func TestAServicesOwnLimits(t *testing.T) {
	const limits = "X-Sentry-Rate-Limits"
	for _, c := range []struct {
		kind          string
		status        int
		header, value string
		wait          time.Duration
	}{
		{"slack", 429, "Retry-After", "90", 90 * second},
		{"slack", 429, "Retry-After", "NaN", 2 * second},
		{"webhook", 503, "Retry-After", "Sat, 01 Jan 2000 00:05:02 GMT", 5 * minute},
		{"sentry", 429, "", "", minute},
		{"sentry", 429, "Retry-After", "10", 10 * second},
		{"sentry", 429, limits, "600:transaction:key, 119.5:default;error:organization:quota", 2 * minute},
		{"sentry", 200, limits, "40::organization", 40 * second},
		{"sentry", 200, limits, "600:transaction;session:key", 2 * second},
	} {
		with(t, c.kind, "", func(t *testing.T, r *rig) {
			r.Answer(notifytest.Reply{Status: c.status, Header: http.Header{c.header: {c.value}}})
			r.start(alert("A", "critical"), alert("B", "warning"))
			r.start(alert("A", "critical"), alert("B", "warning"))
			if r.hears(6*minute, ": A.", ": B."); r.gaps()[0] != c.wait {
				t.Errorf("%+v: the next request came after %s", c, r.gaps()[0])
			}
		})
	}
}

func TestARejectedMessageIsNotRetried(t *testing.T) {
	for status, code := range map[int]string{400: "invalid_payload", 403: "action_prohibited", 404: "no_service", 410: "channel_is_archived"} {
		with(t, "slack", "", func(t *testing.T, r *rig) {
			r.Answer(notifytest.Reply{Status: status, Body: code})
			p := r.start(late("worker"))
			if r.hears(14 * minute); len(r.Requests()) != 1 || !strings.Contains(strings.Join(p.Problems(), ""), code) {
				t.Errorf("%d requests, and the problems %q, want one with %s", len(r.Requests()), p.Problems(), code)
			}
			r.hears(2*minute, "Firing") // It still fires, and the channel may be back.
		})
	}
}

func TestNewsIsKeptForADay(t *testing.T) {
	for downtime, want := range map[time.Duration][]string{23 * time.Hour: {"Firing", "Resolved"}, 25 * time.Hour: nil} {
		with(t, "slack", "", func(_ *testing.T, r *rig) {
			r.Answer(slices.Repeat([]notifytest.Reply{{Status: http.StatusBadGateway}}, 100)...)
			p := r.start(late("worker"))
			r.pass(minute)
			p.fire()
			r.pass(minute)
			p.stop()
			r.pass(downtime)
			r.Answer(notifytest.Reply{Status: http.StatusBadGateway})
			r.start()
			r.hears(20*minute, want...)
		})
	}
}

func TestErrorsShowNoPartOfTheURL(t *testing.T) {
	serve := func(start func(*httptest.Server), h http.HandlerFunc) string {
		s := httptest.NewUnstartedServer(h)
		s.Config.ErrorLog = log.New(io.Discard, "", 0)
		start(s)
		t.Cleanup(s.Close)
		return s.URL
	}
	plain := (*httptest.Server).Start
	const path = "/hook/very_secret"
	for base, want := range map[string]string{
		"http://" + testenv.FreeAddr(t):                        "connection refused",
		serve((*httptest.Server).StartTLS, nil):                "its TLS certificate is not trusted, has expired, or is for another host",
		strings.Replace(serve(plain, nil), "http", "https", 1): "its URL says https, but it speaks plain HTTP",
		serve(plain, func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, "Cannot POST "+r.URL.Path, http.StatusNotFound)
		}): "it answered 404 Not Found",
		serve(plain, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "very_secret", http.StatusForbidden) }): "it answered 403 Forbidden",
		serve(plain, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, path+"/", http.StatusFound) }):    "it answered 302 Found, and a redirect is not followed",
		serve(plain, func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, "POST "+path+" HTTP/1.1\r\n\r\n")
			_ = conn.Close()
		}): "the connection ended without a valid reply",
	} {
		if err := receiver(t, "kind: webhook, url: '"+base+path+"'").Test(t.Context(), nil, time.Now()); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
