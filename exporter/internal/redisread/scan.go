package redisread

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter"
)

const (
	// scanPage is how many keys one SCAN looks at: a few milliseconds of Redis's time.
	scanPage = 5000
	// The rest between two passes grows with their length, up to a limit.
	restPerPage = 5 * time.Second
	longestRest = time.Minute
)

// ScanOptions say what a Scan looks for.
type ScanOptions[T any] struct {
	// Set is the key of a set, whose members are searched in place of the keys.
	Set string
	// Match is the pattern that Redis applies to the keys.
	Match string
	// Add folds one page of matching keys into what the pass has found so far.
	// A key may come more than once.
	Add func(ctx context.Context, found T, keys []string) (T, error)
	// Pages is how many pages one call reads of any pass but the first.
	Pages int
	// Now is the clock.
	Now func() time.Time
}

// A Scan searches all the keys of a database, and remembers what it found. The
// first pass must end before there is a result, and goes on where a deadline
// stopped it. Later passes are spread over as many calls as they need.
type Scan[T any] struct {
	conn *Conn
	opts ScanOptions[T]
	turn chan struct{} // Held for the fields below; a mutex would not heed a deadline.

	pass     pass[T]
	result   T
	nextPass time.Time // Zero until there is a result.
}

type pass[T any] struct {
	cursor uint64
	pages  int
	found  T
}

// NewScan returns a Scan that has not started.
func NewScan[T any](conn *Conn, opts ScanOptions[T]) *Scan[T] {
	return &Scan[T]{conn: conn, opts: opts, turn: make(chan struct{}, 1)}
}

// Result returns what the last whole pass found, after any work that is due.
func (s *Scan[T]) Result(ctx context.Context) (result T, err error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		err = s.advance(ctx)
		result = s.result
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		err = fmt.Errorf("searching for queues with SCAN: %w", err)
	}
	return result, err
}

func (s *Scan[T]) advance(ctx context.Context) error {
	first := s.nextPass.IsZero()
	if s.opts.Now().Before(s.nextPass) {
		return nil
	}
	for page := 0; first || page < s.opts.Pages; page++ {
		var cmd *redis.ScanCmd
		if err := s.conn.Trip(ctx, func(p redis.Pipeliner) { cmd = s.askPage(ctx, p) }); err != nil {
			return err
		}
		keys, next := cmd.Val()
		found, err := s.opts.Add(ctx, s.pass.found, keys)
		if errors.Is(err, exporter.ErrTooManyQueues) {
			s.pass, s.nextPass = pass[T]{}, time.Time{} // The old result is wrong, and queues may yet be deleted.
		}
		if err != nil {
			return err
		}
		s.pass = pass[T]{next, s.pass.pages + 1, found}
		if next == 0 {
			rest := min(longestRest, time.Duration(s.pass.pages)*restPerPage)
			s.result, s.nextPass, s.pass = found, s.opts.Now().Add(rest), pass[T]{}
			break
		}
	}
	return nil
}

func (s *Scan[T]) askPage(ctx context.Context, p redis.Pipeliner) *redis.ScanCmd {
	if s.opts.Set != "" {
		return p.SScan(ctx, s.opts.Set, s.pass.cursor, s.opts.Match, scanPage)
	}
	return p.Scan(ctx, s.pass.cursor, s.opts.Match, scanPage)
}
