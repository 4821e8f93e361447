package upcoming_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/queueset"
	"github.com/spillway/spillway/exporter/internal/upcoming"
)

const second = time.Second

func TestBatchesKeepTheirOwnEntries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		var spans []upcoming.Span
		add := func(jobs float64, in time.Duration) {
			spans = append(spans, upcoming.Span{Queue: "mail", Jobs: jobs, From: in, To: in})
		}
		for range 1000 {
			add(1, 1+time.Duration(random.Int64N(int64(upcoming.Horizon))))
		}
		for i := range 19 {
			add(200, time.Duration(i+1)*30*second)
		}
		var cache upcoming.Cache
		cache.Store(upcoming.Result{At: time.Now(), Spans: spans})
		list := cache.List(queueset.New(nil))
		var jobs, batches int64
		for _, u := range list {
			jobs += u.Jobs
			if u.Jobs >= 200 && u.Jobs < 220 && u.Over <= second && (u.In+second)%(30*second) <= second {
				batches++
			}
		}
		if len(list) > upcoming.MaxEntries || jobs != 4800 || batches != 19 {
			t.Errorf("got %d jobs and %d batches in %d entries: %+v", jobs, batches, len(list), list)
		}
	})
}

func TestALookAheadAges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cache upcoming.Cache
		cache.Store(upcoming.Result{At: time.Now(), Spans: []upcoming.Span{
			{Queue: "batch", Jobs: 500, From: 4 * second, To: 8 * second},
			{Queue: "later", Jobs: 7, From: 300 * second, To: 300 * second},
			{Queue: "stream", Jobs: 60, From: 0, To: 60 * second},
		}})
		time.Sleep(5 * second)
		want := []exporter.Upcoming{{Queue: "later", Jobs: 7, In: 295 * second}, {Queue: "stream", Jobs: 55, Over: 55 * second}}
		if got := cache.List(queueset.New(nil)); !slices.Equal(got, want) || cache.Stale() {
			t.Errorf("got %+v (stale: %t), want %+v", got, cache.Stale(), want)
		}
		time.Sleep(2 * time.Minute)
		if got := cache.List(queueset.New(nil)); got != nil || !cache.Stale() {
			t.Errorf("after two minutes, got %+v (stale: %t)", got, cache.Stale())
		}
	})
}

func TestBackground(t *testing.T) {
	for name, tc := range map[string]struct {
		takes, waits time.Duration
		err          error
		panics       bool
		looks        int64 // In 95 s.
	}{
		"quick":     {takes: 10 * time.Millisecond, waits: 10 * time.Millisecond, looks: 9},
		"slow":      {takes: 2 * second, waits: second, looks: 3},
		"failing":   {takes: 10 * time.Millisecond, waits: 10 * time.Millisecond, err: errors.New("down"), looks: 9},
		"panicking": {takes: 10 * time.Millisecond, waits: 10 * time.Millisecond, panics: true, looks: 9},
		"hanging":   {takes: time.Hour, waits: second, err: context.DeadlineExceeded, looks: 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var background upcoming.Background
				defer background.Stop() // Or the hanging one would outlive the test, and fail it.
				var looks atomic.Int64
				look := func(ctx context.Context) (upcoming.Result, error) {
					looks.Add(1)
					select {
					case <-time.After(tc.takes):
					case <-ctx.Done():
					}
					if tc.panics {
						panic("a fault")
					}
					return upcoming.Result{At: time.Now(), Spans: []upcoming.Span{{Queue: "mail", Jobs: 1, From: 9 * time.Minute, To: 9 * time.Minute}}}, tc.err
				}
				var waited time.Duration
				for range 95 {
					ctx, cancel := context.WithCancel(t.Context())
					began := time.Now()
					background.Refresh(ctx, look)
					waited += time.Since(began)
					cancel()
					time.Sleep(second)
				}
				jobs, err := background.List(queueset.New(nil))
				works := tc.err == nil && !tc.panics
				if waited != tc.waits || looks.Load() != tc.looks || (len(jobs) > 0) != works || (err == nil) != works {
					t.Errorf("reads waited %s for %d look-aheads, which gave %v and the error %v", waited, looks.Load(), jobs, err)
				}
			})
		})
	}
}

func TestBackgroundReportsAFailureOnceItsLastResultIsTooOld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var background upcoming.Background
		defer background.Stop()
		// run reads once a second, and returns the error of the last read.
		run := func(seconds int, lookErr error) (err error) {
			for range seconds {
				background.Refresh(t.Context(), func(context.Context) (upcoming.Result, error) { return upcoming.Result{At: time.Now()}, lookErr })
				time.Sleep(second)
				_, err = background.List(queueset.New(nil))
			}
			return err
		}
		down := errors.New("down")
		got := []error{run(1, nil), run(110, down), run(20, down), run(11, nil)}
		if want := []error{nil, nil, down, nil}; !slices.Equal(got, want) {
			t.Errorf("the errors are %v, want %v", got, want)
		}
	})
}
