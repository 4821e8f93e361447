package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	bufferSize    = 32 << 10
	maxAnswerHead = 1 << 20
	// uploadGrace lets an upload's goroutine finish, so that its connection can be used again.
	uploadGrace = 50 * time.Millisecond
)

// A forwarder passes requests to the app, and its answers back.
type forwarder struct {
	pool         *pool
	host, prefix string
	limits       Limits
	logger       *slog.Logger
	complain     rate.Sometimes
	buffers      sync.Pool
}

func (f *forwarder) buffer() *[bufferSize]byte {
	if buf, ok := f.buffers.Get().(*[bufferSize]byte); ok {
		return buf
	}
	return new([bufferSize]byte)
}

// An exchange is one request and its answer.
type exchange struct {
	*forwarder
	w      http.ResponseWriter
	r      *http.Request
	client *http.ResponseController

	app       *appConn
	unwatch   func() bool // Until it is called, a client that leaves closes app.
	upload    *upload     // nil until the body is asked for
	heard     bool        // The app has sent a whole head.
	answering bool        // The final head has been read.
	unflushed bool
}

func (f *forwarder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	clear(w.Header())
	x := &exchange{forwarder: f, w: w, r: r, client: http.NewResponseController(w)}
	defer x.hangUp()
	answer, err := x.ask(f.pool.get) //nolint:bodyclose // Closing would read it to its end. hangUp closes its connection.
	if err != nil && x.mayRepeat() {
		x.hangUp()
		answer, err = x.ask(f.pool.dial) //nolint:bodyclose // As above.
	}
	switch {
	case err != nil:
		x.fail(err)
	case answer.StatusCode != http.StatusSwitchingProtocols:
		x.relay(answer)
	default:
		if err := x.tunnel(answer); err != nil {
			x.fail(err)
		}
	}
}

// mayRepeat reports whether a request that changes nothing met a connection that the app was just closing.
func (x *exchange) mayRepeat() bool {
	switch x.r.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace:
		return x.app != nil && !x.app.pooled.IsZero() && !x.heard && x.app.received == 0 && !hasBody(x.r) && x.r.Context().Err() == nil
	}
	return false
}

// ask sends the request, passes on interim answers, and returns the head of the final one.
func (x *exchange) ask(connect func(context.Context) (*appConn, error)) (*http.Response, error) {
	app, err := connect(x.r.Context())
	if err != nil {
		return nil, err
	}
	x.app, app.beforeRead, app.received = app, x.beforeRead, 0
	x.unwatch = context.AfterFunc(x.r.Context(), func() { _ = app.Close() })
	if err := x.writeHead(app.out, x.r); err != nil {
		return nil, err
	}
	// net/http has refused every expectation but 100-continue.
	expects := hasBody(x.r) && x.r.ProtoAtLeast(1, 1) && x.r.Header.Get("Expect") != ""
	if !expects {
		x.startUpload()
	}
	for {
		if expects && x.upload == nil && x.silentFor(x.limits.Continue) {
			x.inform(http.StatusContinue, nil)
		}
		answer, err := http.ReadResponse(app.in, x.r)
		switch {
		case err != nil:
			return nil, err
		case answer.StatusCode < http.StatusContinue:
			return nil, fmt.Errorf("it sent the status %d", answer.StatusCode)
		case answer.StatusCode >= http.StatusOK, answer.StatusCode == http.StatusSwitchingProtocols:
			x.heard, x.answering = true, true
			return answer, nil
		}
		x.heard, app.received = true, 0
		x.inform(answer.StatusCode, answer.Header)
	}
}

func (x *exchange) silentFor(wait time.Duration) bool {
	_ = x.app.SetReadDeadline(time.Now().Add(wait))
	_, err := x.app.in.Peek(1)
	_ = x.app.SetReadDeadline(time.Time{})
	return errors.Is(err, os.ErrDeadlineExceeded)
}

// inform sends an interim answer, which HTTP/1.0 does not have.
func (x *exchange) inform(status int, header http.Header) {
	if x.r.ProtoAtLeast(1, 1) {
		x.allowWrite()
		copyEndToEnd(x.w.Header(), header)
		x.w.WriteHeader(status)
		clear(x.w.Header())
	}
	if status == http.StatusContinue {
		x.startUpload()
	}
}

