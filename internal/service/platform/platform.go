// Package platform asks each provider that can tell which of its workers are alive,
// and publishes the answers. It does so beside the scaler, and never holds it up.
package platform

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/scaler"
)

const (
	// The times between two questions about one pool.
	whileShort     = 15 * time.Second
	whileWhole     = 30 * time.Second
	whileLimited   = time.Minute // Whole, on a platform with a rate limit.
	afterRejection = 10 * time.Minute

	timeout = 15 * time.Second
	// An answer counts for this long once it may have been outdated: by a boot that has
	// ended since, or because the platform no longer answers.
	believedFor = 75 * time.Second
)

// A Pool is a target whose provider reports its health.
type Pool struct {
	Target   string
	Reporter scaler.HealthReporter
	Limit    kind.RateLimit
	// Local says that asking costs nothing.
	Local bool
}

// A Monitor keeps each pool's latest health. It is a prometheus.Collector.
type Monitor struct {
	logger  *slog.Logger
	now     func() time.Time
	metrics metrics

	mu     sync.Mutex
	pools  map[string]*pool
	scopes map[string]scope
}

type pool struct {
	Pool
	// count is what the provider is set to.
	count int
	// health is the last answer, from answeredAt. err is that of the last question.
	health              scaler.Health
	askedAt, answeredAt time.Time
	err                 error
	asking              bool
}

// A scope is the last question under one rate limit.
type scope struct {
	askedAt time.Time
	// wasShort says that it was about a pool that lacks workers.
	wasShort bool
}

// New returns a Monitor with no pools.
func New(logger *slog.Logger, now func() time.Time) *Monitor {
	return &Monitor{logger: logger, now: now, metrics: newMetrics(), scopes: map[string]scope{}}
}

// SetPools replaces the pools. Those that have the same provider keep their answers.
func (m *Monitor) SetPools(pools []Pool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	next := make(map[string]*pool, len(pools))
	for _, p := range pools {
		if next[p.Target] = m.pools[p.Target]; next[p.Target] == nil || next[p.Target].Pool != p {
			next[p.Target] = &pool{Pool: p}
		}
	}
	m.pools = next
}

// Poll asks the providers that are due, given the count that each target is set to.
// Call it every second or two. Calls may overlap, so that a slow provider delays no other.
func (m *Monitor) Poll(ctx context.Context, counts map[string]int) {
	var wg sync.WaitGroup
	for _, p := range m.takeDue(counts) {
		wg.Go(func() { m.ask(ctx, p) })
	}
	wg.Wait()
}

func (m *Monitor) takeDue(counts map[string]int) (due []*pool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now, nextInScope := m.now(), map[string]*pool{}
	for _, p := range m.pools {
		p.count = counts[p.Target]
		last := m.scopes[p.Limit.Scope]
		switch rival := nextInScope[p.Limit.Scope]; {
		case p.count == 0 && !p.asking:
			p.health, p.answeredAt = scaler.Health{}, time.Time{}
		case p.asking || now.Sub(p.askedAt) < p.interval():
		case p.Limit.Interval == 0:
			due = append(due, p)
		case now.Sub(last.askedAt) >= p.Limit.Interval && (rival == nil || p.goesBefore(rival, last)):
			nextInScope[p.Limit.Scope] = p
		}
	}
	for name, p := range nextInScope {
		m.scopes[name], due = scope{now, p.short()}, append(due, p)
	}
	for _, p := range due {
		p.asking, p.askedAt = true, now
	}
	return due
}

// short says that the last answer lacks some of the workers that are asked for now.
func (p *pool) short() bool { return !p.answeredAt.IsZero() && p.health.Alive < p.count }

func (p *pool) interval() time.Duration {
	switch {
	case errors.Is(p.err, scaler.ErrRejected):
		return afterRejection
	case p.Local:
		return 0
	case p.short() && p.err == nil:
		return whileShort
	case p.Limit.Interval > 0:
		return whileLimited
	}
	return whileWhole
}

// goesBefore gives every other turn to the pools that are short, however many are whole.
func (p *pool) goesBefore(rival *pool, last scope) bool {
	if p.short() != rival.short() {
		return p.short() != last.wasShort
	}
	return p.askedAt.Before(rival.askedAt)
}

func (m *Monitor) ask(ctx context.Context, p *pool) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	health, err := p.Reporter.Health(limited)

	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil && p.err == nil && ctx.Err() == nil {
		m.logger.Warn("Cannot ask the platform which workers are alive; scaling goes on", "target", p.Target, "err", err)
	}
	if p.asking, p.err = false, err; err == nil {
		p.health, p.answeredAt = health, m.now()
	}
}

// believed says whether the last answer still stands. Under a rate limit it may be
// old. Workers that were starting then may be up now, but crashed ones seldom are.
func (p *pool) believed(now time.Time) bool {
	mayBeOutdated := p.err != nil || p.short() && p.health.Failing == 0
	return !p.answeredAt.IsZero() && (!mayBeOutdated || now.Sub(p.answeredAt) <= believedFor)
}
