// Package schematest holds configuration files to the JSON Schema, as an editor would.
package schematest

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/internal/command/schema"
	"github.com/spillway/spillway/internal/service/kinds"
)

// Validator returns a function that says what the schema finds wrong with a file.
func Validator(t testing.TB, known kinds.Set) func(file string) error {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	text, err := schema.JSON(known)
	must(err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	must(err)
	compiler := jsonschema.NewCompiler()
	must(compiler.AddResource("spillway.schema.json", document))
	compiled, err := compiler.Compile("spillway.schema.json")
	must(err)

	return func(file string) error {
		var value any
		must(yaml.Unmarshal([]byte(file), &value))
		asJSON, err := json.Marshal(value) // This makes a date a text, as it is to an editor.
		must(err)
		value, err = jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
		must(err)
		return compiled.Validate(value)
	}
}
