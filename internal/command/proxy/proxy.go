// Package proxy puts a limiter in front of any HTTP app.
//
// net/http parses both sides, but the forwarding is done here. ReverseProxy and
// Transport cannot send every target as it came, hold back or lose parts of
// some exchanges, and pass each request through two more goroutines.
package proxy

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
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

// Limits bound what clients can hold. None limits the length of a body, or the
// wait for an answer: downloads and long polls must work.
type Limits struct {
	// Stall is how long a client may send none of its body, or take none of its answer.
	Stall time.Duration
	// Continue is how long an app has to answer "Expect: 100-continue". Some never do.
	Continue time.Duration
	// IdleConnections is the most connections that may be open with no request under way.
	IdleConnections int
	// UnfinishedHeaders is the most of those that may have sent only part of their headers.
	UnfinishedHeaders int
}

// DefaultLimits returns the limits that the manual gives.
func DefaultLimits() Limits {
	return Limits{Stall: time.Minute, Continue: 250 * time.Millisecond, IdleConnections: 2048, UnfinishedHeaders: 128}
}

// A Server is a proxy. Shutdown and Close are those of http.Server.
type Server struct {
	*http.Server
	limits Limits
}

// Serve takes connections from a TCP listener until the server is closed.
func (s *Server) Serve(listener net.Listener) error {
	return s.Server.Serve(&clientListener{
		TCPListener: listener.(*net.TCPListener),
		idle:        boundedConns{limit: s.limits.IdleConnections},
		unfinished:  boundedConns{limit: s.limits.UnfinishedHeaders},
	})
}

// New returns a server that forwards to upstream what the limiter admits.
func New(upstream *url.URL, limiter *overload.Limiter, limits Limits, logger *slog.Logger) *Server {
	limited := limiter.Middleware(&forwarder{
		pool: newPool(upstream), host: upstream.Host, prefix: strings.TrimSuffix(upstream.EscapedPath(), "/"),
		limits: limits, logger: logger, complain: rate.Sometimes{Interval: 10 * time.Second},
	})
	return &Server{limits: limits, Server: &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if hasBody(r) {
				_ = http.NewResponseController(w).EnableFullDuplex()
				// A refusal does not wait for the body, so its connection cannot be used again.
				w.Header().Set("Connection", "close")
			}
			limited.ServeHTTP(w, r)
		}),
		DisableGeneralOptionsHandler: true,
		MaxHeaderBytes:               64 << 10,
		ReadHeaderTimeout:            30 * time.Second,
		// An exchange puts these two off for as long as it makes progress.
		ReadTimeout:  limits.Stall,
		WriteTimeout: limits.Stall,
		// A router must be the first to close, or it may send a request into a closing connection.
		IdleTimeout: 15 * time.Minute,
		ConnState:   trackClient,
		ErrorLog:    slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}}
}
