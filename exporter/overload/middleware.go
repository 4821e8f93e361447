package overload

import (
	"bufio"
	"context"
	"net"
	"net/http"
)

// streamBytes is the length past which a response is a stream. net/http has
// begun to send it by then, so the time for the rest depends on the client.
const streamBytes = 4096

type degradedKey struct{}

// Degraded reports whether the middleware admitted the request of ctx during
// overload. A handler that can serve a cheaper answer should then do so.
func Degraded(ctx context.Context) bool { return ctx.Value(degradedKey{}) != nil }

// Middleware guards next: it answers a refused request with 503 and
// Retry-After, and records the latency of every other. It also measures the
// queue time that the header X-Request-Start or X-Queue-Start shows.
//
// A request's latency ends when its handler returns or panics, or earlier when
// the response starts to stream: at a flush, a hijack, or past 4 KiB. A 503 is
// recorded as Overloaded; a 502, or a request whose client left, as Abandoned.
// Time spent waiting for the request's body is no latency. Under the Adaptive
// controller, a route that is always slow or always answers 503 is no overload.
func (l *Limiter) Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		priority, ok := l.paths.lookup(r.URL.Path)
		if !ok && l.classify != nil {
			priority = l.classify(r)
		}
		if priority < Exempt {
			l.measureQueueTime(r)
		}
		route := routeKeyOf(r.Method, r.URL.Path)
		ticket, ok := l.admit(priority, &route)
		if !ok {
			w.Header().Set("Retry-After", l.retryAfter)
			http.Error(w, "The server is overloaded. Try again shortly.", http.StatusServiceUnavailable)
			return
		}
		if priority >= Exempt {
			next.ServeHTTP(w, r)
			return
		}
		l.serve(next, w, r, route, ticket.admission)
	})
}

// serve runs next for a request that was admitted, and records how it ends.
func (l *Limiter) serve(next http.Handler, w http.ResponseWriter, r *http.Request, route routeKey, a admission) {
	rec := &recorder{ResponseWriter: w, limiter: l, ctx: r.Context(), route: route, request: request{admission: a}}
	defer rec.record()
	hasBody := r.Body != nil && r.Body != http.NoBody
	if !a.degraded && !hasBody {
		next.ServeHTTP(rec, r)
		return
	}
	ctx := r.Context()
	if a.degraded {
		ctx = context.WithValue(ctx, degradedKey{}, true)
	}
	inner := r.WithContext(ctx) // A copy, since net/http must find its own Body in r.
	if hasBody {
		inner.Body = (&upload{ReadCloser: r.Body, limiter: l, request: &rec.request, outer: r, inner: inner}).asBody()
	}
	// net/http removes the files of r's form, and outer middleware may read its values and pattern.
	defer func() {
		r.Form, r.PostForm, r.MultipartForm, r.Pattern = inner.Form, inner.PostForm, inner.MultipartForm, inner.Pattern
	}()
	next.ServeHTTP(rec, inner)
}

// A recorder watches a response for the moment that ends its latency.
type recorder struct {
	http.ResponseWriter
	limiter  *Limiter
	ctx      context.Context
	route    routeKey
	request  request
	status   int
	written  int
	recorded bool
}

func (r *recorder) record() {
	if r.recorded {
		return
	}
	r.recorded = true
	o := Done
	switch {
	case r.status == http.StatusServiceUnavailable:
		o = Overloaded
	case r.status == http.StatusBadGateway, r.ctx.Err() != nil:
		o = Abandoned
	}

	l := r.limiter
	now := l.lock()
	defer l.mu.Unlock()
	if r.request.waits > 0 {
		l.unpause(now, &r.request)
	}
	r.request.ended = true
	a := r.request.admission
	o = l.outcome(now, a, o)
	declined := r.status >= http.StatusMultipleChoices && r.status < http.StatusInternalServerError
	if l.routes != nil {
		l.routes.leave(r.route)
		if o != Abandoned && l.routes.excuses(now, r.route, answer{now - a.at, o, declined}) {
			o = excused
		}
	}
	l.record(now, a, o)
}

func (r *recorder) WriteHeader(status int) {
	if r.status == 0 && r.written == 0 && status >= http.StatusOK {
		r.status = status
	}
	r.ResponseWriter.WriteHeader(status)
}

func (r *recorder) Write(p []byte) (int, error) {
	if r.written += len(p); r.written > streamBytes {
		r.record()
	}
	return r.ResponseWriter.Write(p)
}

// Flush implements http.Flusher.
func (r *recorder) Flush() { _ = r.FlushError() }

// FlushError is the Flush that http.ResponseController prefers.
func (r *recorder) FlushError() error {
	r.record()
	return http.NewResponseController(r.ResponseWriter).Flush()
}

// Hijack implements http.Hijacker.
func (r *recorder) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	r.record()
	return http.NewResponseController(r.ResponseWriter).Hijack()
}

// Unwrap lets http.ResponseController reach the connection's deadlines.
func (r *recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }
