package setting

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Section is a set of keys and values that has not been decoded yet. They come
// from a part of a YAML file and, where that is silent, from defaults. Variables
// are expanded only in what is decoded, so each half of Spillway needs only its own.
type Section struct {
	node     *yaml.Node
	path     string
	env      Env
	defaults map[string]Value
	hidden   []string
}

// Parse reads a YAML file.
func Parse(data []byte, env Env) (Section, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	s, anchors := Section{env: env}, map[*yaml.Node]expandedSize{}
	for {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return s, nil
		case err != nil:
			return s, explainSyntax(err, data)
		}
		if _, err := measure(&doc, anchors); err != nil {
			return s, err
		}
		switch {
		case isNull(doc.Content[0]):
		case s.node != nil:
			return s, fmt.Errorf("line %d: a second document begins: want one", doc.Line)
		default:
			s.node = doc.Content[0]
		}
	}
}

var (
	tabIndent     = regexp.MustCompile(`(?m)^ *\t`)
	bareReference = regexp.MustCompile(`(?m)[{\[][^"'\n]*\$\{`)
)

func explainSyntax(err error, data []byte) error {
	text := strings.TrimPrefix(err.Error(), "yaml: ")
	switch {
	case strings.Contains(text, "unknown anchor"):
		// The name would be the rest of a password that begins with *.
		text = "a value begins with *, which YAML reads as an alias: put it in quotes"
	case bytes.HasPrefix(bytes.TrimSpace(data), []byte("```")):
		text += " (remove the lines of ``` that came with it from Markdown)"
	case tabIndent.Match(data):
		text += " (indent with spaces, not tabs)"
	case bytes.ContainsRune(data, '\u00a0'):
		text += " (the file holds a no-break space, as text copied from a web page often does)"
	case bareReference.Match(data):
		text += ` (inside { } or [ ], put "${NAME}" in quotes)`
	}
	return errors.New("not valid YAML: " + clip(text, maxMessageBytes))
}

func isNull(n *yaml.Node) bool {
	return n == nil || n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null"
}

// WithDefault returns the section with a value for key, should the file have none.
// A default for a key that the decoded type lacks is ignored.
func (s Section) WithDefault(key string, v Value) Section {
	defaults := map[string]Value{key: v}
	maps.Copy(defaults, s.defaults)
	s.defaults = defaults
	return s
}

// Defaults returns the section's defaults, by key. Some may have no text.
func (s Section) Defaults() map[string]Value { return maps.Clone(s.defaults) }

// Without returns the section less the keys that its caller has read itself.
func (s Section) Without(keys ...string) Section {
	s.hidden = slices.Concat(s.hidden, keys)
	return s
}

// An Entry is one key of a section.
type Entry struct {
	Key string
	Section
	line    int
	keyNode *yaml.Node
}

// Entries returns the keys that the file has, in its order.
func (s Section) Entries() ([]Entry, error) {
	entries, err := s.entries(s.node)
	return slices.DeleteFunc(entries, func(e Entry) bool { return slices.Contains(s.hidden, Word(e.Key)) }), err
}

func (s Section) entries(node *yaml.Node) ([]Entry, error) {
	if isNull(node) {
		return nil, nil
	}
	if node.Kind != yaml.MappingNode {
		return nil, s.at(node.Line, errors.New("want keys and values, as in {kind: …}"))
	}
	var own, inherited []Entry
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], resolve(pair[1])
		if key.ShortTag() == "!!merge" {
			var err error
			if inherited, err = s.merged(value); err != nil {
				return nil, err
			}
			continue
		}
		name := strings.TrimSpace(resolve(key).Value)
		if first, twice := lines[name]; twice {
			return nil, s.at(key.Line, fmt.Errorf("the key %q is also on line %d", clip(name, maxEchoBytes), first))
		}
		lines[name] = key.Line
		path := strings.TrimPrefix(s.path+"."+clip(name, maxEchoBytes), ".")
		own = append(own, Entry{name, Section{node: value, path: path, env: s.env}, key.Line, resolve(key)})
	}
	for _, e := range inherited {
		if lines[e.Key] == 0 { // The first value of a key counts.
			own, lines[e.Key] = append(own, e), e.line
		}
	}
	return own, nil
}

// merged returns the entries that "<<" brings in, from one mapping or a list of them.
func (s Section) merged(value *yaml.Node) ([]Entry, error) {
	if value.Kind != yaml.SequenceNode {
		return s.entries(value)
	}
	var all []Entry
	for _, node := range value.Content {
		entries, err := s.entries(resolve(node))
		if err != nil {
			return nil, err
		}
		all = append(all, entries...)
	}
	return all, nil
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func (s Section) entry(key string) (Entry, bool) {
	entries, _ := s.Entries() // Decode reports the error.
	i := slices.IndexFunc(entries, func(e Entry) bool { return Word(e.Key) == key && !isNull(e.node) })
	if i < 0 {
		return Entry{}, false
	}
	return entries[i], true
}

// Text returns the value of one key, or "" if there is none.
func (s Section) Text(key string) (string, error) {
	if _, err := s.Entries(); err != nil {
		return "", err
	}
	if e, ok := s.entry(key); ok {
		if text, err := e.scalar(); err != nil || strings.TrimSpace(text) != "" {
			return strings.TrimSpace(text), err
		}
	}
	return s.defaults[key].Text, nil
}

func (s Section) scalar() (string, error) {
	if s.node.Kind != yaml.ScalarNode {
		return "", s.Wrap(errors.New("want a single value, not a list or keys"))
	}
	text, err := expand(s.node.Value, s.env)
	return text, s.Wrap(err)
}

// Wrap says where a setting that err complains of was written. If the message
// begins with one of the section's keys, that is the key's line or its variable.
// The result shows ${NAME} in place of the value of any variable in the section.
func (s Section) Wrap(err error) error {
	if err == nil {
		return nil
	}
	message := err.Error()
	key := message[:max(0, strings.IndexAny(message, " :[."))]
	e, ok := s.entry(key)
	if err = s.redact(err, e.Section); ok {
		return s.at(e.line, err)
	}
	if from := s.defaults[key].From; from != "" && s.node == nil {
		return errors.New(from + strings.TrimPrefix(err.Error(), key))
	} else if from != "" {
		err = fmt.Errorf("%w (its default is the variable %s)", err, from)
	}
	if s.node == nil {
		return s.at(0, err)
	}
	return s.at(s.node.Line, err)
}

// atValue is like Wrap, for an error that begins with the path of a single value.
func (s Section) atValue(err error) error {
	if err == nil {
		return nil
	}
	return Section{}.at(s.node.Line, s.redact(err, s))
}

func (s Section) at(line int, err error) error {
	if s.path != "" {
		err = fmt.Errorf("%s: %w", s.path, err)
	}
	if line > 0 {
		err = fmt.Errorf("line %d: %w", line, err)
	}
	return err
}

// Has says whether the file gives the key a value.
func (s Section) Has(key string) bool {
	_, ok := s.entry(key)
	return ok
}
