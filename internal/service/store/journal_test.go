package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/spillway/spillway/internal/service/journal"
	"github.com/spillway/spillway/internal/service/store"
	"github.com/spillway/spillway/internal/testenv"
)

func openJournal(t *testing.T, cfg store.Config) journal.Store {
	t.Helper()
	s, err := store.OpenJournal(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func expectPages(t *testing.T, s journal.Store, target, want string) {
	t.Helper()
	pages, err := s.Load(t.Context(), target, journal.Head, "1", "2")
	if got := fmt.Sprintf("%q", pages); got != want || err != nil {
		t.Errorf("the pages of %s are %s, want %s; %v", target, got, want, err)
	}
}

func TestJournalContract(t *testing.T) {
	// Each gives a store's URL, and a way to make the last commit of the target "w" 31 days old.
	for name, start := range map[string]func(*testing.T) (string, func() error){
		"redis": func(t *testing.T) (string, func() error) {
			r := testenv.StartRedis(t)
			return r.URL, func() error {
				const key = "spillway:journal:default:w"
				if left := r.Client.TTL(t.Context(), key).Val(); left.Round(time.Hour) != journal.Retention {
					return fmt.Errorf("it expires in %s", left)
				}
				return r.Client.Expire(t.Context(), key, 0).Err()
			}
		},
		"postgres": func(t *testing.T) (string, func() error) {
			url := testenv.StartPostgres(t).URL
			return url, func() error {
				conn, err := pgx.Connect(t.Context(), url)
				if err != nil {
					return err
				}
				defer func() { _ = conn.Close(t.Context()) }()
				_, err = conn.Exec(t.Context(), `UPDATE spillway_journal SET written_at = now() - interval '31 days' WHERE target = 'w' OR page <> 'head'`)
				return err
			}
		},
		"file": func(t *testing.T) (string, func() error) {
			path := filepath.Join(t.TempDir(), "new dir", "state.json")
			return "file:" + path, func() error {
				return os.Chtimes(filepath.Join(path+".journal", "w", journal.Head), time.Time{}, time.Now().AddDate(0, 0, -31))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			url, age := start(t)
			cfg := store.Config{URL: url}
			journalContract(t, func() journal.Store { return openJournal(t, cfg) })
			if all, err := open(t, cfg).LoadAll(t.Context()); len(all) > 0 || err != nil {
				t.Errorf("the state holds %s, %v", all, err)
			}
			if name != "file" {
				expectPages(t, openJournal(t, store.Config{URL: url, Name: "other"}), "w", `["" "" ""]`)
			}

			s := openJournal(t, cfg)
			if err := age(); err != nil {
				t.Fatal(err)
			} else if err := s.Sweep(t.Context()); err != nil {
				t.Fatal(err)
			}
			expectPages(t, s, "w", `["" "" ""]`)
			expectPages(t, s, "w.2", `["first" "other" ""]`)
		})
	}
	t.Run("memory", func(t *testing.T) {
		m := &store.MemoryJournal{}
		journalContract(t, func() journal.Store { return m })
	})
}

func journalContract(t *testing.T, replica func() journal.Store) {
	ctx, s := t.Context(), replica()
	if pages, err := s.Load(ctx, "w", journal.Head); err != nil || pages[0] != nil || s.Sweep(ctx) != nil {
		t.Fatalf("a new store holds %q, %v", pages, err)
	}
	var wins atomic.Int32
	var wg sync.WaitGroup
	for range 4 {
		other := replica()
		wg.Go(func() {
			if committed, err := other.Commit(ctx, "w.2", journal.Change{NewHead: []byte("first"), Pages: map[string][]byte{"1": []byte("other")}}); err != nil {
				t.Error(err)
			} else if committed {
				wins.Add(1)
			}
		})
	}
	if wg.Wait(); wins.Load() != 1 {
		t.Errorf("%d replicas made the first commit", wins.Load())
	}

	a, b := []byte("a\x00\xff"), []byte("b")
	for i, step := range []struct {
		change    journal.Change
		committed bool
		pages     string
	}{
		{journal.Change{OldHead: b, NewHead: a}, false, `["" "" ""]`},
		{journal.Change{NewHead: a, Pages: map[string][]byte{"1": a}}, true, `["a\x00\xff" "a\x00\xff" ""]`},
		{journal.Change{OldHead: b, NewHead: b, Pages: map[string][]byte{"2": b}, Keep: []string{journal.Head}}, false, `["a\x00\xff" "a\x00\xff" ""]`},
		{journal.Change{OldHead: a, NewHead: b, Pages: map[string][]byte{"2": a}}, true, `["b" "a\x00\xff" "a\x00\xff"]`},
		{journal.Change{OldHead: b, NewHead: b, Pages: map[string][]byte{"2": b}, Keep: []string{journal.Head, "2"}}, true, `["b" "" "b"]`},
	} {
		if committed, err := s.Commit(ctx, "w", step.change); committed != step.committed || err != nil {
			t.Errorf("step %d: committed %t, %v", i, committed, err)
		}
		expectPages(t, s, "w", step.pages)
	}
	expectPages(t, s, "w.2", `["first" "other" ""]`)
}

func TestAFullRedisGivesUpTheJournalAndKeepsTheState(t *testing.T) {
	for _, policy := range []string{"noeviction", "volatile-lru"} {
		ctx, r := t.Context(), testenv.StartRedis(t, "--maxmemory-policy", policy)
		state, history := open(t, store.Config{URL: r.URL}), openJournal(t, store.Config{URL: r.URL})
		if swapped, err := state.Swap(ctx, "w", nil, []byte("1")); !swapped {
			t.Fatal(err)
		} else if committed, err := history.Commit(ctx, "w", journal.Change{NewHead: []byte("a")}); !committed {
			t.Fatal(err)
		} else if err := r.Client.ConfigSet(ctx, "maxmemory", "1").Err(); err != nil {
			t.Fatal(err)
		}

		if committed, err := history.Commit(ctx, "new", journal.Change{NewHead: []byte("a")}); committed || !strings.Contains(fmt.Sprint(err), "OOM") {
			t.Errorf("%s: the journal's commit gave %t, %v", policy, committed, err)
		}
		if swapped, err := state.Swap(ctx, "w", []byte("1"), []byte("2")); !swapped {
			t.Errorf("%s: the state's swap failed: %v", policy, err)
		}
		expectPages(t, history, "w", map[string]string{"noeviction": `["a" "" ""]`, "volatile-lru": `["" "" ""]`}[policy])
	}
}
