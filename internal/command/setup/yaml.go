package setup

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/service/status"
)

// A value is a part of the file. The YAML library quotes it, so a text stays a text.
type value interface{ node() *yaml.Node }

type (
	text   string
	number int
	// plain is a text that means the same if it is read as a number or a boolean.
	plain   string
	list    []string
	mapping []entry
)

type entry struct {
	key   string
	value value
	// notes are the sentences of the comment above it.
	notes []string
}

func (t text) node() *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: string(t)}
	// Beyond what the library would quote: what an editor or a person may read in another way.
	if strings.Contains(n.Value, "${") || n.Value != status.Printable(n.Value) || n.Value == "<<" || slices.Contains(yesAndNo(), strings.ToLower(n.Value)) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

func yesAndNo() []string { return []string{"y", "yes", "on", "n", "no", "off"} }

var plainValue = regexp.MustCompile(`^(true|false|0|[1-9]\d{0,8})$`)

func (p plain) node() *yaml.Node  { return &yaml.Node{Kind: yaml.ScalarNode, Value: string(p)} }
func (n number) node() *yaml.Node { return plain(strconv.Itoa(int(n))).node() }

func (l list) node() *yaml.Node {
	n := &yaml.Node{Kind: yaml.SequenceNode}
	if len(strings.Join(l, ", ")) < lineWidth-20 {
		n.Style = yaml.FlowStyle
	}
	for _, item := range l {
		n.Content = append(n.Content, text(item).node())
	}
	return n
}

func (m mapping) node() *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	for _, e := range m {
		key := text(e.key).node()
		key.HeadComment = comment(e.notes)
		n.Content = append(n.Content, key, e.value.node())
	}
	return n
}

func (m *mapping) add(key string, v value, notes ...string) { *m = append(*m, entry{key, v, notes}) }

// part is the section of a source, a provider or a receiver. A key that comes again makes a list.
func part(name string, settings []kind.Setting) mapping {
	m, values := mapping{{key: "kind", value: text(name)}}, map[string]list{}
	for _, s := range settings {
		values[s.Key] = append(values[s.Key], s.Value)
	}
	for _, s := range settings {
		if all := values[s.Key]; len(all) == 1 && plainValue.MatchString(s.Value) {
			m.add(s.Key, plain(s.Value))
		} else if len(all) == 1 {
			m.add(s.Key, text(s.Value))
		} else if len(all) > 1 {
			m.add(s.Key, all)
		}
		delete(values, s.Key)
	}
	return m
}

const lineWidth = 100

// comment begins each note on a line of its own. No character in one can end the comment.
func comment(notes []string) string {
	var lines []string
	for _, note := range notes {
		line := "#"
		for word := range strings.FieldsSeq(status.Printable(note)) {
			if len(line)+len(word) >= lineWidth && line != "#" {
				lines, line = append(lines, line), "#"
			}
			line += " " + word
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// document writes a file, with a blank line between its sections.
func (m mapping) document(header []string) (string, error) {
	var out strings.Builder
	out.WriteString(comment(header))
	for i, e := range m {
		if _, short := e.value.(text); i == 0 && len(header) > 0 {
			out.WriteString("\n\n")
		} else if i > 0 && (!short || len(e.notes) > 0) {
			out.WriteString("\n")
		}
		encoder := yaml.NewEncoder(&out)
		encoder.SetIndent(2)
		if err := encoder.Encode(mapping{e}.node()); err != nil {
			return "", err
		}
		if err := encoder.Close(); err != nil {
			return "", err
		}
	}
	return out.String(), nil
}
