package release_test

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/spillway/spillway/internal/testenv"
)

// A store is a place for state. Its contents go to and from a text, by the
// store's own means and not Spillway's.
type store interface {
	url() string
	dump() string
	restore(text string)
}

// stores returns how to make an empty store of each kind, by the name of its samples.
func stores() map[string]func(*site) store {
	return map[string]func(*site) store{
		"file.json":    func(s *site) store { return fileStore{s} },
		"redis.txt":    func(s *site) store { return redisStore{s} },
		"postgres.sql": func(s *site) store { return postgresStore{s, testenv.StartPostgres(s.t)} },
	}
}

type fileStore struct{ *site }

func (f fileStore) path() string        { return filepath.Join(f.dir, "state.json") }
func (f fileStore) url() string         { return "file:" + f.path() }
func (f fileStore) dump() string        { return read(f.t, f.path()) }
func (f fileStore) restore(text string) { write(f.t, f.path(), text) }

// A redisStore's text has a line for each field of each hash: the key, the field and the value.
type redisStore struct{ *site }

func (r redisStore) url() string { return r.redis.URL }

func (r redisStore) dump() string {
	var text strings.Builder
	for _, key := range slices.Sorted(slices.Values(r.redis.Client.Keys(r.t.Context(), "*").Val())) {
		if strings.HasPrefix(key, "spillway:journal:") {
			continue // Its pages are not text, and are no part of the state.
		}
		hash, err := r.redis.Client.HGetAll(r.t.Context(), key).Result()
		must(r.t, err)
		for _, field := range slices.Sorted(maps.Keys(hash)) {
			fmt.Fprintf(&text, "%s\t%s\t%s\n", key, field, hash[field])
		}
	}
	return text.String()
}

func (r redisStore) restore(text string) {
	for line := range strings.Lines(text) {
		parts := strings.SplitN(strings.TrimSuffix(line, "\n"), "\t", 3)
		must(r.t, r.redis.Client.HSet(r.t.Context(), parts[0], parts[1], parts[2]).Err())
	}
}

type postgresStore struct {
	*site
	server *testenv.Postgres
}

func (p postgresStore) url() string { return p.server.URL }

// dump leaves out comments, and the settings and commands that vary with pg_dump's version.
func (p postgresStore) dump() string {
	text := testenv.Output(p.t, exec.Command(testenv.Need(p.t, "pg_dump"), "--inserts", "--no-owner", p.url()))
	return regexp.MustCompile(`(?m)^((--|\\|SET |SELECT pg_catalog).*)?\n`).ReplaceAllString(text, "")
}

func (p postgresStore) restore(text string) {
	conn, err := pgx.Connect(p.t.Context(), p.url())
	must(p.t, err)
	defer func() { _ = conn.Close(p.t.Context()) }()
	_, err = conn.Exec(p.t.Context(), text)
	must(p.t, err)
}
