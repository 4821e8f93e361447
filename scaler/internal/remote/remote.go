// Package remote holds what the providers that talk to another program share:
// checks of its address and token, and safe ways to read what it says.
package remote

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/spillway/spillway/internal/base/secret"
)

// MaxReply is the most bytes that a provider reads of one reply.
const MaxReply = 1 << 20

const maxExcerpt = 300

// URL parses the setting named key as the address of an HTTP API.
func URL(key, raw string) (*url.URL, error) {
	u, err := secret.ParseURL(raw)
	switch {
	case strings.TrimSpace(raw) == "":
		return nil, fmt.Errorf("%s is empty: want https://host/path or http://host/path", key)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", key, err)
	case u.Scheme != "http" && u.Scheme != "https", u.Host == "":
		return nil, fmt.Errorf("%s is %q: want https://host/path or http://host/path", key, secret.URL(raw))
	case u.User != nil, u.RawQuery != "", u.ForceQuery, u.Fragment != "":
		return nil, fmt.Errorf("%s %q has a user, a query or a fragment: want none, and any credential in token", key, secret.URL(raw))
	}
	return u, nil
}

// Address returns the same text for each spelling of one API's URL, and leaves out
// its user and query.
func Address(u *url.URL) string {
	host := strings.ToLower(u.Host)
	if port := u.Port(); u.Scheme == "http" && port == "80" || u.Scheme == "https" && port == "443" {
		host = strings.TrimSuffix(host, ":"+port)
	}
	return host + path.Clean("/"+u.Path)
}

// Token trims a bearer token and checks that it fits in a header.
func Token(raw string) (string, error) {
	token := strings.TrimSpace(raw)
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New(`token holds a space, a line break or a character outside ASCII: want the token alone, without "Bearer"`)
	}
	return token, nil
}

// Excerpt makes another program's words fit for an error: one short line, with
// the given secrets masked.
func Excerpt(text string, secrets ...string) string {
	for _, s := range secrets {
		if s != "" {
			text = strings.ReplaceAll(text, s, secret.Mask)
		}
	}
	text = strings.Join(strings.Fields(text), " ")
	if len(text) > maxExcerpt {
		text = text[:maxExcerpt/2] + " … " + text[len(text)-maxExcerpt/2:] // A stack trace has its cause at either end.
	}
	return strings.ToValidUTF8(text, "")
}
