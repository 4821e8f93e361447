package proxy

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// An upload sends a request's body to the app, while the answer may already be coming back.
type upload struct {
	request *http.Request
	client  *http.ResponseController
	app     *appConn
	stall   time.Duration

	moved    atomic.Pointer[time.Time] // When the last part came; nil before the first.
	received atomic.Bool               // The client has sent all of it.
	done     chan struct{}             // The next two fields may be read once this is closed.
	sent     bool                      // All of it has gone to the app.
	fault    int                       // The status for a client that was at fault, or 0.

	mu      sync.Mutex // orders the changes to the client's read deadline
	stopped bool
}

func (u *upload) run(buf []byte) {
	for chunked := isChunked(u.request); !u.received.Load(); {
		n, err := u.read(buf)
		if now := time.Now(); n > 0 {
			u.moved.Store(&now)
		}
		if chunked && n > 0 {
			fmt.Fprintf(u.app.out, "%x\r\n%s\r\n", n, buf[:n])
		} else {
			_, _ = u.app.out.Write(buf[:n]) // Flush returns the first error.
		}
		if chunked && u.received.Load() {
			maps.DeleteFunc(u.request.Trailer, func(name string, _ []string) bool { return isDegradedHeader(name) })
			fmt.Fprint(u.app.out, "0\r\n")
			_ = u.request.Trailer.Write(u.app.out)
			fmt.Fprint(u.app.out, "\r\n")
		}
		if err != nil {
			_ = u.app.Close() // The app must not wait for the rest.
			return
		}
		if u.app.out.Flush() != nil {
			return // The app has stopped reading, but its answer may be on the way.
		}
	}
	u.sent = true
}

// read returns no error at the body's end.
func (u *upload) read(buf []byte) (int, error) {
	deadline := time.Now().Add(u.stall)
	u.mu.Lock()
	if !u.stopped {
		_ = u.client.SetReadDeadline(deadline)
	}
	u.mu.Unlock()
	n, err := u.request.Body.Read(buf)
	switch {
	case err == nil:
	case errors.Is(err, io.EOF):
		u.received.Store(true)
		return n, nil
	case !time.Now().Before(deadline):
		u.fault = http.StatusRequestTimeout
	case !errors.Is(err, os.ErrDeadlineExceeded):
		u.fault = http.StatusBadRequest
	}
	return n, err
}

// wait reports whether the whole body has gone to the app within the limit.
func (u *upload) wait(limit time.Duration) bool {
	select {
	case <-u.done:
		return u.sent
	case <-time.After(limit):
		return false
	}
}

// finish waits for as long as the body moves, and reports whether all of it has gone
// to the app. No part comes from the client until the app has taken the one before.
func (u *upload) finish() bool {
	for left := u.stall; left > 0; {
		select {
		case <-u.done:
			return u.sent
		case <-time.After(left):
		}
		moved := u.moved.Load()
		if moved == nil {
			break
		}
		left = u.stall - time.Since(*moved)
	}
	return false
}

// stop ends the upload, once the app's connection is closed. No body may be read after its handler returns.
func (u *upload) stop() {
	u.mu.Lock()
	if u.stopped = true; !u.received.Load() {
		_ = u.client.SetReadDeadline(time.Now())
	}
	u.mu.Unlock()
	<-u.done
}
