// Package redistest is the part of the sources' contract that is about Redis.
package redistest

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/internal/testenv"
)

const (
	// releasedACL is the least that a source needs, and what existing users have.
	releasedACL = "~* +@read -keys +time +select"
	// readOnlyACL is the rule that docs/sources/redis.md gives, less the password.
	readOnlyACL = releasedACL + " +info +eval_ro +evalsha_ro"
)

// A Kind is a kind of source that reads Redis.
type Kind struct {
	// New makes a source.
	New func(url string, insecureSkipVerify bool) (exporter.Source, error)
	// Jobs returns a harness with the functions that add jobs to r.
	Jobs func(t *testing.T, r *testenv.Redis) sourcetest.Harness
	// Trips is the most round trips that a read may make, once it has found the queues.
	Trips int
}

// Open returns a source that is closed when the test ends.
func (k Kind) Open(t testing.TB, url string, insecureSkipVerify bool) exporter.Source {
	t.Helper()
	src, err := k.New(url, insecureSkipVerify)
	if err != nil {
		t.Fatal(err)
	}
	return sourcetest.Closing(t, src)
}

// as returns a source that logs in as a new user with that ACL.
func (k Kind) as(t *testing.T, r *testenv.Redis, user, acl string) exporter.Source {
	args := []any{"ACL", "SETUSER", user, "on", ">" + sourcetest.Password}
	for rule := range strings.FieldsSeq(acl) {
		args = append(args, rule)
	}
	Do(t, r, args...)
	return k.Open(t, "redis://"+user+":"+sourcetest.Password+"@"+r.Addr, false)
}

// Contract runs the contract of all sources, each case on a Redis of its own.
func (k Kind) Contract(t *testing.T) {
	sourcetest.Run(t, func(t *testing.T) sourcetest.Harness {
		r := testenv.StartRedis(t)
		h := k.Jobs(t, r)
		h.Source = k.Open(t, r.URL, false)
		h.Dump = func() string { return writes(t, r) }
		h.ReadOnly = func() exporter.Source { return k.as(t, r, "spillway", readOnlyACL) }
		h.Denied = func() (exporter.Source, string) { return k.as(t, r, "spillway", "~other:* +@read +time"), "NOPERM" }
		h.At = func(addr string) exporter.Source { return k.Open(t, "redis://:"+sourcetest.Password+"@"+addr, false) }
		return h
	})
}

// Scales runs the built binary on a source of the named kind.
func (k Kind) Scales(t *testing.T, kind string) {
	r := testenv.StartRedis(t)
	jobs, link := k.Jobs(t, r), sourcetest.NewLink(t, r.Addr)
	sourcetest.Scales(t, sourcetest.Scaling{
		Source: fmt.Sprintf(`{kind: %s, url: "redis://%s"}`, kind, link.Addr),
		Fill:   jobs.Backlog,
		Empty:  func() { Do(t, r, "FLUSHALL") },
		Cut:    link.Cut,
	})
}

