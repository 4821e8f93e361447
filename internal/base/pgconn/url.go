package pgconn

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/spillway/spillway/internal/base/secret"
)

const wantURL = "want postgres://user:password@host:port/database"

var (
	// Rails writes postgis://, Ecto ecto:// and SQLAlchemy postgresql+driver://.
	scheme = regexp.MustCompile(`(?i)^(jdbc:)?(postgres|postgresql(\+\w+)?|postgis|ecto):`)
	// hostPart finds what stands between the credentials and the path.
	hostPart = regexp.MustCompile(`^[^/]*//(?:[^/?#]*@)?([^/?#]*)`)
)

// IsURL says whether text begins like the URL of a PostgreSQL database.
func IsURL(text string) bool { return scheme.MatchString(strings.TrimSpace(text)) }

// A databaseURL is a URL that has been taken apart, to translate its options.
type databaseURL struct {
	// base is all that comes before the options, and shown is fit to print.
	base, shown string
	hasHost     bool
	jdbc        bool
	options     map[string]string
	// sslIsLast says that the option ssl follows sslmode, and so overrides it.
	sslIsLast bool
}

func parseURL(raw string) (*databaseURL, error) {
	raw = strings.TrimSpace(raw)
	if raw == "" {
		return nil, errors.New("url is required: " + wantURL)
	}
	text, jdbc := strings.CutPrefix(raw, "jdbc:")
	// net/url takes neither a list of hosts nor the encoded path of a socket.
	var hosts string
	if at := hostPart.FindStringSubmatchIndex(text); at != nil && strings.ContainsAny(text[at[2]:at[3]], ",%") {
		hosts, text = text[at[2]:at[3]], text[:at[2]]+"hosts:1"+text[at[3]:]
	}
	u, err := secret.ParseURL(text)
	if err != nil {
		return nil, fmt.Errorf("url: %w", err)
	}
	d := &databaseURL{shown: secret.URL(text), hasHost: u.Hostname() != "", jdbc: jdbc, options: map[string]string{}}
	if !IsURL(text) || u.Opaque != "" {
		return nil, d.wrap(errors.New(wantURL))
	}
	u.Scheme = "postgres"
	base, query, _ := strings.Cut(u.String(), "?")
	if d.base = base; hosts != "" {
		at := hostPart.FindStringSubmatchIndex(base)
		d.base, d.shown = base[:at[2]]+hosts+base[at[3]:], strings.Replace(d.shown, "hosts:1", "...", 1)
	}
	return d, d.wrap(d.parseOptions(query))
}

// parseOptions does not use url.ParseQuery, since to libpq a + is no space.
func (d *databaseURL) parseOptions(query string) error {
	for pair := range strings.SplitSeq(query, "&") {
		key, value, hasValue := strings.Cut(pair, "=")
		switch {
		case pair == "":
			continue
		case pair == "ssl": // JDBC
			value = "true"
		case !hasValue:
			return errors.New("an option has no value: want name=value, and %26 for a & within a value")
		case d.jdbc, key == "options" && strings.Contains(value, "-c+"):
			value = strings.ReplaceAll(value, "+", "%20")
		}
		key, keyErr := url.PathUnescape(strings.TrimSpace(key))
		value, valueErr := url.PathUnescape(strings.TrimSpace(value))
		if keyErr != nil || valueErr != nil {
			return errors.New("an option holds a stray %: percent-encode it as %25")
		}
		if key == "ssl" || key == "sslmode" {
			d.sslIsLast = key == "ssl"
		}
		if key == "dbname" { // Of two names for one option, the last counts.
			key = "database"
		}
		d.options[key] = value
	}
	return nil
}

// take removes an option, and returns its value.
func (d *databaseURL) take(name string) string {
	value := d.options[name]
	delete(d.options, name)
	return value
}

// forDriver returns the URL as pgx reads it, credentials included.
func (d *databaseURL) forDriver() string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(d.options)) {
		pairs = append(pairs, url.QueryEscape(key)+"="+url.QueryEscape(d.options[key]))
	}
	return d.base + "?" + strings.ReplaceAll(strings.Join(pairs, "&"), "+", "%20")
}

func (d *databaseURL) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("url %s: %w", d.shown, err)
}

// badOption names an option but not its value, which may be a misplaced password.
func badOption(name, advice string) error {
	return fmt.Errorf("the option %.40s is not usable: %s", name, advice)
}
