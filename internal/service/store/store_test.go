package store_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/spillway/spillway/internal/service/store"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/scaler"
)

func open(t *testing.T, cfg store.Config) scaler.Store {
	t.Helper()
	s, err := store.Open(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestContract(t *testing.T) {
	for name, url := range map[string]func(*testing.T) string{
		"redis": func(t *testing.T) string { return testenv.StartRedis(t).URL },
		"postgres": func(t *testing.T) string {
			return strings.Replace(testenv.StartPostgres(t).URL, "postgres:", "ecto:", 1)
		},
		"file": func(t *testing.T) string { return "file://" + filepath.Join(t.TempDir(), "new dir", "state.json") },
	} {
		t.Run(name, func(t *testing.T) {
			cfg := store.Config{URL: url(t)}
			contract(t, func() scaler.Store { return open(t, cfg) })
			if cfg.Name = "other"; name != "file" {
				if all, err := open(t, cfg).LoadAll(t.Context()); len(all) > 0 || err != nil {
					t.Errorf("another name sees %s, %v", all, err)
				}
			}
		})
	}
	t.Run("memory", func(t *testing.T) {
		m := &store.Memory{}
		contract(t, func() scaler.Store { return m })
	})
}

// contract takes a way to open the same store again, as another replica would.
func contract(t *testing.T, replica func() scaler.Store) {
	ctx, a, b := t.Context(), replica(), replica()
	if raw, err := a.Load(ctx, "k"); raw != nil || err != nil {
		t.Fatalf("a missing record is %q, %v", raw, err)
	}
	if all, err := b.LoadAll(ctx); len(all) > 0 || err != nil {
		t.Fatalf("a new store holds %s, %v", all, err)
	}

	// No increment is lost, though all begin on a store that does not exist yet.
	const writers, each = 6, 10
	var wg sync.WaitGroup
	for range writers {
		s := replica()
		wg.Go(func() {
			for done, tries := 0, 0; done < each && tries < 10_000; tries++ {
				old, loadErr := s.Load(ctx, "count")
				n, _ := strconv.Atoi(string(old))
				swapped, err := s.Swap(ctx, "count", old, []byte(strconv.Itoa(n+1)))
				if loadErr != nil || err != nil {
					t.Error(loadErr, err)
					return
				} else if swapped {
					done++
				}
			}
		})
	}
	for i := range 50 {
		wg.Go(func() {
			if swapped, err := a.Swap(ctx, fmt.Sprint("key", i), nil, []byte("1")); !swapped || err != nil {
				t.Errorf("key %d: %t, %v", i, swapped, err)
			}
		})
	}
	wg.Wait()

	const key = `w@heroku:it's "odd"/ü`
	one, two := []byte(`{"b":"\u003c ü","a":1.0}`), []byte(`{"n":2}`)
	for i, step := range []struct {
		by        scaler.Store
		old, next []byte
		want      bool
	}{{a, one, two, false}, {a, nil, one, true}, {b, nil, two, false}, {b, two, two, false}, {b, one, two, true}, {a, one, one, false}} {
		if swapped, err := step.by.Swap(ctx, key, step.old, step.next); swapped != step.want || err != nil {
			t.Errorf("step %d: swapped %t, %v", i, swapped, err)
		}
	}
	all, err := replica().LoadAll(ctx)
	if err != nil || len(all) != 52 || string(all[key]) != string(two) || string(all["count"]) != strconv.Itoa(writers*each) {
		t.Errorf("the store holds %s, %v", all, err)
	}
}

func TestWhatIsNotStateIsLeftAlone(t *testing.T) {
	check := func(t *testing.T, url string) {
		s := open(t, store.Config{URL: url})
		_, loadErr := s.Load(t.Context(), "k")
		_, allErr := s.LoadAll(t.Context())
		if swapped, err := s.Swap(t.Context(), "k", nil, []byte("1")); swapped || err == nil || !errors.Is(loadErr, scaler.ErrUnreadable) || !errors.Is(allErr, scaler.ErrUnreadable) {
			t.Errorf("got %t, %v, %v, %v; want three errors", swapped, err, loadErr, allErr)
		}
	}
	for _, text := range []string{`{"format":1,"rec`, `{"format":2,"records":{}}`, `{}`} {
		path := testenv.WriteFile(t, t.TempDir(), "state.json", text)
		check(t, "file:"+path)
		if kept, _ := os.ReadFile(path); string(kept) != text {
			t.Errorf("%s became %s", text, kept)
		}
	}
	r := testenv.StartRedis(t)
	r.Client.Set(t.Context(), "spillway:state:default", "mine", 0)
	check(t, r.URL)
	if kept := r.Client.Get(t.Context(), "spillway:state:default").Val(); kept != "mine" {
		t.Errorf("the key became %q", kept)
	}
}

func TestEachSwapOfAFileHasItsOwnDeadline(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.json")
	s, otherProcess := open(t, store.Config{URL: "file:" + path}), flock.New(path+".lock")
	if err := otherProcess.Lock(); err != nil {
		t.Fatal(err)
	}
	swap := func(key string, timeout time.Duration) error {
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		defer cancel()
		_, err := s.Swap(ctx, key, nil, []byte("1"))
		return err
	}
	var patient, hurried sync.WaitGroup
	for i := range 10 {
		hurried.Go(func() {
			if err := swap(fmt.Sprint("hurried", i), time.Duration(i+1)*10*time.Millisecond); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("a swap with a short deadline: %v", err)
			}
		})
		patient.Go(func() {
			if err := swap(fmt.Sprint("patient", i), 10*time.Second); err != nil {
				t.Errorf("a swap with a long deadline: %v", err)
			}
		})
	}
	hurried.Wait()
	if err := otherProcess.Unlock(); err != nil {
		t.Fatal(err)
	}
	patient.Wait()
	if all, err := s.LoadAll(t.Context()); len(all) != 10 || all["patient0"] == nil {
		t.Errorf("the file holds %s, %v; want only the swaps that succeeded", all, err)
	}
}

func TestAFullRedisStillTakesState(t *testing.T) {
	r := testenv.StartRedis(t, "--maxmemory", "1", "--maxmemory-policy", "noeviction")
	if r.Client.Set(t.Context(), "job", "x", 0).Err() == nil {
		t.Fatal("Redis is not full")
	}
	if swapped, err := open(t, store.Config{URL: r.URL}).Swap(t.Context(), "k", nil, []byte("1")); !swapped || err != nil {
		t.Error(swapped, err)
	}
}

func TestErrorsHoldNoPassword(t *testing.T) {
	addr := testenv.FreeAddr(t)
	for _, url := range []string{"redis://:hunter2@" + addr, "postgres://u:hunter2@" + addr, "mysql://u:hunter2@" + addr, "redis://:hunter2#@" + addr, "redis://:/hunter2@" + addr, "redis://:?hunter2=@" + addr,
		"redis://:p@127.0.0.1/hunter2@" + addr, "postgres://127.0.0.1:/hunter2@" + addr, "postgress:/u:hunter2@" + addr, "hunter2", "file:"} {
		s, err := store.Open(store.Config{URL: url})
		if err == nil {
			_, err = s.Load(t.Context(), "k")
			_ = s.Close()
		}
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", url, err)
		}
	}
}
