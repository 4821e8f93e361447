package laravel

import (
	"context"
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter/internal/redisread"
	"github.com/spillway/spillway/exporter/internal/sqlread"
)

// A cache is the application's default cache store.
type cache interface {
	// has says which of the keys are set. Each of them begins with start.
	has(ctx context.Context, start string, keys []string) (map[string]bool, error)
	io.Closer
}

func openCache(url string, cfg Config) (cache, error) {
	switch {
	case redisScheme.MatchString(url):
		conn, err := redisread.Open(url, cfg.InsecureSkipVerify)
		return redisCache{conn}, err
	case sqlread.IsURL(url):
		db, err := sqlread.Open(url, cfg.StatementTimeout)
		return databaseCache{db}, err
	}
	return nil, errors.New(wantURL)
}

type redisCache struct{ *redisread.Conn }

func (c redisCache) has(ctx context.Context, _ string, keys []string) (map[string]bool, error) {
	replies := make([]*redis.IntCmd, len(keys))
	err := c.Trip(ctx, func(p redis.Pipeliner) {
		for i, key := range keys {
			replies[i] = p.Exists(ctx, key)
		}
	})
	if err != nil {
		return nil, err
	}
	found := map[string]bool{}
	for i, key := range keys {
		found[key] = replies[i].Val() > 0
	}
	return found, nil
}

type databaseCache struct{ *sqlread.DB }

// maxCacheRows is far more than there can be pauses.
const maxCacheRows = 100_000

// has asks for a range, which the table's primary key finds in any database. start needs no escaping.
func (c databaseCache) has(ctx context.Context, start string, _ []string) (found map[string]bool, err error) {
	query := `SELECT c.key, c.expiration FROM cache c WHERE c.key > '` + start + `' AND c.key < '` + start + `z'`
	err = c.Select(ctx, query, maxCacheRows, func(rows sqlread.Result) error {
		found = map[string]bool{}
		for {
			row, err := rows.Next()
			if row == nil || err != nil {
				return err
			}
			expires, _ := strconv.ParseInt(string(row[1]), 10, 64) // An expired row stays until Laravel reads it.
			found[string(row[0])] = expires > time.Now().Unix()
		}
	})
	return found, err
}
