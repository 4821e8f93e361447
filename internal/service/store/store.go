// Package store keeps the scaler's state and the journal, with compare-and-swap, in
// Redis, PostgreSQL, files or memory.
package store

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spillway/spillway/internal/base/pgconn"
	"github.com/spillway/spillway/internal/base/secret"
	"github.com/spillway/spillway/scaler"
)

// Config is the "state" section of the configuration.
type Config struct {
	// URL is that of a Redis, a PostgreSQL or a file. The default is SPILLWAY_STATE_URL, or else the first
	// source's Redis, or else file:spillway-state.json.
	URL string `yaml:"url"`
	// InsecureSkipVerify accepts any TLS certificate of a Redis, such as Heroku's.
	InsecureSkipVerify bool `yaml:"insecure_skip_verify"`
	// Name keeps apart the state of installations that share a database.
	Name string `yaml:"name"`
}

// A Store is a scaler.Store with connections to close.
type Store interface {
	scaler.Store
	io.Closer
}

// Open returns the store at cfg.URL. It does not connect yet.
func Open(cfg Config) (Store, error) { return open(cfg) }

// A backend is a Store whose connections can serve the journal instead.
type backend interface {
	Store
	asJournal() Journal
}

func open(cfg Config) (backend, error) {
	name := cmp.Or(cfg.Name, "default")
	if path, ok := FilePath(cfg.URL); ok {
		return newFile(path)
	}
	switch scheme, _, _ := strings.Cut(strings.ToLower(cfg.URL), ":"); {
	case scheme == "redis", scheme == "rediss", scheme == "unix":
		return newRedis(cfg, name)
	case pgconn.IsURL(cfg.URL):
		return newPostgres(cfg.URL, name)
	}
	return nil, fmt.Errorf("url: %s is not allowed: want a redis://, rediss://, postgres:// or file: URL", secret.URL(cfg.URL))
}

// FilePath returns the path of a file: URL, which may be relative.
func FilePath(url string) (string, bool) {
	scheme, path, _ := strings.Cut(url, ":")
	return strings.TrimPrefix(path, "//"), strings.EqualFold(scheme, "file")
}
