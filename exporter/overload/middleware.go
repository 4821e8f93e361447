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
func (l *Limiter) Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		priority, ok := l.paths.lookup(r.URL.Path)
		if !ok && l.classify != nil {
			priority = l.classify(r)
		}
		if priority < Exempt {
			l.measureQueueTime(r)
		}
		ticket, ok := l.Admit(priority)
		if !ok {
			w.Header().Set("Retry-After", l.retryAfter)
			http.Error(w, "The server is overloaded. Try again shortly.", http.StatusServiceUnavailable)
			return
		}
		if ticket.Degraded() {
			r = r.WithContext(context.WithValue(r.Context(), degradedKey{}, true))
		}
		rec := &recorder{ResponseWriter: w, ctx: r.Context(), ticket: ticket}
		defer rec.record()
		next.ServeHTTP(rec, r)
	})
}

// A recorder watches a response for the moment that ends its latency.
type recorder struct {
	http.ResponseWriter
	ctx     context.Context
	ticket  Ticket
	status  int
	written int
}

func (r *recorder) record() {
	switch {
	case r.status == http.StatusServiceUnavailable:
		r.ticket.Record(Overloaded)
	case r.status == http.StatusBadGateway, r.ctx.Err() != nil:
		r.ticket.Record(Abandoned)
	default:
		r.ticket.Record(Done)
	}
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
