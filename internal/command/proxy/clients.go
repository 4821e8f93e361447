package proxy

import (
	"container/list"
	"net"
	"net/http"
	"sync"
)

// A clientListener bounds the connections that the limiter cannot see: those
// with no request under way. Unfinished headers hold far more memory than
// silence does, so they have a lower bound of their own.
type clientListener struct {
	*net.TCPListener
	idle, unfinished boundedConns
}

func (l *clientListener) Accept() (net.Conn, error) {
	conn, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	return &clientConn{TCPConn: conn, listener: l}, nil
}

// A clientConn needs no lock: net/http never reads while it changes the state.
type clientConn struct {
	*net.TCPConn
	listener         *clientListener
	idle, unfinished *list.Element // its places, or nil
	begun            bool          // Part of the next request has come.
}

func (c *clientConn) Read(p []byte) (int, error) {
	if c.idle == nil {
		return c.TCPConn.Read(p)
	}
	if c.begun && c.unfinished == nil {
		c.unfinished = c.listener.unfinished.add(c)
	}
	c.begun = true
	return c.TCPConn.Read(p)
}

// trackClient relies on net/http, which calls a connection active only once its headers are whole.
func trackClient(conn net.Conn, state http.ConnState) {
	c := conn.(*clientConn)
	c.listener.idle.remove(c.idle)
	c.listener.unfinished.remove(c.unfinished)
	c.idle, c.unfinished, c.begun = nil, nil, false
	if state == http.StateNew || state == http.StateIdle {
		c.idle = c.listener.idle.add(c)
	}
}

// boundedConns is a set of connections that makes room by closing its oldest.
type boundedConns struct {
	limit int

	mu    sync.Mutex
	conns list.List
}

func (b *boundedConns) add(conn net.Conn) *list.Element {
	var oldest net.Conn
	b.mu.Lock()
	place := b.conns.PushBack(conn)
	if b.conns.Len() > b.limit {
		oldest = b.conns.Remove(b.conns.Front()).(net.Conn)
	}
	b.mu.Unlock()
	if oldest != nil {
		_ = oldest.Close()
	}
	return place
}

func (b *boundedConns) remove(place *list.Element) {
	if place != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.conns.Remove(place) // It does nothing if add has removed it.
	}
}
