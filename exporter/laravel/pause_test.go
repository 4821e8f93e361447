package laravel_test

import (
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/redistest"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/exporter/internal/sqltest"
	"github.com/spillway/spillway/exporter/laravel"
	"github.com/spillway/spillway/internal/testenv"
)

// checkPauses needs jobs in the queues "mail" and "sms". The keys are written from the source of Laravel 13.
func checkPauses(t *testing.T, cfg laravel.Config, connection string, set func(key string)) {
	cfg.CachePrefix = new("shop-cache-")
	src := open(t, cfg)
	want := func(mail, sms bool) {
		t.Helper()
		snap := sourcetest.Read(t, src)
		for name, paused := range map[string]bool{"mail": mail, "sms": sms} {
			if got := sourcetest.Queue(snap, name); got.Paused != paused || got.Jobs != 1 {
				t.Errorf("got %+v, want one job (paused: %t)", got, paused)
			}
		}
		if mail && len(snap.Upcoming) > 0 {
			t.Errorf("a paused queue has %+v", snap.Upcoming)
		}
	}
	set("shop-cache-illuminate:queue:restart")
	set("shop-cache-illuminate:queue:paused:other:mail")
	set("blog-cache-illuminate:queues:paused")
	sourcetest.ReadAhead(t, src)
	want(false, false)
	set("shop-cache-illuminate:queue:paused:" + connection + ":mail")
	want(true, false)
	set("shop-cache-illuminate:queues:paused")
	want(true, true)
}

func pausesInDatabase(t *testing.T, db *sqltest.DB, _ exporter.Source) {
	db.Add("mail", "ready", time.Minute, time.Minute)
	db.Add("sms", "ready", time.Minute, time.Minute)
	db.Add("mail", "scheduled", time.Minute, -9*time.Minute)
	cfg := laravel.Config{URL: db.URL, CacheURL: db.URL, CachePrefix: new("")}
	sourcetest.Fails(t, open(t, cfg), "cache_url")

	db.Exec(`CREATE TABLE cache ("key" varchar(255) PRIMARY KEY, value text, expiration integer);
		INSERT INTO cache VALUES ('shop-cache-illuminate:queue:paused:database:sms', 'b:1;', 1700000000)`)
	checkPauses(t, cfg, "database", func(key string) { db.Exec(`INSERT INTO cache VALUES ('` + key + `', 'b:1;', 2147483647)`) })
}

func TestPausesOnRedis(t *testing.T) {
	queues, cache := testenv.StartRedis(t), testenv.StartRedis(t)
	const job = `{"job":"Handler@call","attempts":0}`
	redistest.Do(t, queues, "RPUSH", prefix+"queues:mail", job)
	redistest.Do(t, queues, "RPUSH", prefix+"queues:sms", job)
	redistest.Do(t, queues, "ZADD", prefix+"queues:mail:delayed", time.Now().Add(9*time.Minute).Unix(), job)
	cfg := laravel.Config{URL: queues.URL, CacheURL: cache.URL, Connection: "jobs"}
	checkPauses(t, cfg, "jobs", func(key string) { redistest.Do(t, cache, "SET", key, "b:1;") })
}

func TestLaravelsOwnFormsOfARedisURL(t *testing.T) {
	r := testenv.StartRedis(t)
	_, rest, _ := strings.Cut(r.URL, "://")
	host, _, _ := strings.Cut(rest, "/")
	redistest.Do(t, r, "RPUSH", prefix+"queues:mail", `{"job":"Handler@call","attempts":0}`)
	redistest.Do(t, r, "MOVE", prefix+"queues:mail", 3)
	if got := sourcetest.Queue(sourcetest.Read(t, open(t, laravel.Config{URL: "tcp://" + host + "?database=3"})), "mail"); got.Jobs != 1 {
		t.Errorf("got %+v", got)
	}
}
