package journal

import (
	"context"
	"slices"
	"strconv"
)

const (
	// tailSize is how many entries gather in the head before they move to a page.
	tailSize = 12
	// pageSize is enough entries to compress well, and few enough to rewrite cheaply.
	pageSize = 200
)

type entry interface {
	bucket | record | Step
	time() int64
}

// A series is a list of entries, of which the head holds only the Tail. A page never
// changes: to grow, it is written again under another name.
type series[T entry] struct {
	Pages []pageInfo
	Tail  []T
}

type pageInfo struct {
	Name string
	// First and Last are the earliest and the latest time in it.
	First int64
	Last  int64
	Count int
	Bytes int
}

func names(pages []pageInfo) []string {
	all := make([]string, len(pages))
	for i, p := range pages {
		all[i] = p.Name
	}
	return all
}

// pages reads a target's pages, and gathers new ones for a commit.
type pages struct {
	*Journal
	target string
	head   *head
	added  map[string][]byte
	// lost says that a page was missing or damaged, and was taken to be empty.
	lost bool
}

// readPages returns the entries of some pages, in order.
func readPages[T entry](ctx context.Context, p *pages, infos []pageInfo) (entries []T, err error) {
	if len(infos) == 0 {
		return nil, nil
	}
	stored, err := p.opts.Store.Load(ctx, p.target, names(infos)...)
	for _, raw := range stored {
		var some []T
		if p.codec.decode(raw, &some) != nil {
			p.lost, some = true, nil
		}
		entries = append(entries, some...)
	}
	return entries, err
}

// compact drops what is from before oldest, and moves a long tail into pages. The last
// entry stays in the tail, since a bucket may still grow.
func (s *series[T]) compact(ctx context.Context, p *pages, oldest int64) error {
	expired := func(e T) bool { return e.time() < oldest }
	s.Pages = slices.DeleteFunc(s.Pages, func(page pageInfo) bool { return page.Last < oldest })
	if s.Tail = slices.DeleteFunc(s.Tail, expired); len(s.Tail) <= tailSize {
		return nil
	}
	var entries []T
	if n := len(s.Pages); n > 0 && s.Pages[n-1].Count < pageSize {
		var err error
		if entries, err = readPages[T](ctx, p, s.Pages[n-1:]); err != nil {
			return err
		}
		entries, s.Pages = slices.DeleteFunc(entries, expired), s.Pages[:n-1]
	}
	last := len(s.Tail) - 1
	entries, s.Tail = append(entries, s.Tail[:last]...), s.Tail[last:]

	for some := range slices.Chunk(entries, pageSize) {
		raw, err := p.codec.encode(some)
		if err != nil {
			return err
		}
		p.head.PagesMade++
		page := pageInfo{Name: strconv.Itoa(p.head.PagesMade), First: some[0].time(), Count: len(some), Bytes: len(raw)}
		for _, e := range some {
			page.First, page.Last = min(page.First, e.time()), max(page.Last, e.time())
		}
		s.Pages, p.added[page.Name] = append(s.Pages, page), raw
	}
	return nil
}

// limit drops the oldest pages beyond a size, and returns the latest time in them, or 0.
func (s *series[T]) limit(bytes int) (droppedUntil int64) {
	for i, page := range slices.Backward(s.Pages) {
		if bytes -= page.Bytes; bytes < 0 {
			s.Pages = s.Pages[i+1:]
			return page.Last
		}
	}
	return 0
}

// overlapping returns the pages that may have entries between two times.
func (s *series[T]) overlapping(from, to int64) []pageInfo {
	return slices.DeleteFunc(slices.Clone(s.Pages), func(p pageInfo) bool { return p.Last < from || p.First > to })
}
