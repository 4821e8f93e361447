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
