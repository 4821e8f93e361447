package proxy_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter/overload"
)

// A wire is one end of a connection, for tests that care about the very bytes.
type wire struct {
	*net.TCPConn
	t  testing.TB
	in *bufio.Reader
}

func newWire(t testing.TB, conn net.Conn, err error) *wire {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(25 * time.Second)) // Before the proxy's own timeout for headers.
	return &wire{conn.(*net.TCPConn), t, bufio.NewReader(conn)}
}

func dial(t testing.TB, url string) *wire {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	return newWire(t, conn, err)
}

// say writes text, with each line ended as HTTP ends it.
func (w *wire) say(text string) *wire {
	fmt.Fprint(w, strings.ReplaceAll(text, "\n", "\r\n"))
	return w
}

// hear reads up to the end of want, and returns what it read.
func (w *wire) hear(want string) string {
	w.t.Helper()
	var got []byte
	for !strings.HasSuffix(string(got), want) {
		c, err := w.in.ReadByte()
		if err != nil {
			w.t.Fatalf("waited for %q, and got %q: %v", want, got, err)
		}
		if c != '\r' {
			got = append(got, c)
		}
	}
	return string(got)
}

// rest reads until the other end closes.
func (w *wire) rest() string {
	w.t.Helper()
	got, err := io.ReadAll(w.in)
	if timeout, ok := err.(net.Error); ok && timeout.Timeout() { //nolint:errorlint // ReadAll wraps nothing.
		w.t.Fatalf("the connection is still open, after %.200q", got)
	}
	return strings.ReplaceAll(string(got), "\r", "")
}

// answer reads a whole answer.
func (w *wire) answer() (status int, body string) {
	w.t.Helper()
	resp, err := http.ReadResponse(w.in, nil)
	if err != nil {
		w.t.Fatal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	text, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(text)
}

// listen returns the URL of an app that the test plays by hand, and a function that takes its next connection.
func listen(t testing.TB) (url string, accept func() *wire) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return "http://" + listener.Addr().String(), func() *wire {
		t.Helper()
		_ = listener.SetDeadline(time.Now().Add(20 * time.Second))
		conn, err := listener.Accept()
		return newWire(t, conn, err)
	}
}

func roomy() overload.Config { return overload.Config{TargetLatency: time.Minute} }

// connect sends text through a new proxy, and returns both ends.
func connect(t *testing.T, text string) (client, app *wire) {
	t.Helper()
	upstream, accept := listen(t)
	url, _ := startProxy(t, upstream, roomy())
	return dial(t, url).say(text), accept()
}
