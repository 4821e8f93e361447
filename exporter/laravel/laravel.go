// Package laravel measures the queues of Laravel: on Redis, with or without
// Horizon, and on its database driver.
package laravel

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sqlread"
)

// Config is the settings of a source of kind laravel.
type Config struct {
	// URL is that of the queue's Redis or database, and so picks the driver. It is required.
	URL string `yaml:"url"`
	// RetryAfter is the connection's retry_after. In a database the default is 90 seconds.
	// On Redis it only serves to tell how long a job has run, and has no default.
	RetryAfter time.Duration `yaml:"retry_after"`

	// Prefix comes before each key in Redis. If it is nil, it is found from the first job that is seen.
	Prefix *string `yaml:"prefix"`
	// HorizonPrefix comes before Horizon's keys. The default is the one that goes with a default Prefix.
	HorizonPrefix string `yaml:"horizon_prefix"`
	// InsecureSkipVerify accepts any TLS certificate of a Redis, such as Heroku's.
	InsecureSkipVerify bool `yaml:"insecure_skip_verify"`

	// Schema holds the table. The default is the role's search_path, or the database in the URL.
	Schema string `yaml:"schema"`
	// Table holds the jobs. The default is jobs.
	Table string `yaml:"table"`
	// StatementTimeout bounds each query. The default is 5 seconds or, for most reads of SQLite, none.
	StatementTimeout time.Duration `yaml:"statement_timeout"`

	// CacheURL is that of the Redis or database with the application's cache. With it, paused queues are seen.
	CacheURL string `yaml:"cache_url"`
	// CachePrefix is all that comes before a key in that cache. It is required with CacheURL.
	CachePrefix *string `yaml:"cache_prefix"`
	// Connection is the name under which queue:pause knows these queues. The default is redis or database.
	Connection string `yaml:"connection"`
}

const wantURL = "want redis://, rediss://, mysql://, postgres:// or sqlite3:PATH"

var (
	redisScheme    = regexp.MustCompile(`(?i)^(rediss?|unix):`)
	databaseOption = regexp.MustCompile(`([?&])database=`)
)

// usualURL rewrites what only Laravel has in a URL.
func usualURL(url string) string {
	url = strings.TrimSpace(url)
	scheme, rest, _ := strings.Cut(url, ":")
	if usual := map[string]string{"pgsql": "postgres", "tcp": "redis", "tls": "rediss"}[scheme]; usual != "" {
		url = usual + ":" + rest
	}
	if redisScheme.MatchString(url) {
		return databaseOption.ReplaceAllString(url, "${1}db=")
	}
	return url
}

// New returns a Source, which is also an io.Closer. It does not connect.
func New(cfg Config) (exporter.Source, error) {
	cfg.URL = usualURL(cfg.URL)
	open, connection := newDatabase, "database"
	switch {
	case cfg.RetryAfter != 0 && cfg.RetryAfter < time.Second:
		return nil, fmt.Errorf("retry_after is %s: want 1s or more", cfg.RetryAfter)
	case redisScheme.MatchString(cfg.URL):
		open, connection = newRedis, "redis"
	case !sqlread.IsURL(cfg.URL):
		return nil, errors.New("url is required, and picks the driver: " + wantURL)
	}
	source, err := open(cfg)
	if err != nil {
		return nil, err
	}
	return withPauses(source.(driver), cfg, connection)
}
