package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/url"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	dialTimeout = 5 * time.Second
	maxPooled   = 1024
	// Gunicorn closes an idle connection after 2 seconds, and a POST sent at that moment is lost.
	maxPooledTime = 1500 * time.Millisecond
)

// An appConn is a connection to the app, with its buffers.
type appConn struct {
	net.Conn
	socket syscall.RawConn
	in     *bufio.Reader
	out    *bufio.Writer
	// beforeRead is called when in has run dry, and may have to wait for the app.
	beforeRead func() error
	received   int       // bytes, since the present head began
	pooled     time.Time // zero for a new connection
}

func (c *appConn) Read(p []byte) (int, error) {
	if err := c.beforeRead(); err != nil {
		return 0, err
	}
	n, err := c.Conn.Read(p)
	c.received += n
	return n, err
}

// quiet reports whether the app has neither closed the connection nor sent
// more than its last answer. Such bytes would pass for the next client's answer.
func (c *appConn) quiet() bool {
	var one [1]byte
	if secure, ok := c.Conn.(*tls.Conn); ok {
		// Past its deadline, a read returns only what TLS has read ahead.
		_ = c.SetReadDeadline(time.Unix(1, 0))
		_, err := secure.Read(one[:])
		if c.SetReadDeadline(time.Time{}) != nil || !errors.Is(err, os.ErrDeadlineExceeded) {
			return false
		}
	}
	var readErr error
	err := c.socket.Control(func(fd uintptr) { _, readErr = syscall.Read(int(fd), one[:]) })
	return err == nil && errors.Is(readErr, syscall.EAGAIN) && c.in.Buffered() == 0
}

// A pool keeps connections to the app between requests.
type pool struct {
	address string
	tls     *tls.Config // nil for plain HTTP

	mu       sync.Mutex
	idle     []*appConn // the oldest first
	sweeping bool
}

func newPool(upstream *url.URL) *pool {
	p := &pool{address: net.JoinHostPort(upstream.Hostname(), cmp.Or(upstream.Port(), upstream.Scheme))}
	if upstream.Scheme == "https" {
		p.tls = &tls.Config{ServerName: upstream.Hostname()}
	}
	return p
}

func (p *pool) get(ctx context.Context) (*appConn, error) {
	for c := p.pop(); c != nil; c = p.pop() {
		if time.Since(c.pooled) < maxPooledTime && c.quiet() {
			return c, nil
		}
		_ = c.Close()
	}
	return p.dial(ctx)
}

func (p *pool) pop() *appConn {
	p.mu.Lock()
	defer p.mu.Unlock()
	n := len(p.idle)
	if n == 0 {
		return nil
	}
	c := p.idle[n-1]
	p.idle = slices.Delete(p.idle, n-1, n)
	return c
}

func (p *pool) dial(ctx context.Context) (*appConn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", p.address)
	if err != nil {
		return nil, err
	}
	socket, err := conn.(*net.TCPConn).SyscallConn()
	if err == nil && p.tls != nil {
		secure := tls.Client(conn, p.tls)
		conn, err = secure, secure.HandshakeContext(ctx)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	c := &appConn{Conn: conn, socket: socket, out: bufio.NewWriter(conn)}
	c.in = bufio.NewReader(c)
	return c, nil
}

func (p *pool) put(c *appConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == maxPooled {
		_ = c.Close()
		return
	}
	c.pooled, c.beforeRead = time.Now(), nil
	p.idle = append(p.idle, c)
	if !p.sweeping {
		p.sweeping = true
		time.AfterFunc(maxPooledTime, p.sweep)
	}
}

// sweep closes the connections that are too old to use.
func (p *pool) sweep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = slices.DeleteFunc(p.idle, func(c *appConn) bool {
		old := time.Since(c.pooled) >= maxPooledTime
		if old {
			_ = c.Close()
		}
		return old
	})
	if p.sweeping = len(p.idle) > 0; p.sweeping {
		time.AfterFunc(maxPooledTime, p.sweep)
	}
}
