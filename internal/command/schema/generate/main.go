// Generate writes the schema of the configuration file, and the descriptions from which
// the binary makes it. They are the comments on the fields that the file is decoded into.
package main

import (
	"encoding/json"
	"errors"
	"log"
	"os"
	"path/filepath"
	"reflect"

	"github.com/spillway/spillway/internal/command/schema"
	"github.com/spillway/spillway/internal/service/kinds"
)

// root is the module's folder, from that of the package schema.
const root = "../../.."

func main() {
	text, descriptions, err := generate(root)
	if err != nil {
		log.Fatal(err)
	}
	byField, err := json.MarshalIndent(descriptions, "", "  ")
	if err = errors.Join(err, os.WriteFile("descriptions.json", append(byField, '\n'), 0o644),
		os.WriteFile(filepath.Join(root, "docs", "spillway.schema.json"), text, 0o644)); err != nil {
		log.Fatal(err)
	}
}

func generate(root string) (text []byte, descriptions map[string]string, err error) {
	descriptions = map[string]string{}
	var errs []error
	text, err = schema.Describe(kinds.Builtin(), func(owner reflect.Type, field string) string {
		key := schema.Key(owner, field)
		if _, done := descriptions[key]; !done {
			description, err := describe(root, owner, field)
			descriptions[key], errs = description, append(errs, err)
		}
		return descriptions[key]
	})
	return text, descriptions, errors.Join(append(errs, err)...)
}
