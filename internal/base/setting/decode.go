package setting

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Decode fills a struct from the section, by its yaml tags, and leaves alone the
// fields that have no value. An unknown key is an error, but for "kind". It does
// this itself, since yaml.Node.Decode knows neither unknown keys nor variables.
func Decode[T any](s Section, into *T) error {
	v := reflect.ValueOf(into).Elem()
	if v.Kind() != reflect.Struct {
		return fmt.Errorf("settings must be a struct, not a %s", v.Type())
	}
	return s.decodeStruct(v)
}

func (s Section) decodeStruct(v reflect.Value) error {
	fields := map[string]reflect.Value{}
	for field, value := range v.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" && key != "-" && field.IsExported() {
			fields[key] = value
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.defaults)) {
		if d := s.defaults[key]; d.Text != "" && fields[key].IsValid() {
			if err := set(fields[key], key, d.Text); err != nil {
				return errors.New(d.From + strings.TrimPrefix(err.Error(), key))
			}
		}
	}

	entries, err := s.Entries()
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, e := range entries {
		key := Word(e.Key)
		field, known := fields[key]
		switch {
		case seen[key]:
			return s.at(e.line, fmt.Errorf("the key %q is there twice", key))
		case known:
			if err := e.decode(field); err != nil {
				return err
			}
		case key != "kind" || s.path == "":
			return s.at(e.line, unknownKey(e.Key, slices.Sorted(maps.Keys(fields))))
		}
		seen[key] = true
	}
	return nil
}

func unknownKey(key string, known []string) error {
	if end := strings.IndexAny(key, ":= "); end >= 0 {
		return fmt.Errorf("the key %q needs a colon and a space after it", key[:end]) // The rest may be a secret.
	}
	if guess := Closest(Word(key), known); guess != "" {
		return fmt.Errorf("unknown key %q: did you mean %s?", key, guess)
	}
	return fmt.Errorf("unknown key %.40q: want one of %s", key, strings.Join(known, ", "))
}

func (s Section) decode(v reflect.Value) error {
	switch {
	case v.Type() == reflect.TypeFor[Section]():
		v.Set(reflect.ValueOf(s))
		return nil
	case isNull(s.node):
		return nil
	case v.Kind() == reflect.Struct:
		return s.decodeStruct(v)
	case v.Kind() == reflect.Map:
		return s.decodeMap(v)
	case v.Kind() == reflect.Slice:
		return s.decodeList(v)
	}
	text, err := s.scalar()
	if err != nil || strings.TrimSpace(text) == "" {
		return err
	}
	if err := set(v, s.path, strings.TrimSpace(text)); err != nil {
		return fmt.Errorf("line %d: %w", s.node.Line, err)
	}
	return nil
}

func (s Section) decodeMap(v reflect.Value) error {
	entries, err := s.Entries()
	if err != nil {
		return err
	}
	v.Set(reflect.MakeMap(v.Type()))
	for _, e := range entries {
		item := reflect.New(v.Type().Elem()).Elem()
		if err := e.decode(item); err != nil {
			return err
		}
		v.SetMapIndex(reflect.ValueOf(e.Key), item)
	}
	return nil
}

// decodeList takes a lone item for a list of one. Texts keep their spaces, as
// they may be a command's arguments.
func (s Section) decodeList(v reflect.Value) error {
	nodes := []*yaml.Node{s.node}
	if s.node.Kind == yaml.SequenceNode {
		nodes = s.node.Content
	}
	v.Set(reflect.MakeSlice(v.Type(), len(nodes), len(nodes)))
	for i, node := range nodes {
		item := Section{node: resolve(node), path: fmt.Sprintf("%s[%d]", s.path, i), env: s.env}
		if v.Type().Elem().Kind() != reflect.String {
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

func set(v reflect.Value, key, text string) error {
	switch {
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return set(v.Elem(), key, text)
	case v.Type() == reflect.TypeFor[time.Duration]():
		d, err := Duration(key, text)
		v.SetInt(int64(d))
		return err
	case v.CanInt():
		n, err := Int(key, text)
		v.SetInt(int64(n))
		return err
	case v.CanFloat():
		n, err := Float(key, text)
		v.SetFloat(n)
		return err
	case v.Kind() == reflect.Bool:
		b, err := Bool(key, text)
		v.SetBool(b)
		return err
	case v.Kind() == reflect.String:
		v.SetString(text)
		return nil
	}
	return fmt.Errorf("%s: a setting cannot be a %s", key, v.Type())
}
