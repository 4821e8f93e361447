// Package providertest holds the contract that every provider passes.
package providertest

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/scaler"
)

// A Pool is a provider with one worker, and a way round it to its platform.
// Provider and Count are required. Each other function brings about what its
// name says, and is nil where the platform has no such thing.
type Pool struct {
	Provider scaler.Provider
	// Count returns the true count, without asking the provider.
	Count func() int
	// Set changes the count as an operator would.
	Set func(workers int)
	// Break makes every call fail in a way that may pass.
	Break func()
	// Refuse makes every call fail until a person acts.
	Refuse func()
	// Hang leaves writes unanswered.
	Hang        func()
	Maintenance func()
	Limit       func(workers int)
	// Secret must appear in no error.
	Secret string
	// NeverEmpty says that the platform has no count of 0 that can be written.
	NeverEmpty bool
}

// Move returns the change of the target "pool" from one count to another.
func Move(from, to int) scaler.Change {
	return scaler.Change{Target: "pool", Previous: from, Workers: to, Baseline: 1, Depth: max(0, to-1), Policy: "step"}
}

// Certain reports whether err promises that the count did not change.
func Certain(err error) bool {
	_, limited := errors.AsType[*scaler.LimitError](err)
	return limited || errors.Is(err, scaler.ErrRejected) || errors.Is(err, scaler.ErrMaintenance)
}

// WantError fails the test unless err holds each of the words.
func WantError(t testing.TB, err error, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("error %q does not say %q", err, word)
		}
	}
}

// WantIdentities fails the test unless the providers within each group give the
// same identity, and those of different groups do not.
func WantIdentities(t testing.TB, groups ...[]scaler.Provider) {
	t.Helper()
	identity := func(p scaler.Provider) string { return p.(interface{ Identity() string }).Identity() }
	seen := map[string]bool{"": true}
	for _, group := range groups {
		want := identity(group[0])
		if seen[want] {
			t.Errorf("the identity %q is empty, or that of another pool", want)
		}
		seen[want] = true
		for _, p := range group[1:] {
			if got := identity(p); got != want {
				t.Errorf("one pool has the identities %q and %q", want, got)
			}
		}
	}
}

// Run checks each clause of the contract that the platform can meet, on a fresh pool.
func Run(t *testing.T, open func(*testing.T) Pool) {
	var has Pool
	t.Run("writes are absolute and safe to repeat", func(t *testing.T) {
		has = open(t)
		scales(t, has)
	})
	if has.Provider == nil { // The -run flag left that clause out.
		has = open(t)
	}
	for _, clause := range []struct {
		name    string
		applies bool
		check   func(*testing.T, Pool)
	}{
		{"an ended context starts nothing", true, obeysCancel},
		{"an operator's change is seen", has.Set != nil, seesOperator},
		{"a failure is no count and no refusal", has.Break != nil, fails},
		{"a refusal is ErrRejected", has.Refuse != nil, refuses},
		{"maintenance is ErrMaintenance", has.Maintenance != nil, holds},
		{"a ceiling is a LimitError", has.Limit != nil, limits},
		{"a hung write ends with its context", has.Hang != nil, obeysDeadline},
	} {
		if clause.applies {
			t.Run(clause.name, func(t *testing.T) { clause.check(t, open(t)) })
		}
	}
}

func (p Pool) wantWorkers(t *testing.T, want int) {
	t.Helper()
	if got, err := p.Provider.Workers(t.Context()); got != want || err != nil {
		t.Fatalf("Workers() = %d, %v; want %d", got, err, want)
	}
	p.wantCount(t, want)
}

func (p Pool) wantCount(t *testing.T, want int) {
	t.Helper()
	testenv.Eventually(t, time.Minute, "the platform to have the expected count", func() bool { return p.Count() == want })
}

// everyCall returns the errors of a read, a step up and a step down.
func (p Pool) everyCall(ctx context.Context, t *testing.T) []error {
	t.Helper()
	_, err := p.Provider.Workers(ctx)
	errs := []error{err, p.Provider.ScaleUp(ctx, Move(1, 2)), p.Provider.ScaleDown(ctx, Move(1, 0))}
	for i, err := range errs {
		if err == nil {
			t.Fatalf("%s succeeded", []string{"Workers", "ScaleUp", "ScaleDown"}[i])
		}
		if p.Secret != "" && strings.Contains(err.Error(), p.Secret) {
			t.Errorf("error %q holds the secret", err)
		}
	}
	p.wantCount(t, 1)
	return errs
}

func scales(t *testing.T, p Pool) {
	p.wantWorkers(t, 1)
	changes := []scaler.Change{Move(1, 2), Move(2, 5), Move(5, 1)}
	if !p.NeverEmpty {
		changes = append(changes, Move(1, 0), Move(0, 1))
	} else if err := p.Provider.ScaleDown(t.Context(), Move(1, 0)); !errors.Is(err, scaler.ErrRejected) {
		t.Errorf("1 to 0: got %v, want ErrRejected", err)
	}
	for _, change := range changes {
		scale := p.Provider.ScaleUp
		if change.Workers < change.Previous {
			scale = p.Provider.ScaleDown
		}
		for range 2 {
			if err := scale(t.Context(), change); err != nil {
				t.Fatalf("%d to %d: %v", change.Previous, change.Workers, err)
			}
			p.wantWorkers(t, change.Workers)
		}
	}
}

func seesOperator(t *testing.T, p Pool) {
	for _, n := range []int{1, 7, 0} {
		p.Set(n)
		p.wantWorkers(t, n)
	}
}

func fails(t *testing.T, p Pool) {
	p.Break()
	for _, err := range p.everyCall(t.Context(), t) {
		if Certain(err) {
			t.Errorf("a passing fault came back as a refusal: %v", err)
		}
	}
}

func refuses(t *testing.T, p Pool) {
	p.Refuse()
	for _, err := range p.everyCall(t.Context(), t) {
		if !errors.Is(err, scaler.ErrRejected) {
			t.Errorf("got %v, want ErrRejected", err)
		}
	}
}

func holds(t *testing.T, p Pool) {
	p.Maintenance()
	for _, err := range []error{p.Provider.ScaleUp(t.Context(), Move(1, 2)), p.Provider.ScaleDown(t.Context(), Move(1, 0))} {
		if !errors.Is(err, scaler.ErrMaintenance) {
			t.Errorf("got %v, want ErrMaintenance", err)
		}
	}
	p.wantWorkers(t, 1)
}

func limits(t *testing.T, p Pool) {
	p.Limit(3)
	err := p.Provider.ScaleUp(t.Context(), Move(1, 6))
	if limit, ok := errors.AsType[*scaler.LimitError](err); !ok || limit.Workers != 3 {
		t.Fatalf("got %v, want a limit of 3", err)
	}
	p.wantWorkers(t, 1)
	if err := p.Provider.ScaleUp(t.Context(), Move(1, 3)); err != nil {
		t.Fatal(err)
	}
	p.wantWorkers(t, 3)
}

func obeysCancel(t *testing.T, p Pool) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	p.everyCall(ctx, t)
	p.wantWorkers(t, 1)
}

func obeysDeadline(t *testing.T, p Pool) {
	p.Hang()
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- p.Provider.ScaleUp(ctx, Move(1, 2)) }()
	select {
	case err := <-done:
		if !errors.Is(err, context.DeadlineExceeded) || Certain(err) {
			t.Errorf("got %v, want a deadline error that leaves the outcome open", err)
		}
	case <-time.After(8 * time.Second): // Below every provider's own timeout.
		t.Fatal("the write outlived its context")
	}
}
