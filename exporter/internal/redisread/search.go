package redisread

import (
	"context"
	"sync"
	"time"

	"github.com/spillway/spillway/exporter/internal/queueset"
	"github.com/spillway/spillway/internal/base/glob"
)

// searchPages is how many pages one read adds to a search that has a result already.
const searchPages = 10

// A QueueSearch finds queues with a Scan.
type QueueSearch struct {
	Conn *Conn
	// Set and Match are as in ScanOptions.
	Set, Match string
	// Name returns the queue that a key or a member stands for, if any.
	Name func(found string) (name string, ok bool)

	mu      sync.Mutex
	watched *glob.Selector
	scan    *Scan[*queueset.Set]
}

// AddTo adds the queues that the last whole pass found.
func (s *QueueSearch) AddTo(ctx context.Context, queues *queueset.Set, watched *glob.Selector) error {
	found, err := s.scanFor(watched).Result(ctx)
	if err != nil {
		return err
	}
	if found.Partial() {
		queues.KeepOnlyWatched()
	}
	for _, name := range found.Names() {
		queues.Get(name)
	}
	return nil
}

// scanFor starts again when the targets change, as the last result may lack their queues.
func (s *QueueSearch) scanFor(watched *glob.Selector) *Scan[*queueset.Set] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.scan == nil || s.watched != watched {
		s.watched, s.scan = watched, NewScan(s.Conn, ScanOptions[*queueset.Set]{
			Set: s.Set, Match: s.Match, Pages: searchPages, Now: time.Now,
			Add: func(_ context.Context, found *queueset.Set, page []string) (*queueset.Set, error) {
				if found == nil {
					found = queueset.New(watched)
				}
				s.add(found, page)
				return found, found.Err()
			},
		})
	}
	return s.scan
}

func (s *QueueSearch) add(queues *queueset.Set, page []string) {
	for _, found := range page {
		if name, ok := s.Name(found); ok {
			queues.Get(name)
		}
	}
}
