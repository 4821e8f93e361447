package proxy_test

import (
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/testenv"
)

// A corked connection keeps what is written, so that several TLS records can arrive as one packet.
type corked struct {
	net.Conn
	held *[]byte // nil while it is not corked
}

func (c *corked) Write(p []byte) (int, error) {
	if c.held == nil {
		return c.Conn.Write(p)
	}
	*c.held = append(*c.held, p...)
	return len(p), nil
}

type corkListener struct{ net.Listener }

func (l corkListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return &corked{Conn: conn}, err
}

func TestAnAppBehindTLS(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE sets the trusted roots only on Linux")
	}
	app := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/stray" {
			fmt.Fprint(w, r.RemoteAddr)
			return
		}
		conn, _, _ := http.NewResponseController(w).Hijack()
		t.Cleanup(func() { _ = conn.Close() })
		raw, packet := conn.(interface{ NetConn() net.Conn }).NetConn().(*corked), []byte{}
		raw.held = &packet
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
		fmt.Fprint(conn, "HTTP/1.1 418 Stray\r\nContent-Length: 0\r\n\r\n")
		_, _ = raw.Conn.Write(packet)
	}))
	app.Listener = corkListener{app.Listener}
	app.StartTLS()
	t.Cleanup(app.Close)
	root := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: app.Certificate().Raw})
	t.Setenv("SSL_CERT_FILE", testenv.WriteFile(t, t.TempDir(), "root.pem", string(root)))

	url, _ := startProxy(t, app.URL, roomy())
	client := dial(t, url)
	_, first := client.say(get).answer()
	if status, second := client.say(get).answer(); status != http.StatusOK || second != first {
		t.Errorf("status %d, over the connections %s and %s", status, first, second)
	}
	client.say("GET /stray HTTP/1.1\nHost: a\n\n").answer()
	if status, _ := client.say(get).answer(); status != http.StatusOK {
		t.Errorf("after stray bytes, status %d", status)
	}

	misnamed, _ := startProxy(t, strings.Replace(app.URL, "127.0.0.1", "localhost", 1), roomy())
	if status, _ := fetch(t, misnamed, "/"); status != http.StatusBadGateway {
		t.Errorf("with a certificate for another name, status %d", status)
	}
}
