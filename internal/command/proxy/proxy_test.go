package proxy_test

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/common/expfmt"

	"github.com/spillway/spillway/exporter/overload"
	"github.com/spillway/spillway/internal/command/proxy"
	"github.com/spillway/spillway/internal/testenv"
)

func serve(t testing.TB, h http.HandlerFunc) string {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

func startProxy(t testing.TB, upstream string, c overload.Config) (string, *overload.Limiter) {
	t.Helper()
	limits := proxy.DefaultLimits()
	limits.Continue = time.Minute // A busy machine must not look like an app that ignores Expect.
	return startProxyWithin(t, upstream, c, limits)
}

func startProxyWithin(t testing.TB, upstream string, c overload.Config, limits proxy.Limits) (string, *overload.Limiter) {
	t.Helper()
	u, err := proxy.ParseUpstream(upstream)
	if err != nil {
		t.Fatal(err)
	}
	limiter, err := overload.New(c)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := proxy.New(u, limiter, limits, slog.New(slog.DiscardHandler))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return "http://" + listener.Addr().String(), limiter
}

// send writes a GET with the header lines as given, and returns the reply and its connection.
func send(t *testing.T, url, path string, headers ...string) (*http.Response, *bufio.ReadWriter) {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	fmt.Fprintf(conn, "GET %s HTTP/1.1\r\n%s\r\n\r\n", path, strings.Join(append(headers, "Host: shop.example"), "\r\n"))
	rw := bufio.NewReadWriter(bufio.NewReader(conn), bufio.NewWriter(conn))
	resp, err := http.ReadResponse(rw.Reader, nil)
	if err != nil {
		t.Fatal(err)
	}
	return resp, rw
}

func fetch(t *testing.T, url, path string, headers ...string) (int, string) {
	t.Helper()
	resp, _ := send(t, url, path, headers...)
	defer func() { _ = resp.Body.Close() }()
	body, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(body)
}

func echo(w http.ResponseWriter, r *http.Request) {
	fmt.Fprintln(w, r.Host, r.RequestURI)
	_ = r.Header.Write(w)
}

func TestTheAppSeesTheRequestAsItCame(t *testing.T) {
	url, _ := startProxy(t, serve(t, echo), overload.Config{TargetLatency: time.Minute})
	_, got := fetch(t, url, "/a%2Fb//c?x=1;y=%zz", "X-Forwarded-For: 192.0.2.1", "X-Forwarded-Proto: https", "Spillway-Degraded: 1", "spillway_degraded: 1")
	want := "shop.example /a%2Fb//c?x=1;y=%zz\nX-Forwarded-For: 192.0.2.1, 127.0.0.1\r\nX-Forwarded-Host: shop.example\r\nX-Forwarded-Proto: https\r\n"
	if got != want {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestAClientCannotHideTheDegradedHeader(t *testing.T) {
	w := overload.DefaultWelshCuller()
	w.Requests = 1
	url, limiter := startProxy(t, serve(t, echo), overload.Config{TargetLatency: time.Minute, Controller: w})
	ticket, _ := limiter.Admit(overload.Normal)
	ticket.Record(overload.Overloaded)
	if _, got := fetch(t, url, "/", "Connection: Spillway-Degraded", "Spillway-Degraded: 0"); !strings.Contains(got, "\nSpillway-Degraded: 1\r") || strings.Contains(got, ": 0") {
		t.Errorf("the app saw %q", got)
	}
}

func TestAHeaderGivesPriorityButNoExemption(t *testing.T) {
	a := overload.DefaultAdaptive()
	a.MaxBucketSize = 1
	url, limiter := startProxy(t, serve(t, echo), overload.Config{TargetLatency: time.Minute, Controller: a, Priority: proxy.PriorityFromHeader("x-priority")})
	limiter.Admit(overload.Normal)
	for values, want := range map[string]int{"HIGH": 200, "exempt": 503, "low": 503, "high\r\nX-Priority: normal": 503} {
		if got, _ := fetch(t, url, "/", "X-Priority: "+values); got != want {
			t.Errorf("%q: status %d, want %d", values, got, want)
		}
	}
}

func TestStreamsWorkAndHoldNoToken(t *testing.T) {
	url, limiter := startProxy(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/events" {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintln(w, "data: first")
			w.(http.Flusher).Flush()
			<-r.Context().Done()
			return
		}
		conn, rw, _ := http.NewResponseController(w).Hijack()
		defer func() { _ = conn.Close() }()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		_, _ = io.Copy(conn, rw)
	}), overload.Config{TargetLatency: time.Minute})

	events, _ := send(t, url, "/events") //nolint:bodyclose // It has no end, and its connection is closed.
	if line, err := bufio.NewReader(events.Body).ReadString('\n'); line != "data: first\n" {
		t.Errorf("the event is %q (%v)", line, err)
	}
	upgrade, socket := send(t, url, "/socket", "Connection: Upgrade", "Upgrade: websocket") //nolint:bodyclose // It has none.
	fmt.Fprintln(socket, "ping")
	_ = socket.Flush()
	if line, err := socket.ReadString('\n'); upgrade.StatusCode != http.StatusSwitchingProtocols || line != "ping\n" {
		t.Errorf("status %d, echo %q (%v)", upgrade.StatusCode, line, err)
	}
	if got, _ := testutil.CollectAndFormat(limiter, expfmt.TypeTextPlain, "spillway_overload_in_flight_requests"); !strings.HasSuffix(string(got), "} 0\n") {
		t.Errorf("with two open streams:\n%s", got)
	}
}

func TestADeadUpstreamGives502AndRecoversAtOnce(t *testing.T) {
	addr := testenv.FreeAddr(t)
	url, _ := startProxy(t, "http://"+addr, overload.Config{TargetLatency: time.Minute})
	expectAll := func(want int) {
		for i := range 150 {
			if got, body := testenv.Get(t, url); got != want {
				t.Fatalf("request %d: %d %s, want %d", i, got, body, want)
			}
		}
	}
	expectAll(http.StatusBadGateway)
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	app := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(echo)}}
	app.Start()
	defer app.Close()
	expectAll(http.StatusOK)
}
