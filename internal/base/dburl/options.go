// Package dburl reads the URLs of MySQL and SQLite databases as applications
// write them. docs/connections.md lists their options.
package dburl

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// railsTuning lists the options of any Rails adapter that say nothing about
// which database is meant or how it is secured, as plain gives them.
const railsTuning = `adapter pool minconnections maxconnections maxage keepalive encoding timeout preparedstatements statementlimit
	advisorylocks checkouttimeout idletimeout reapingfrequency reconnect connectionretries retrydeadline verifytimeout
	querycache migrationspaths databasetasks schemadump replica strict `

// options holds the options of a URL by their plain names.
type options map[string]option

type option struct{ name, value string }

// plain evens out the ways in which clients write one word, such as ssl_mode, ssl-mode and sslMode.
func plain(word string) string {
	return strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(word))
}

// parseOptions does not use url.ParseQuery, since to Rails a + is no space.
func parseOptions(query string) (options, error) {
	all := options{}
	for pair := range strings.SplitSeq(query, "&") {
		if pair == "" {
			continue
		}
		name, value, hasValue := strings.Cut(pair, "=")
		value, err := url.PathUnescape(value)
		if !hasValue || err != nil {
			return nil, errors.New("an option is malformed: want name=value, with %26 for a & and %25 for a % within the value")
		}
		all[plain(name)] = option{name, value}
	}
	return all, nil
}

// take removes an option, and returns it. One that is absent has no value.
func (all options) take(name string) option {
	o := all[name]
	delete(all, name)
	return o
}

// refuseRest fails if an option is left that is not in the list of those to ignore.
func (all options) refuseRest(ignored string) error {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if !slices.Contains(strings.Fields(ignored), name) {
			return all[name].unusable("Spillway does not know it, and it may pick the database or bear on security: leave it out if it does neither")
		}
	}
	return nil
}

// unusable names an option but not its value, which may be a misplaced password.
func (o option) unusable(advice string) error {
	return fmt.Errorf("the option %.40s is not usable: %s", o.name, advice)
}
