package setting

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Decode fills a struct from the section, and leaves alone the fields that have no
// value. Fields and tags are as for the YAML library. An unknown key is an error,
// but for "kind".
//
// Structs, maps and lists are walked here, since yaml.Node.Decode knows neither
// unknown keys nor variables. A type with its own decoding goes to the library.
func Decode[T any](s Section, into *T) error {
	v := allocate(reflect.ValueOf(into))
	if v.Kind() != reflect.Struct {
		return fmt.Errorf("settings must be a struct, not a %s", v.Type())
	}
	fields := fieldsOf(v.Type())
	for _, key := range slices.Sorted(maps.Keys(s.defaults)) {
		if d, index := s.defaults[key], fields.byKey[key]; d.Text != "" && index != nil {
			if err := literal(d.Text, d.From, 0).decode(fieldAt(v, index)); err != nil {
				return err
			}
		}
	}
	if !isNull(s.node) && s.node.Kind != yaml.MappingNode {
		return s.decodeStruct(v) // It reports the error.
	}
	if fields.byKey["kind"] == nil && s.path != "" && s.node != nil && decodesItself(v.Type(), s.node) {
		s = s.Without("kind")
	}
	return s.decode(v)
}

// literal returns a section that holds text, in which no variable is expanded.
func literal(text, path string, line int) Section {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: Escape(text), Line: line}
	return Section{node: node, path: path}
}

func (s Section) decode(v reflect.Value) error {
	if v.Type() == reflect.TypeFor[Section]() {
		v.Set(reflect.ValueOf(s))
		return nil
	}
	if isNull(s.node) {
		return nil
	}
	switch t := pointedTo(v.Type()); {
	case isDuration(t):
	case decodesItself(t, s.node):
		return s.decodeWithLibrary(v)
	case t.Kind() == reflect.Struct:
		return s.decodeStruct(allocate(v))
	case t.Kind() == reflect.Map:
		return s.decodeMap(allocate(v))
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array:
		return s.decodeList(allocate(v))
	}
	text, err := s.scalar()
	if text = strings.TrimSpace(text); err != nil || text == "" {
		return err
	}
	return s.atValue(setScalar(allocate(v), s.path, text))
}

func (s Section) decodeStruct(v reflect.Value) error {
	entries, err := s.Entries()
	if err != nil {
		return err
	}
	fields, seen := fieldsOf(v.Type()), map[string]bool{}
	for _, e := range entries {
		key := Word(e.Key)
		switch index := fields.byKey[key]; {
		case seen[key]:
			err = s.at(e.line, fmt.Errorf("the key %q is there twice", key))
		case index != nil:
			seen[key], err = true, e.decode(fieldAt(v, index))
		case key == "kind" && s.path != "":
			seen[key] = true
		case fields.inlineMap != nil:
			err = e.decodeInto(fieldAt(v, fields.inlineMap))
		default:
			err = s.at(e.line, unknownKey(e.Key, slices.Sorted(maps.Keys(fields.byKey))))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func unknownKey(key string, known []string) error {
	if end := strings.IndexAny(key, ":= "); end >= 0 {
		return fmt.Errorf("the key %.40q needs a colon and a space after it", key[:end]) // The rest may be a secret.
	}
	if guess := Closest(Word(key), known); guess != "" {
		return fmt.Errorf("unknown key %q: did you mean %s?", key, guess)
	}
	return fmt.Errorf("unknown key %.40q: want one of %s", key, strings.Join(known, ", "))
}

func (s Section) decodeMap(v reflect.Value) error {
	entries, err := s.Entries()
	if err != nil {
		return err
	}
	v.Set(reflect.MakeMap(v.Type()))
	for _, e := range entries {
		if err := e.decodeInto(v); err != nil {
			return err
		}
	}
	return nil
}

// decodeInto adds the entry to a map.
func (e Entry) decodeInto(m reflect.Value) error {
	key, item := reflect.New(m.Type().Key()).Elem(), reflect.New(m.Type().Elem()).Elem()
	if e.Key == "" && key.Kind() != reflect.String {
		return e.at(e.line, errors.New("the key is empty"))
	}
	if err := literal(e.Key, e.path, e.line).decode(key); err != nil {
		return err
	}
	if m.MapIndex(key).IsValid() {
		return e.at(e.line, errors.New("the key is there twice"))
	}
	// An item has no default to keep, and a time of 0 is seldom what was meant.
	if isDuration(item.Type()) && e.isBlank() {
		return e.atValue(Invalid(e.path, "", wantDuration))
	}
	if err := e.decode(item); err != nil {
		return err
	}
	if m.IsNil() {
		m.Set(reflect.MakeMap(m.Type()))
	}
	m.SetMapIndex(key, item)
	return nil
}

func (s Section) isBlank() bool {
	if isNull(s.node) || s.node.Kind != yaml.ScalarNode {
		return isNull(s.node)
	}
	text, err := expand(s.node.Value, s.env)
	return err == nil && strings.TrimSpace(text) == ""
}

// decodeList takes a lone item for a list of one. Texts keep their spaces, as
// they may be a command's arguments.
func (s Section) decodeList(v reflect.Value) error {
	nodes := []*yaml.Node{s.node}
	if s.node.Kind == yaml.SequenceNode {
		nodes = s.node.Content
	}
	if v.Kind() == reflect.Slice {
		v.Set(reflect.MakeSlice(v.Type(), len(nodes), len(nodes)))
	} else if v.Len() != len(nodes) {
		return s.at(s.node.Line, fmt.Errorf("want a list of %d items, not %d", v.Len(), len(nodes)))
	}
	for i, node := range nodes {
		item := Section{node: resolve(node), path: fmt.Sprintf("%s[%d]", s.path, i), env: s.env}
		if t := v.Type().Elem(); t.Kind() != reflect.String || decodesItself(t, item.node) {
			if err := item.decode(v.Index(i)); err != nil {
				return err
			}
			continue
		}
		text, err := item.scalar()
		if err != nil {
			return err
		}
		v.Index(i).SetString(text)
	}
	return nil
}
