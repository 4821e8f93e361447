// Package proxy puts a limiter in front of any HTTP app.
package proxy

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/spillway/spillway/exporter/overload"
	"github.com/spillway/spillway/internal/base/secret"
)

// DegradedHeader is "1" on a request that the upstream should answer cheaply.
const DegradedHeader = "Spillway-Degraded"

// ParseUpstream checks the URL of the app.
func ParseUpstream(raw string) (*url.URL, error) {
	u, err := secret.ParseURL(raw)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" || u.User != nil || u.RawQuery != "" {
		shown := raw
		if strings.ContainsAny(raw, "@?") {
			shown = secret.URL(raw)
		}
		return nil, fmt.Errorf("%q: want a URL such as http://127.0.0.1:3000, with no password or query", shown)
	}
	return u, nil
}

// New returns a handler that forwards to upstream what the limiter admits.
func New(upstream *url.URL, limiter *overload.Limiter, logger *slog.Logger) http.Handler {
	complain := &rate.Sometimes{Interval: 10 * time.Second}
	return limiter.Middleware(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { rewrite(r, upstream) },
		// There is no limit on the wait for an answer: long polls must work.
		Transport: &http.Transport{
			DialContext:         (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
			TLSHandshakeTimeout: 10 * time.Second,
			MaxIdleConnsPerHost: 1024,
			// Gunicorn closes an idle connection after 2 seconds, and a POST sent at that moment is lost.
			IdleConnTimeout:    1500 * time.Millisecond,
			DisableCompression: true,
		},
		BufferPool: &buffers{},
		ErrorLog:   slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if r.Context().Err() == nil {
				complain.Do(func() { logger.Warn("The upstream does not answer", "upstream", upstream.Host, "err", err) })
			}
			http.Error(w, "The app did not answer.", http.StatusBadGateway)
		},
	})
}

// rewrite changes as little as it can, so that the app sees what it would see without the proxy.
func rewrite(r *httputil.ProxyRequest, upstream *url.URL) {
	r.Out.URL.RawQuery = r.In.URL.RawQuery
	r.SetURL(upstream)
	r.Out.Host = r.In.Host

	// The router in front knows the client's address and scheme, and this hop does not.
	r.Out.Header["X-Forwarded-For"] = r.In.Header["X-Forwarded-For"]
	r.SetXForwarded()
	for _, name := range []string{"Forwarded", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, ok := r.In.Header[name]; ok {
			r.Out.Header[name] = values
		}
	}

	for name := range r.Out.Header {
		// Rack, WSGI and CGI read an underscore as a hyphen.
		if len(name) == len(DegradedHeader) && strings.EqualFold(strings.ReplaceAll(name, "_", "-"), DegradedHeader) {
			delete(r.Out.Header, name)
		}
	}
	r.Out.Trailer.Del(DegradedHeader)
	if overload.Degraded(r.In.Context()) {
		r.Out.Header.Set(DegradedHeader, "1")
	}
}

const bufferSize = 32 << 10

// buffers saves the allocation of a copy buffer for each response.
type buffers struct{ pool sync.Pool }

func (b *buffers) Get() []byte {
	if buf, ok := b.pool.Get().(*[bufferSize]byte); ok {
		return buf[:]
	}
	return make([]byte, bufferSize)
}

func (b *buffers) Put(buf []byte) { b.pool.Put((*[bufferSize]byte)(buf)) }
