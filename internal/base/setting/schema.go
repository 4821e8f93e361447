package setting

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Schema is a JSON Schema of draft 7, which is the one that editors know best.
type Schema struct {
	Dialect     string `json:"$schema,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`

	Type    []string `json:"type,omitempty"`
	Enum    []string `json:"enum,omitempty"`
	Pattern string   `json:"pattern,omitempty"`
	Minimum *int     `json:"minimum,omitempty"`
	Items   *Schema  `json:"items,omitempty"`

	Required             []string           `json:"required,omitempty"`
	MinProperties        int                `json:"minProperties,omitempty"`
	PropertyNames        *Schema            `json:"propertyNames,omitempty"`
	Properties           map[string]*Schema `json:"properties,omitempty"`
	AdditionalProperties *Schema            `json:"additionalProperties,omitempty"`

	AnyOf []*Schema `json:"anyOf,omitempty"`
	AllOf []*Schema `json:"allOf,omitempty"`
	If    *Schema   `json:"if,omitempty"`
	Then  *Schema   `json:"then,omitempty"`

	// never makes it the schema false, which nothing fits.
	never bool
}

// MarshalJSON implements json.Marshaler.
func (s *Schema) MarshalJSON() ([]byte, error) {
	type fields Schema
	if s.never {
		return []byte("false"), nil
	}
	return json.Marshal((*fields)(s))
}

// A Describer returns the description of a struct's field, or "".
type Describer func(owner reflect.Type, field string) string

// These are what a text must look like to stand for another type. Any may be blank.
const (
	hasVariable   = `\$\{[A-Za-z_]\w*(:-[^}]*)?\}`
	numberPattern = `[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?`
	unitPattern   = `(ns|us|µs|ms|s|m|h|d|w|y|secs?|seconds?|mins?|minutes?|hours?|days?)`
)

// inAnyCase makes a pattern of words ignore letter case. Editors match with JavaScript, which has no (?i).
func inAnyCase(words string) string {
	return regexp.MustCompile(`[a-z]`).ReplaceAllStringFunc(words, func(letter string) string {
		return "[" + letter + strings.ToUpper(letter) + "]"
	})
}

// scalarOf takes a value of that JSON type, a text that Decode reads as one, or a text with a variable.
func scalarOf(jsonType, pattern string) *Schema {
	return &Schema{Type: []string{jsonType, "string", "null"}, Pattern: hasVariable + `|^\s*(` + pattern + `)?\s*$`}
}

// OneOf takes one of the words, or a text with a variable.
func OneOf(description string, words []string) *Schema {
	return &Schema{Description: description, AnyOf: []*Schema{{Enum: words}, {Type: []string{"string"}, Pattern: hasVariable}}}
}

// SchemaOf describes what Decode takes for a type, with each key in its usual spelling.
func SchemaOf(t reflect.Type, describe Describer) *Schema { return schemaOf(t, describe, nil) }

func schemaOf(t reflect.Type, describe Describer, within []reflect.Type) *Schema {
	t = pointedTo(t)
	zero := reflect.Zero(t)
	switch {
	case isDuration(t):
		s := scalarOf("number", `\+?([\d.]+\s*`+inAnyCase(unitPattern)+`\s*)+|\+?[\d.]+([eE][+-]?\d+)?`)
		s.Minimum = new(0)
		return s
	case t == reflect.TypeFor[Share]():
		return scalarOf("number", `[\d.,]+\s*%?`)
	case t == reflect.TypeFor[Section](), slices.Contains(within, t), decodesItself(t, &yaml.Node{Kind: yaml.ScalarNode}):
		return &Schema{}
	case zero.CanInt(), zero.CanUint():
		return scalarOf("integer", `[+-]?\d+(\.0*)?`)
	case zero.CanFloat():
		return scalarOf("number", numberPattern)
	}
	within = append(slices.Clone(within), t)
	switch t.Kind() {
	case reflect.Bool:
		s := scalarOf("boolean", inAnyCase(`true|false|yes|no|on|off|t|f|y|n|0|1`))
		s.Type = append(s.Type, "integer")
		return s
	case reflect.Struct:
		return structSchema(t, describe, within)
	case reflect.Map:
		return &Schema{Type: []string{"object", "null"}, AdditionalProperties: schemaOf(t.Elem(), describe, within)}
	case reflect.Slice, reflect.Array:
		// A lone item is a list of one. The item's other keywords do not apply to a list.
		item := schemaOf(t.Elem(), describe, within)
		if len(item.Type) == 0 || item.Items != nil {
			return &Schema{}
		}
		either := *item
		either.Type, either.Items = append([]string{"array"}, item.Type...), item
		return &either
	}
	return &Schema{Type: []string{"string", "number", "boolean", "null"}}
}

func structSchema(t reflect.Type, describe Describer, within []reflect.Type) *Schema {
	s, fields := &Schema{Type: []string{"object", "null"}, Properties: map[string]*Schema{}, AdditionalProperties: &Schema{never: true}}, fieldsOf(t)
	for key, index := range fields.byKey {
		owner, field := t, t.FieldByIndex(index)
		if len(index) > 1 {
			owner = pointedTo(t.FieldByIndex(index[:len(index)-1]).Type)
		}
		s.Properties[key] = schemaOf(field.Type, describe, within)
		s.Properties[key].Description = describe(owner, field.Name)
	}
	if fields.inlineMap != nil {
		s.AdditionalProperties = schemaOf(t.FieldByIndex(fields.inlineMap).Type.Elem(), describe, within)
	}
	return s
}
