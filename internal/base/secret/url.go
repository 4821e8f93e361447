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
	switch {
	case strings.Contains(raw, "@") && (err != nil || cutShort(u)):
		return nil, errors.New("not a valid URL: if its password holds # / ? % or a space, percent-encode it (# is %23, / is %2F, ? is %3F, % is %25)")
	case err != nil:
		return nil, errors.New("not a valid URL: want scheme://user:password@host:port/path")
	}
	return u, nil
}

// cutShort says whether a raw '#', '/' or '?' in a password ended the host early,
// and left the '@' in a later part. Only a query's value may hold one.
func cutShort(u *url.URL) bool {
	suspect := u.RawQuery
	if u.Path != "" || !strings.Contains(u.Host, ":") {
		suspect, _, _ = strings.Cut(suspect, "=")
	}
	return u.Scheme != "file" && strings.Contains(u.EscapedPath()+u.Fragment+suspect, "@")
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
