package redisread_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/redisread"
	"github.com/spillway/spillway/exporter/internal/redistest"
	"github.com/spillway/spillway/internal/testenv"
)

func TestScan(t *testing.T) {
	const keys = 22_000 // Five pages.
	r := testenv.StartRedis(t)
	redistest.Do(t, r, "EVAL", "for i = 1, ARGV[1] do redis.call('SET', i, 1) end return 1", 0, keys)
	conn, err := redisread.Open(r.URL, false)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()

	now, pages, failures := time.Now(), 0, map[int]error{}
	scan := redisread.NewScan(conn, redisread.ScanOptions[map[string]bool]{
		Pages: 2,
		Now:   func() time.Time { return now },
		Add: func(_ context.Context, found map[string]bool, page []string) (map[string]bool, error) {
			pages++
			if found == nil {
				found = map[string]bool{}
			}
			for _, key := range page {
				found[key] = true
			}
			return found, failures[pages]
		},
	})
	step := func(what string, wantPages, wantKeys int, wantErr error) {
		t.Helper()
		before := pages
		found, err := scan.Result(t.Context())
		if !errors.Is(err, wantErr) || pages-before != wantPages || (err == nil && len(found) != wantKeys) {
			t.Fatalf("%s: read %d pages and gave %d keys, %v", what, pages-before, len(found), err)
		}
	}

	failures[3] = context.DeadlineExceeded
	step("a first pass that is cut short gives no result", 3, 0, context.DeadlineExceeded)
	step("it goes on where it stopped", 3, keys, nil)
	redistest.Do(t, r, "SET", "new", 1)
	step("the result is remembered", 0, keys, nil)

	now = now.Add(time.Minute)
	step("a later pass is spread out", 2, keys, nil)
	step("and leaves the old result meanwhile", 2, keys, nil)
	step("until it ends", 1, keys+1, nil)

	now = now.Add(time.Minute)
	failures[pages+2] = exporter.ErrTooManyQueues
	step("too many queues are an error", 2, 0, exporter.ErrTooManyQueues)
	step("after which only a whole new pass counts", 5, keys+1, nil)
}
