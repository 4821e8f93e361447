package setting

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Env is a process's environment.
type Env map[string]string

// ParseEnv reads the NAME=value pairs of os.Environ.
func ParseEnv(pairs []string) Env {
	env := Env{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return env
}

// Get returns a variable without stray spaces. An empty one counts as unset.
func (e Env) Get(name string) string { return strings.TrimSpace(e[name]) }

// A Value is a setting's text, and the variable that it came from, if one.
type Value struct {
	Text, From string
}

// First returns the first of the variables that is set. If none is, the result
// has no text and names the first.
func (e Env) First(names ...string) Value {
	for _, name := range names {
		if text := e.Get(name); text != "" {
			return Value{text, name}
		}
	}
	return Value{From: names[0]}
}

// Or gives a value that has no text a default.
func (v Value) Or(text string) Value {
	if v.Text == "" {
		v.Text = text
	}
	return v
}

// Closest returns the known word that word is likely a slip for, or "".
func Closest(word string, known []string) string {
	best, limit := "", min(len(word)/3, 4)+1
	if len(word) > 100 {
		return ""
	}
	for _, k := range known {
		if d := levenshtein.ComputeDistance(word, k); d < limit {
			best, limit = k, d
		}
	}
	return best
}
