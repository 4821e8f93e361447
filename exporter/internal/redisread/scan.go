package redisread

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

// scanPage is how many keys one SCAN looks at: a few milliseconds of Redis's time.
const scanPage = 5000

// ScanOptions say what a Scan looks for.
type ScanOptions[T any] struct {
	// Match is the pattern that Redis applies to the keys.
	Match string
	// Add folds one page of matching keys into what the pass has found so far.
	// A key may come more than once.
	Add func(ctx context.Context, found T, keys []string) (T, error)
	// Rest is the time from the end of one pass to the start of the next.
	Rest time.Duration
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

	cursor          uint64
	partial, result T
	finished        time.Time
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
	first := s.finished.IsZero()
	if !first && s.opts.Now().Sub(s.finished) < s.opts.Rest {
		return nil
	}
	for page := 0; first || page < s.opts.Pages; page++ {
		var cmd *redis.ScanCmd
		if err := s.conn.Trip(ctx, func(p redis.Pipeliner) { cmd = p.Scan(ctx, s.cursor, s.opts.Match, scanPage) }); err != nil {
			return err
		}
		keys, next := cmd.Val()
		found, err := s.opts.Add(ctx, s.partial, keys)
		if err != nil {
			return err
		}
		s.cursor, s.partial = next, found
		if next == 0 {
			var nothing T
			s.result, s.partial, s.finished = found, nothing, s.opts.Now()
			break
		}
	}
	return nil
}
