package upcoming

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/queueset"
)

const (
	// firstWait is the longest that a source's first read waits for its look-ahead.
	firstWait = time.Second
	// A look-ahead is followed by a rest of restFactor times its own length, so a slow one comes seldom.
	restFactor  = 20
	longestRest = time.Minute
	timeout     = 30 * time.Second
)

// A Background fills a Cache apart from the reads, so that a slow or failed
// look-ahead neither holds up nor fails one. The zero value is ready for use.
type Background struct {
	cache Cache

	mu     sync.Mutex
	next   time.Time          // The earliest start of the next look-ahead; zero until one has ended.
	cancel context.CancelFunc // Not nil while one is under way.
	err    error              // That of the last look-ahead.
	closed bool
}

// Refresh starts lookAhead if it is time to. Only the first is waited for, so that a
// source that is read just once has its upcoming jobs too.
func (b *Background) Refresh(ctx context.Context, lookAhead func(context.Context) (Result, error)) {
	done, first := b.start(ctx, lookAhead)
	if !first {
		return
	}
	wait := firstWait
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline)/2)
	}
	select {
	case <-done:
	case <-time.After(wait):
	case <-ctx.Done():
	}
}

func (b *Background) start(ctx context.Context, lookAhead func(context.Context) (Result, error)) (done chan struct{}, first bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	began := time.Now()
	if b.closed || b.cancel != nil || began.Before(b.next) {
		return nil, false
	}
	ctx, b.cancel = context.WithTimeout(context.WithoutCancel(ctx), timeout)
	done = make(chan struct{})
	go func() {
		defer close(done)
		err := b.fill(ctx, lookAhead)
		b.mu.Lock()
		defer b.mu.Unlock()
		b.err = err
		b.cancel()
		b.cancel, b.next = nil, time.Now().Add(min(max(reuseFor, restFactor*time.Since(began)), longestRest))
	}()
	return done, b.next.IsZero()
}

// fill leaves the last result in place if the look-ahead fails. A panic counts as a
// failure: in a read it does not end the process either, and its value may hold a payload.
func (b *Background) fill(ctx context.Context, lookAhead func(context.Context) (Result, error)) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the source panicked with a %T", p)
		}
	}()
	found, err := lookAhead(ctx)
	if err == nil {
		b.cache.Store(found)
	}
	return err
}

// List is that of a Cache. It returns the error of a failed look-ahead only when no earlier one can stand in.
func (b *Background) List(queues *queueset.Set) ([]exporter.Upcoming, error) {
	if b.cache.believed() != nil {
		return b.cache.List(queues), nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return nil, b.err
}

// Stop cancels the look-ahead that is under way, and allows no other.
func (b *Background) Stop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	if b.cancel != nil {
		b.cancel()
	}
}
