package secret

import (
	"regexp"
	"slices"
	"strings"
)

// A bare "key" is not in credentialWord, since it as often names a pool.
const credentialWord = `(?:[a-z]*(?:token|secret|password|passwd|credentials?)|pass|auth|authorization|(?:api|access|private)[-_]?key)`

// minCredentialLength keeps a value such as "1" from being taken for a credential.
const minCredentialLength = 6

var (
	credentialName = regexp.MustCompile(`(?i)(?:^|[^a-z])` + credentialWord + `(?:$|[^a-z])`)
	urlUser        = regexp.MustCompile(`://[^/\s]*@`)
	// As in "token=abc", "Authorization: Bearer abc" and "--api-key abc".
	namedValue = regexp.MustCompile(`(?i)((?:^|[^a-z])` + credentialWord + `(?:=|: +)|(?:^|\s)--(?:[a-z]+-)*` + credentialWord + ` +)(?:bearer |basic )?[^\s&"']+`)
)

// NamesCredential says whether a variable or a key is named like a credential.
func NamesCredential(name string) bool { return credentialName.MatchString(name) }

// WithoutCredentials returns text with the credentials that it can recognize
// masked, so that the result stays the same when one is rotated. It recognizes
// the values of env's credentials, a URL's user and password, and a value that
// follows a name such as "token". It can miss one, so do not print the result.
func WithoutCredentials(text string, env map[string]string) string {
	var values []string
	for name, value := range env {
		if value = strings.TrimSpace(value); len(value) >= minCredentialLength && strings.Contains(text, value) && NamesCredential(name) {
			values = append(values, value)
		}
	}
	// Longest first, since one may hold another.
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) })
	for _, value := range values {
		text = strings.ReplaceAll(text, value, Mask)
	}
	return namedValue.ReplaceAllString(urlUser.ReplaceAllString(text, "://"), "${1}"+Mask)
}
