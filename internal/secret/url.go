// Package secret keeps passwords and tokens out of what Spillway prints.
package secret

import (
	"errors"
	"net/url"
	"strings"
)

// Mask stands in for a secret.
const Mask = "xxxxx"

// ParseURL parses a URL that may hold a password. Unlike url.Parse, its error
// never repeats the text.
func ParseURL(raw string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(raw))
	// A raw '#', '/' or '?' in a password ends the host early, and leaves the
	// '@' in a later part.
	cutShort := err == nil && u.User == nil && u.Port() != "" &&
		strings.Contains(u.Path+u.Fragment+firstKey(u.RawQuery), "@")
	switch {
	case cutShort, strings.Contains(raw, "@") && (err != nil || u.Fragment != ""):
		return nil, errors.New("not a valid URL: if its password holds # / ? % or a space, percent-encode it (# is %23, / is %2F, ? is %3F, % is %25)")
	case err != nil:
		return nil, errors.New("not a valid URL: want scheme://user:password@host:port/path")
	}
	return u, nil
}

func firstKey(query string) string {
	key, _, _ := strings.Cut(query, "=")
	return key
}

// URL returns raw without its credentials and query, fit to print.
func URL(raw string) string {
	u, err := ParseURL(raw)
	if err != nil || u.Scheme == "" || (u.Opaque != "" && u.Scheme != "file") {
		return Mask
	}
	if u.User != nil {
		u.User = url.User(Mask)
	}
	u.RawQuery, u.Fragment = "", ""
	return u.String()
}
