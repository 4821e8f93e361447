package sourcetest

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"
)

// A Link passes connections on to a server. Cutting it is an outage for its own
// clients only, so other tests can go on with the same server.
type Link struct {
	// Addr is the host:port to use in place of the server's.
	Addr string

	mu sync.Mutex
	// up ends when the link is cut.
	up  context.Context
	cut context.CancelFunc
}

// NewLink returns a link to the server at host:port, which lasts as long as the test.
func NewLink(t testing.TB, server string) *Link {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l := &Link{Addr: listener.Addr().String()}
	l.restore()
	t.Cleanup(func() {
		_ = listener.Close()
		l.Cut()
	})
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go l.forward(client, server)
		}
	}()
	return l
}

// Cut closes all connections, and each new one until restore is called.
func (l *Link) Cut() (restore func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut()
	return l.restore
}

func (l *Link) restore() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.up, l.cut = context.WithCancel(context.Background())
}

func (l *Link) forward(client net.Conn, addr string) {
	defer func() { _ = client.Close() }()
	l.mu.Lock()
	open, hangUp := context.WithCancel(l.up)
	l.mu.Unlock()
	defer hangUp()
	server, err := new(net.Dialer).DialContext(open, "tcp", addr)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		hangUp()
	}
	go pass(client, server)
	go pass(server, client)
	<-open.Done()
}
