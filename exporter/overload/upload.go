package overload

import (
	"errors"
	"io"
	"math"
	"net/http"
	"reflect"
	"time"
)

// An upload is a request's body. While the handler waits for it, the request
// is the client's burden: it is not in flight, and its latency stands still.
type upload struct {
	io.ReadCloser
	limiter *Limiter
	request *request
	// inner is the copy of outer that the handler got.
	outer, inner *http.Request
}

// asBody keeps the type of a body that http.MaxBytesReader made, since ParseForm
// lifts its own limit of 10 MB only for that type. The reader within sets the limit.
func (u *upload) asBody() io.ReadCloser {
	if reflect.TypeOf(u.ReadCloser) == reflect.TypeOf(http.MaxBytesReader(nil, nil, 0)) {
		return http.MaxBytesReader(nil, u, math.MaxInt64)
	}
	return u
}

func (u *upload) Read(p []byte) (int, error) {
	u.limiter.pause(u.request)
	defer u.limiter.resume(u.request)
	n, err := u.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) && u.inner.Trailer == nil && u.outer.Trailer != nil {
		u.inner.Trailer = u.outer.Trailer // net/http gives trailers that were not announced only to its own request.
	}
	return n, err
}

// Close can wait too, since net/http reads what is left of the body.
func (u *upload) Close() error {
	u.limiter.pause(u.request)
	defer u.limiter.resume(u.request)
	return u.ReadCloser.Close()
}

// A request is one that the middleware admitted. A reverse proxy reads the body
// in a goroutine of its own, so the Limiter's mutex guards these fields.
type request struct {
	admission admission
	ended     bool
	waits     int // calls that wait for the client now
	pausedAt  time.Duration
}

func (l *Limiter) pause(r *request) {
	now := l.lock()
	defer l.mu.Unlock()
	if r.waits++; r.waits > 1 || r.ended {
		return
	}
	r.pausedAt = now
	l.inFlight--
	if !r.admission.unwanted {
		l.control.pause(now, r.admission)
	}
}

func (l *Limiter) resume(r *request) {
	now := l.lock()
	defer l.mu.Unlock()
	if r.waits--; r.waits == 0 && !r.ended {
		l.unpause(now, r)
	}
}

// unpause needs the mutex.
func (l *Limiter) unpause(now time.Duration, r *request) {
	r.admission.at += now - r.pausedAt
	l.inFlight++
	if !r.admission.unwanted {
		l.control.resume(now, now-r.pausedAt, &r.admission)
	}
}
