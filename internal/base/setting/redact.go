package setting

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/internal/base/secret"
)

const (
	maxMessageBytes = 1000
	// A shorter value is replaced only between quotes, or "1" would garble a message.
	minBareValue = 4
	// A longer start of a value is replaced whatever follows it.
	minBarePrefix = 12
	quoteMarks    = "\"'`"
)

// variables returns the names of the set variables that the section refers to.
func (s Section) variables() []string {
	names := map[string]bool{}
	var walk func(*yaml.Node)
	walk = func(n *yaml.Node) {
		n = resolve(n)
		for _, match := range reference.FindAllStringSubmatch(n.Value, -1) {
			if s.env.Get(match[1]) != "" {
				names[match[1]] = true
			}
		}
		for _, child := range n.Content {
			walk(child)
		}
	}
	if s.node != nil {
		walk(s.node)
	}
	return slices.Sorted(maps.Keys(names))
}

// redact returns err with ${NAME} in place of the value of each of the section's
// variables, and cut to a length that can be read. about is the part of the
// section that err complains of.
func (s Section) redact(err error, about Section) error {
	message := err.Error()
	// The value may have been rewritten beyond recognition, as 90 is to 1m30s.
	if invalid, ok := errors.AsType[*Error](err); ok && about.node != nil && about.node.Kind == yaml.ScalarNode {
		if names := about.variables(); len(names) == 1 && reference.FindString(about.node.Value) == about.node.Value {
			message = strings.Replace(message, invalid.Error(), Invalid(invalid.Key, "${"+names[0]+"}", invalid.Want).Error(), 1)
		}
	}
	var all []spelling
	for _, name := range s.variables() {
		all = append(all, spellings(name, s.env.Get(name))...)
	}
	if message = clip(replaceValues(message, all), maxMessageBytes); message == err.Error() {
		return err
	}
	return errors.New(message)
}

// A spelling is one way in which an error may show a variable's value, folded.
type spelling struct{ name, text string }

func spellings(name, value string) []spelling {
	quoted := strconv.Quote(value)
	texts := []string{value, quoted[1 : len(quoted)-1], Word(value)}
	if u, err := secret.ParseURL(value); err == nil && u.Host != "" {
		password, _ := u.User.Password()
		_, encodedPassword, _ := strings.Cut(u.User.String(), ":")
		texts = append(texts, secret.URL(value), u.String(), u.Redacted(), password, encodedPassword)
	}
	var all []spelling
	for _, text := range texts {
		if text != "" {
			all = append(all, spelling{name, fold(text)})
		}
	}
	return all
}

// fold evens out what Word does, and keeps each byte in its place.
func fold(text string) string {
	folded := []byte(text)
	for i, c := range folded {
		if c == '-' {
			folded[i] = '_'
		} else if 'A' <= c && c <= 'Z' {
			folded[i] += 'a' - 'A'
		}
	}
	return string(folded)
}

// replaceValues stops once its result is too long to be shown.
func replaceValues(message string, all []spelling) string {
	var result strings.Builder
	folded := fold(message)
	for i := 0; i < len(message) && result.Len() <= maxMessageBytes; {
		// What stands in for a value already is left as it is.
		if strings.HasPrefix(message[i:], "${") {
			name, _, closed := strings.Cut(message[i+2:], "}")
			if closed && slices.ContainsFunc(all, func(s spelling) bool { return s.name == name }) {
				result.WriteString("${" + name + "}")
				i += len(name) + 3
				continue
			}
		}
		longest, replacement := 0, message[i:i+1]
		for _, s := range all {
			if n := s.lengthAt(folded, i); n > longest {
				longest, replacement = n, "${"+s.name+"}"
			}
		}
		result.WriteString(replacement)
		i += max(longest, 1)
	}
	return result.String()
}

// lengthAt returns how many bytes of a message, from i on, show the value: all of
// it, a start that was cut short, or any part between quotes.
func (s spelling) lengthAt(message string, i int) int {
	rest := message[i:]
	if i > 0 && strings.IndexByte(quoteMarks, message[i-1]) >= 0 && !strings.HasPrefix(rest, s.text) {
		part, _, closed := strings.Cut(rest, message[i-1:i])
		if closed && len(part) >= minBareValue && strings.Contains(s.text, part) && !strings.HasSuffix(part, `\`) {
			return len(part)
		}
	}
	n := 0
	for n < min(len(rest), len(s.text)) && rest[n] == s.text[n] {
		n++
	}
	telling := n // A URL's scheme tells nothing, and is in the advice of many errors.
	if scheme := strings.Index(s.text, "://"); scheme >= 0 && scheme < minBarePrefix {
		telling -= scheme + len("://")
	}
	after := rest[n:]
	beforeQuote := after != "" && strings.IndexByte(quoteMarks, after[0]) >= 0
	afterQuote := i > 0 && strings.IndexByte(quoteMarks, message[i-1]) >= 0
	cutShort := beforeQuote || strings.HasPrefix(after, ellipsis) || strings.HasPrefix(after, "...")
	switch {
	case n == len(s.text) && (n >= minBareValue || afterQuote && beforeQuote),
		telling >= minBarePrefix,
		telling >= minBareValue && cutShort:
		return n
	}
	return 0
}
