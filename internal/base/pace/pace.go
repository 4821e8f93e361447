// Package pace spaces out the calls that several providers make under one rate limit.
package pace

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// A Limit allows Burst calls at once, and then one in each Interval. It is shared by
// all calls that name its Scope.
type Limit struct {
	Scope    string
	Interval time.Duration
	Burst    int
}

// A Pacer holds calls back. The zero value is ready, and a nil one holds none back.
type Pacer struct {
	mu     sync.Mutex
	scopes map[string]*rate.Limiter
}

// A Sharer is a provider that paces its calls. Before its first, it is handed the
// Pacer of the whole process in place of its own.
type Sharer interface {
	SharePacer(*Pacer)
}

// Wait returns when a call may be made, or at once with an error if ctx would end first.
func (p *Pacer) Wait(ctx context.Context, limit Limit) error {
	if p == nil || limit.Interval == 0 {
		return ctx.Err()
	}
	return p.limiter(limit).Wait(ctx)
}

func (p *Pacer) limiter(limit Limit) *rate.Limiter {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.scopes == nil {
		p.scopes = map[string]*rate.Limiter{}
	}
	if p.scopes[limit.Scope] == nil {
		p.scopes[limit.Scope] = rate.NewLimiter(rate.Every(limit.Interval), limit.Burst)
	}
	return p.scopes[limit.Scope]
}
