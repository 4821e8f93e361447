package proxy_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/common/expfmt"

	"github.com/spillway/spillway/exporter/overload"
	"github.com/spillway/spillway/internal/testenv"
)

func TestAStalledUploadHoldsNoToken(t *testing.T) {
	t.Parallel()
	a := overload.DefaultAdaptive()
	a.MaxBucketSize = 1
	reading := make(chan struct{})
	url, limiter := startProxy(t, serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if _, err := r.Body.Read(make([]byte, 1)); err == nil {
			reading <- struct{}{}
			_, _ = io.Copy(io.Discard, r.Body)
		}
	}), overload.Config{TargetLatency: time.Minute, Controller: a})
	for range 4 {
		for _, start := range []string{"Content-Length: 9\n\na", chunked + "1\na\n", "Expect: 100-continue\nContent-Length: 9\n\na"} {
			dial(t, url).say(post + start)
			select {
			case <-reading:
			case <-time.After(20 * time.Second):
				t.Fatalf("%q did not reach the app", start)
			}
			testenv.Eventually(t, 20*time.Second, "the upload to give up its token", func() bool {
				got, _ := testutil.CollectAndFormat(limiter, expfmt.TypeTextPlain, "spillway_overload_in_flight_requests")
				return strings.HasSuffix(string(got), "} 0\n")
			})
		}
	}
	if status, _ := fetch(t, url, "/"); status != http.StatusOK {
		t.Errorf("beside twelve stalled uploads, status %d", status)
	}
}

func TestAnUploadGoesOnAfterAnEarlySuccess(t *testing.T) {
	testenv.Slow(t, "seconds for its uploads")
	t.Parallel()
	for name, answer := range map[string]string{
		"with a length":    "Content-Length: 2\n\nok",
		"in chunks":        chunked + "2\nok\n0\n\n",
		"closing":          "Connection: close\nContent-Length: 2\n\nok",
		"ended by a close": "\nok",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			upstream, accept := listen(t)
			url, _ := startProxyWithin(t, upstream, roomy(), stallAfter(longStall))
			client, app := dial(t, url).say(post+"Content-Length: 16\n\na"), accept()
			app.hear("\n\na")
			if app.say("HTTP/1.1 202 Accepted\n" + answer); name == "ended by a close" {
				_ = app.CloseWrite()
			}
			client.trickle(15)
			_ = client.CloseWrite()
			app.hear(strings.Repeat("a", 15))
			if status, body := client.answer(); status != http.StatusAccepted || body != "ok" {
				t.Errorf("the client got %d %q", status, body)
			}
		})
	}
}

func TestAnEarlySuccessEndsWhenItsUploadDoesNotMove(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		sent  string
		stall time.Duration
	}{
		"the client stalls":      {"Content-Length: 9\n\na", stall},
		"the app reads no more":  {"Content-Length: 32000000\n\n" + strings.Repeat("a", 32000000), stall},
		"no body was called for": {"Expect: 100-continue\nContent-Length: 9\n\n", time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			upstream, accept := listen(t)
			limits := stallAfter(c.stall)
			limits.Continue = time.Minute
			url, _ := startProxyWithin(t, upstream, roomy(), limits)
			client := dial(t, url)
			go client.say(post + c.sent)
			app := accept()
			app.hear("\n\n")
			app.say(ok + chunked + "2\nok\n0\n\n")
			client.hear("ok\n0\n\n")
		})
	}
}
