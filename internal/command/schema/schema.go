// Package schema is the command of that name. It describes the configuration file for editors.
package schema

import (
	_ "embed"
	"encoding/json"
	"reflect"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/internal/service/kinds"
)

//go:generate go run ./generate

// descriptions holds the comments on the settings' fields, which a binary does not have otherwise.
//
//go:embed descriptions.json
var descriptions []byte

// JSON returns the schema for a program's kinds, which may include some of the user's own.
func JSON(known kinds.Set) ([]byte, error) {
	var byField map[string]string
	if err := json.Unmarshal(descriptions, &byField); err != nil {
		return nil, err
	}
	return Describe(known, func(owner reflect.Type, field string) string { return byField[Key(owner, field)] })
}

// Describe is JSON with descriptions from elsewhere.
func Describe(known kinds.Set, describe setting.Describer) ([]byte, error) {
	text, err := json.MarshalIndent(config.Schema(known, describe), "", "  ")
	return append(text, '\n'), err
}

// Key names a field in descriptions.json.
func Key(owner reflect.Type, field string) string {
	return owner.PkgPath() + "." + owner.Name() + "." + field
}
