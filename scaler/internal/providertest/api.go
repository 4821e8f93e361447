package providertest

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/scaler"
)

// InMemory hands requests to a stand-in without a socket, so that a test can run on a virtual clock.
type InMemory struct{ http.Handler }

// RoundTrip fails if the request's context has ended before the reply is made.
func (m InMemory) RoundTrip(req *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	if req.Context().Err() == nil {
		m.ServeHTTP(reply, req)
	}
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	return reply.Result(), nil
}

// Describe returns what a kind says of the pool with those settings.
func Describe(t testing.TB, description kind.Provider, settings string) kind.Pool {
	t.Helper()
	s, err := setting.Parse([]byte(settings), setting.Env{})
	if err != nil {
		t.Fatal(err)
	}
	return description.Pool(s)
}

// Strain runs the providers side by side for some minutes of a virtual clock. Each goes
// from 1 worker to 3 and back without a pause, and is asked about its health every two
// seconds. It returns how many writes each has landed.
func Strain(t *testing.T, providers []scaler.Provider) []int {
	end, landed := time.Now().Add(5*time.Minute), make([]int, len(providers))
	var wg sync.WaitGroup
	repeat := func(pause time.Duration, f func()) {
		wg.Go(func() {
			for ; time.Now().Before(end); time.Sleep(pause) {
				f()
			}
		})
	}
	for i, p := range providers {
		// Each call has as long as the scaler gives it.
		timeout := 15 * time.Second
		if own, ok := p.(interface{ Timeout() time.Duration }); ok {
			timeout = own.Timeout()
		}
		call := func() context.Context {
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			t.Cleanup(cancel)
			return ctx
		}
		repeat(2*time.Second, func() { _, _ = p.(scaler.HealthReporter).Health(call()) })
		repeat(100*time.Millisecond, func() {
			count, err := p.Workers(call())
			if err == nil && count == 1 {
				err = p.ScaleUp(call(), Move(count, 3))
			} else if err == nil {
				err = p.ScaleDown(call(), Move(count, 1))
			}
			if err == nil {
				landed[i]++
			}
		})
	}
	wg.Wait()
	return landed
}
