package load

import (
	"cmp"
	"container/heap"
	"iter"
	"slices"
)

// runRows is how many rows are sorted in memory at a time.
const runRows = 1 << 15

func byTime(a, b row) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.line, b.line)) }

// sortRows returns the rows in the order of their times. It sorts
// them a run at a time, and merges the runs.
func sortRows(rows iter.Seq[row], s *scratch) (iter.Seq[row], error) {
	var tapes []*tape
	var held []row
	flush := func() {
		slices.SortFunc(held, byTime)
		t := &tape{scratch: s}
		for _, r := range held {
			r.putOn(t)
		}
		_ = t.end() // The scratch keeps the error.
		tapes, held = append(tapes, t), held[:0]
	}
	for r := range rows {
		if held = append(held, r); len(held) == runRows {
			flush()
		}
	}
	flush()
	return func(yield func(row) bool) {
		var left runs
		for _, t := range tapes {
			if r := (run{rest: t.start()}); r.first.getFrom(r.rest) {
				left = append(left, r)
			}
		}
		for heap.Init(&left); len(left) > 0 && yield(left[0].first); {
			if left[0].first.getFrom(left[0].rest) {
				heap.Fix(&left, 0)
			} else {
				heap.Pop(&left)
			}
		}
	}, s.err
}

type run struct {
	first row
	rest  *cursor
}

// runs is a heap, with the earliest row first.
type runs []run

func (r *runs) Len() int           { return len(*r) }
func (r *runs) Less(i, j int) bool { return byTime((*r)[i].first, (*r)[j].first) < 0 }
func (r *runs) Swap(i, j int)      { (*r)[i], (*r)[j] = (*r)[j], (*r)[i] }
func (r *runs) Push(x any)         { *r = append(*r, x.(run)) }
func (r *runs) Pop() any           { *r = (*r)[:len(*r)-1]; return nil }
