package setting

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A callbackUnmarshaler has the older form of UnmarshalYAML.
type callbackUnmarshaler interface {
	UnmarshalYAML(decode func(any) error) error
}

var (
	// plainValue matches what YAML reads as a number or a boolean, and prints the same.
	plainValue = regexp.MustCompile(`^(true|false|-?(0|[1-9]\d*)(\.\d+)?)$`)
	// excerpt matches the start of a value, which the library quotes in its errors.
	excerpt = regexp.MustCompile("(?s) `.*` into ")
)

// decodesItself says whether it is up to the type, or the library, to read the node.
func decodesItself(t reflect.Type, n *yaml.Node) bool {
	p := reflect.PointerTo(t)
	return t.Kind() == reflect.Interface || t == reflect.TypeFor[yaml.Node]() ||
		p.Implements(reflect.TypeFor[yaml.Unmarshaler]()) || p.Implements(reflect.TypeFor[callbackUnmarshaler]()) ||
		p.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) && n.Kind == yaml.ScalarNode
}

func (s Section) decodeWithLibrary(v reflect.Value) error {
	untyped := pointedTo(v.Type()).Kind() == reflect.Interface
	if s.isBlank() && !untyped {
		return nil
	}
	v = allocate(v)
	if untyped && v.NumMethod() > 0 {
		return s.at(s.node.Line, fmt.Errorf("a setting cannot be a %s", v.Type()))
	}
	node, err := s.expanded(untyped)
	if err != nil {
		return err
	}

	if u, ok := v.Addr().Interface().(callbackUnmarshaler); ok {
		// Decoding for it keeps the check of unknown keys, which the library would skip.
		var ours error
		err = u.UnmarshalYAML(func(into any) error {
			target := reflect.ValueOf(into)
			if target.Kind() != reflect.Pointer || target.IsNil() {
				return node.Decode(into)
			}
			ours = s.decode(target.Elem())
			return ours
		})
		if errors.Is(err, ours) {
			return ours // It says where already.
		}
	} else {
		err = node.Decode(v.Addr().Interface())
	}

	if mismatch, ok := errors.AsType[*yaml.TypeError](err); ok && len(mismatch.Errors) > 0 {
		err = errors.New(excerpt.ReplaceAllString(mismatch.Errors[0], " into "))
	}
	if err != nil && node.Kind == yaml.ScalarNode && len(s.variables()) > 0 {
		// The type's own words may hold any part of the value, in any form.
		return s.atValue(Invalid(s.path, node.Value, "a valid "+v.Type().String()))
	}
	return s.Wrap(err)
}

// expanded returns a copy of the section's node, with its aliases, merges and
// variables written out. A variable gives a text. Unless the result is for an
// untyped value, it can also give a plain number or boolean.
func (s Section) expanded(untyped bool) (*yaml.Node, error) {
	node := *s.node
	node.Anchor, node.Content = "", nil
	switch node.Kind {
	case yaml.MappingNode:
		entries, err := s.Entries()
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			value, err := e.expanded(untyped)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, e.keyNode, value)
		}
	case yaml.SequenceNode:
		for i, child := range s.node.Content {
			item, err := Section{node: resolve(child), path: fmt.Sprintf("%s[%d]", s.path, i), env: s.env}.expanded(untyped)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, item)
		}
	default:
		text, err := s.scalar()
		if err != nil || !strings.Contains(node.Value, "${") {
			return &node, err
		}
		node.Value, node.Tag, node.Style = text, "!!str", yaml.DoubleQuotedStyle
		if !untyped && plainValue.MatchString(text) {
			node.Tag, node.Style = "", 0
		}
	}
	return &node, nil
}