func (x *exchange) startUpload() {
	if x.upload != nil || !hasBody(x.r) {
		return
	}
	u := &upload{request: x.r, client: x.client, app: x.app, stall: x.limits.Stall, done: make(chan struct{})}
	x.upload = u
	go func() {
		defer close(u.done)
		buf := x.buffer()
		defer x.buffers.Put(buf)
		u.run(buf[:])
	}()
}

// beforeRead bounds the app's head. After that, it sends the client all that
// has come so far: a stream is not held back, and a short answer takes one write.
func (x *exchange) beforeRead() error {
	if !x.answering && x.app.received > maxAnswerHead {
		return errors.New("its headers are over 1 MiB")
	}
	return x.flush()
}

func (x *exchange) flush() error {
	if !x.unflushed {
		return nil
	}
	x.unflushed = false
	return x.client.Flush()
}

func (x *exchange) allowWrite() { _ = x.client.SetWriteDeadline(time.Now().Add(x.limits.Stall)) }

// closeIfEarly keeps what is left of a body from being read as the next request.
func (x *exchange) closeIfEarly() (early bool) {
	if early = hasBody(x.r) && (x.upload == nil || !x.upload.received.Load()); early {
		x.w.Header().Set("Connection", "close")
	}
	return early
}

// relay sends the final answer to the client.
func (x *exchange) relay(answer *http.Response) {
	copyAnswerHead(x.w.Header(), answer)
	early, invited := x.closeIfEarly(), x.upload != nil
	x.allowWrite()
	x.w.WriteHeader(answer.StatusCode)
	x.unflushed = true
	x.startUpload() // A client may send its body without the 100 that it expected.
	if err := x.copyBody(answer.Body); err != nil {
		_ = x.flush()
		panic(http.ErrAbortHandler) // The client must see that the answer was cut short.
	}
	for name, values := range answer.Trailer {
		x.w.Header()[http.TrailerPrefix+name] = values
	}
	// From here on, only an upload can notice that the client has left: what it sent before must still arrive.
	open := x.unwatch()
	if x.upload != nil && !x.awaitUpload(answer, early, invited) {
		return
	}
	if open && !answer.Close && x.r.Method != http.MethodConnect {
		x.pool.put(x.app)
		x.app = nil
	}
}

// awaitUpload lets an app go on reading after its answer, and reports whether the whole body has gone to it.
func (x *exchange) awaitUpload(answer *http.Response, early, invited bool) bool {
	// An answer of unknown length does not end until this handler does, so its client is kept waiting.
	delays := answer.ContentLength < 0
	success := answer.StatusCode < http.StatusMultipleChoices
	if !success && (answer.Close || delays) {
		return !answer.Close && x.upload.wait(uploadGrace)
	}
	if early {
		_ = x.flush()
	}
	if x.upload.wait(uploadGrace) {
		return true
	}
	if delays && !invited && x.upload.moved.Load() == nil {
		return false // The client was never told to send its body.
	}
	defer x.allowWrite()
	return x.upload.finish()
}

func (x *exchange) copyBody(body io.Reader) error {
	buf := x.buffer()
	defer x.buffers.Put(buf)
	for {
		n, err := body.Read(buf[:])
		x.allowWrite()
		if n > 0 {
			x.unflushed = true
			if _, err := x.w.Write(buf[:n]); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// fail answers a request that the app did not.
func (x *exchange) fail(err error) {
	left := x.r.Context().Err() != nil
	x.closeIfEarly()
	x.hangUp()
	x.allowWrite()
	if x.upload != nil && x.upload.fault != 0 {
		http.Error(x.w, "The request's body stalled, or is malformed.", x.upload.fault)
		return
	}
	if !left {
		x.complain.Do(func() { x.logger.Warn("The upstream does not answer", "upstream", x.host, "err", err) })
	}
	http.Error(x.w, "The app did not answer.", http.StatusBadGateway)
}

// hangUp closes the app's connection, unless it has gone back to the pool.
func (x *exchange) hangUp() {
	if x.app == nil {
		return
	}
	x.unwatch()
	_ = x.app.Close()
	if x.upload != nil {
		x.upload.stop()
	}
	x.app = nil
}
