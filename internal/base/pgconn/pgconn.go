// Package pgconn opens PostgreSQL connections the same way for every source
// and for the state store.
package pgconn

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Open returns a pool of at most two connections. It does not connect yet.
// The URL may be the application's own: docs/connections.md lists its options.
//
// The pool keeps no prepared statements and no session settings, so it works
// behind a transaction pooler. Arguments travel as text, typed by their Go
// type alone: pass JSON as a string, as a []byte is taken for a bytea.
func Open(url string) (*pgxpool.Pool, error) {
	cfg, err := parse(url)
	if err != nil {
		return nil, err
	}
	cfg.MaxConns, cfg.MinConns, cfg.MinIdleConns = 2, 0, 0
	cfg.PingTimeout = time.Second // After a failover, leave time to try a new connection.

	conn := cfg.ConnConfig
	conn.DefaultQueryExecMode = pgx.QueryExecModeExec
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, 10*time.Second)
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "spillway")
	conn.RuntimeParams["client_encoding"] = "UTF8"
	return pgxpool.NewWithConfig(context.Background(), cfg)
}

func parse(url string) (*pgxpool.Config, error) {
	d, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	if err := d.translate(); err != nil {
		return nil, d.wrap(err)
	}
	cfg, err := pgxpool.ParseConfig(d.forDriver())
	if err != nil {
		return nil, d.wrap(explainRefusal(err, d.options))
	}
	return cfg, d.wrap(applyOptions(&cfg.ConnConfig.Config))
}

// explainRefusal words the driver's refusal of a URL. Its own error repeats the
// URL, and masks it only as best it can, so only an option's name is kept.
func explainRefusal(err error, options map[string]string) error {
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return file
	}
	const advice = "want a value that libpq takes, such as sslmode=disable, require or verify-full"
	message := err.Error()
	words := strings.FieldsFunc(message[strings.LastIndex(message, "`")+1:], func(r rune) bool { return r != '_' && !unicode.IsLetter(r) })
	if i := slices.IndexFunc(words, func(word string) bool { return options[word] != "" }); i >= 0 {
		return badOption(words[i], advice)
	}
	return errors.New("its port, an option or a PG variable is invalid: " + advice)
}