// Connections checks the ways to reach Redis, and the cost of a read over them.
func (k Kind) Connections(t *testing.T) {
	t.Run("round trips", func(t *testing.T) {
		r := testenv.StartRedis(t)
		k.countTrips(t, r, "redis", r.Addr)
	})
	t.Run("self-signed TLS", func(t *testing.T) {
		r, addr := startTLS(t)
		sourcetest.Fails(t, k.Open(t, "rediss://"+addr, false), "insecure_skip_verify")
		sourcetest.Fails(t, k.Open(t, "redis://"+addr, false), "rediss://")
		k.countTrips(t, r, "rediss", addr)
	})
	t.Run("a restart", func(t *testing.T) {
		r := testenv.StartRedis(t, "--appendonly", "yes", "--appendfsync", "always")
		k.Jobs(t, r).Ready("mail", time.Minute)
		src := k.Open(t, r.URL, false)
		awaitJobs(t, src, 1)
		r.Kill()
		sourcetest.Fails(t, src, "Redis")
		r.Restart(t)
		awaitJobs(t, src, 1)
	})
	t.Run("Sentinel and a failover", func(t *testing.T) {
		s := startSentinel(t)
		k.Jobs(t, s.master).Ready("mail", time.Minute)
		at := "redis://:" + sentinelPassword + "@"
		// The first Sentinel of the URL is down.
		src := k.Open(t, at+testenv.FreeAddr(t)+"/0?master_name=main&username=spillway&password="+sourcetest.Password+"&addr="+s.addr, false)
		awaitJobs(t, src, 1)
		s.failOver(t)
		k.Jobs(t, s.replica).Ready("mail", time.Second)
		awaitJobs(t, src, 2)
		sourcetest.Fails(t, k.Open(t, at+s.addr+"?master_name=typo", false), "master_name")
		sourcetest.Fails(t, k.Open(t, at+s.addr, false), "master_name")
	})
	t.Run("a replica", k.replica)
	t.Run("a server that lacks commands", k.withoutCommands)
	t.Run("a cache and no jobs", func(t *testing.T) {
		r := testenv.StartRedis(t)
		Do(t, r, "HSET", "spillway:state:meta", "worker", "{}")
		Do(t, r, "SET", "cache:queues", "[]")
		Do(t, r, "SADD", "user:7:queues", "films")
		Do(t, r, "HSET", "user:7:meta", "theme", "dark")
		if snap := sourcetest.Read(t, k.Open(t, r.URL, false)); len(snap.Queues) > 0 {
			t.Errorf("got the queues %+v", snap.Queues)
		}
	})
}

func (k Kind) countTrips(t *testing.T, r *testenv.Redis, scheme, addr string) {
	const queues = 50
	h := k.Jobs(t, r)
	for i := range queues {
		name := fmt.Sprint("queue", i)
		for _, add := range []func(string, time.Duration){h.Running, h.Ready, h.Overdue} {
			if add != nil {
				add(name, time.Minute)
			}
		}
	}
	relay := startRelay(t, addr)
	src := k.Open(t, scheme+"://"+relay.addr, true)
	if got := len(sourcetest.Read(t, src).Queues); got != queues {
		t.Fatalf("got %d queues, want %d", got, queues)
	}
	// A stall in the middle of a request makes it look like two, never the
	// reverse, so the least count is the true one.
	var counts []int
	for range 5 {
		before := relay.trips.Load()
		sourcetest.Read(t, src)
		counts = append(counts, int(relay.trips.Load()-before))
	}
	if least := slices.Min(counts); least < 1 || least > k.Trips {
		t.Errorf("reads took %v round trips, want 1 to %d", counts, k.Trips)
	}
}

func awaitJobs(t *testing.T, src exporter.Source, want int64) {
	t.Helper()
	testenv.Eventually(t, time.Minute, fmt.Sprint(want, " jobs"), func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		snap, err := src.Read(ctx)
		jobs := sourcetest.Queue(snap, "mail").Jobs
		if err == nil && jobs == 0 {
			t.Fatal("a read gave a false zero")
		}
		return jobs == want
	})
}

// Do runs one command, which must work.
func Do(t testing.TB, r *testenv.Redis, args ...any) {
	t.Helper()
	if err := r.Client.Do(t.Context(), args...).Err(); err != nil {
		t.Fatal(err)
	}
}

// Fill adds n members to a set, each the prefix and a number.
func Fill(t testing.TB, r *testenv.Redis, set, prefix string, n int) {
	t.Helper()
	Do(t, r, "EVAL", "for i = 1, ARGV[2] do redis.call('SADD', KEYS[1], ARGV[1] .. i) end return 1", 1, set, prefix, n)
}

// writes returns Redis's own count of the changes to its data.
func writes(t *testing.T, r *testenv.Redis) string {
	return r.Client.InfoMap(t.Context(), "persistence").Item("Persistence", "rdb_changes_since_last_save")
}

// BytesSent returns Redis's own count of the bytes that it has sent to clients.
func BytesSent(t testing.TB, r *testenv.Redis) int {
	t.Helper()
	n, err := strconv.Atoi(r.Client.InfoMap(t.Context(), "stats").Item("Stats", "total_net_output_bytes"))
	if err != nil {
		t.Fatal(err)
	}
	return n
}
