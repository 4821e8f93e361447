package demo

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	webSlots    = 4
	requestTime = 50 * time.Millisecond
	// maxVisitors bounds the open connections.
	maxVisitors = 100
)

// shop is a web app with a few database connections, for which requests wait.
func shop() http.Handler {
	connections := make(chan struct{}, webSlots)
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		connections <- struct{}{}
		time.Sleep(about(requestTime))
		<-connections
		w.WriteHeader(http.StatusOK)
	})
}

// A site is a web app on loopback, and its visitors.
type site struct {
	url      string
	stop     func()
	client   *http.Client
	visitors sync.WaitGroup
}

func startSite(handler http.Handler) (*site, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{MaxConnsPerHost: maxVisitors, MaxIdleConnsPerHost: maxVisitors}
	return &site{
		url: "http://" + listener.Addr().String(), stop: serve(listener, handler),
		client: &http.Client{Transport: transport, Timeout: 5 * time.Second},
	}, nil
}

// visit sends n requests, and does not wait for them. The limiter counts what
// becomes of each.
func (s *site) visit(ctx context.Context, n int) {
	paths := [...]string{"/checkout", "/products", "/products", "/products", "/suggestions"}
	for range n {
		s.visitors.Go(func() {
			req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+paths[rand.N(len(paths))], nil)
			if err != nil {
				return
			}
			if resp, err := s.client.Do(req); err == nil {
				_, _ = io.Copy(io.Discard, resp.Body)
				_ = resp.Body.Close()
			}
		})
	}
}

func (s *site) close() {
	s.visitors.Wait()
	s.stop()
}
