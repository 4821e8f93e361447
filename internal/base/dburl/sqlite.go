package dburl

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	wantSQLite = "want sqlite3:relative/path or sqlite3:/absolute/path"

	sqliteTuning = railsTuning + `readonly retries defaulttransactionmode mode cache
		foreignkeyconstraints busytimeout journalmode synchronous transactionmode`
)

var sqliteScheme = regexp.MustCompile(`(?i)^sqlite3?:(file:)?`)

// IsSQLite says whether text begins like the URL of a SQLite database.
func IsSQLite(text string) bool { return sqliteScheme.MatchString(strings.TrimSpace(text)) }

// SQLite returns the absolute path of the file that a URL names.
func SQLite(raw string) (string, error) {
	path, err := sqlitePath(strings.TrimSpace(raw))
	if err != nil {
		return "", fmt.Errorf("url: %w", err)
	}
	return filepath.Abs(path)
}

func sqlitePath(text string) (string, error) {
	scheme := sqliteScheme.FindString(text)
	path, query, _ := strings.Cut(text[len(scheme):], "?")
	all, err := parseOptions(query)
	if err != nil {
		return "", err
	}
	if rest, hasHost := strings.CutPrefix(path, "//"); hasHost {
		path = strings.TrimPrefix(rest, "localhost")
		if !strings.HasPrefix(path, "/") {
			return "", errors.New("what follows sqlite3:// is a host, which a file does not have: " + wantSQLite)
		}
		if strings.EqualFold(scheme, "sqlite:") && !strings.HasPrefix(path, "//") {
			return "", errors.New("after sqlite:/// Rails reads an absolute path, and Laravel a relative one: " + wantSQLite)
		}
	}
	switch path, err = url.PathUnescape(path); {
	case err != nil:
		return "", errors.New("the path holds a stray %: percent-encode it as %25")
	case path == "":
		return "", errors.New("it has no path: " + wantSQLite)
	case strings.HasSuffix(path, ":memory:"), all["mode"].value == "memory":
		return "", errors.New("a database in memory can be read by no other process: " + wantSQLite)
	}
	return path, all.refuseRest(sqliteTuning)
}
