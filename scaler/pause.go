package scaler

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// ErrUnknownTarget is the error for a name that no target has.
var ErrUnknownTarget = errors.New("no such target")

// Pause stops all changes to a target, on every replica, for d or, if d is 0,
// until Resume.
func (s *Scaler) Pause(ctx context.Context, name string, d time.Duration) error {
	p, reason := &pause{}, "paused until it is resumed"
	if d != 0 {
		p.Until, reason = s.opts.Now().Add(d), fmt.Sprintf("paused for %s", d)
	}
	return s.setPause(ctx, name, p, "paused", reason)
}

// Resume ends a pause.
func (s *Scaler) Resume(ctx context.Context, name string) error {
	return s.setPause(ctx, name, nil, "resumed", "resumed on request")
}

func (s *Scaler) setPause(ctx context.Context, name string, p *pause, kind, reason string) error {
	t := (*s.targets.Load())[name]
	if t == nil {
		return fmt.Errorf("%w: %s", ErrUnknownTarget, quote(name))
	}
	if t.mode == DryRun {
		return errors.New("this is a dry run, which stores nothing: send this to a Spillway that acts")
	}
	if !t.lock(ctx) {
		return ctx.Err()
	}
	defer t.unlock()
	err := t.update(ctx, func(st state) state {
		if p == nil && st.Pause == nil {
			return st
		}
		st = st.withEvent(t.now(), kind, st.Workers, reason)
		st.Pause = p
		st.Revision++
		return st
	})
	if err == nil {
		t.logger.Info("The target is " + reason)
	}
	return err
}
