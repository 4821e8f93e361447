package setting

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/internal/base/secret"
)

// Fingerprint is the same for two sections that hold the same settings, once
// their variables are expanded. The order of keys does not matter. It is a hash.
func (s Section) Fingerprint() string {
	return s.fingerprint("", func(_, value string) string { return value })
}

// FingerprintWithoutCredentials is like Fingerprint, but stays the same when a
// credential is rotated. It goes into stored state, so its form must not change.
func (s Section) FingerprintWithoutCredentials() string {
	return s.fingerprint("", func(key, value string) string {
		if secret.NamesCredential(key) {
			return secret.Mask
		}
		return secret.WithoutCredentials(value, s.env)
	})
}

// fingerprint hashes the section, with each value as filter returns it. The
// section is, or is an item of, the value of key.
func (s Section) fingerprint(key string, filter func(key, value string) string) string {
	hash := sha256.New()
	switch {
	case isNull(s.node):
	case s.node.Kind == yaml.MappingNode:
		entries, err := s.Entries() // Decode reports the error.
		slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Key, b.Key) })
		fmt.Fprintln(hash, "keys", err == nil)
		for _, e := range entries {
			fmt.Fprintf(hash, "%q %s\n", e.Key, e.fingerprint(e.Key, filter))
		}
	case s.node.Kind == yaml.SequenceNode:
		fmt.Fprintln(hash, "list")
		for _, node := range s.node.Content {
			fmt.Fprintln(hash, Section{node: resolve(node), env: s.env}.fingerprint(key, filter))
		}
	default:
		text, err := expand(s.node.Value, s.env)
		fmt.Fprintf(hash, "value %t %q\n", err == nil, filter(key, text))
	}
	for _, key := range slices.Sorted(maps.Keys(s.defaults)) {
		if text := s.defaults[key].Text; text != "" {
			fmt.Fprintf(hash, "default %s %q\n", key, filter(key, text))
		}
	}
	return hex.EncodeToString(hash.Sum(nil))
}
