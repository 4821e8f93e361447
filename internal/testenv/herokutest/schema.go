package herokutest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/spillway/spillway/internal/testenv"
)

type object = map[string]any

// schemas are the parts of Heroku's published schema that the stand-in obeys.
type schemas struct {
	app, formation, formations, update, dynos *jsonschema.Schema
}

var loadSchemas = sync.OnceValues(func() (schemas, error) {
	list := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/heroku/heroku-go/v5")
	list.Dir = testenv.Root()
	dir, err := list.Output()
	if err != nil {
		return schemas{}, fmt.Errorf("find the heroku-go module: %w", err)
	}
	text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "schema.json"))
	if err != nil {
		return schemas{}, err
	}
	var doc object
	if err := json.Unmarshal(text, &doc); err != nil {
		return schemas{}, err
	}
	standardise(doc)

	const id = "http://api.heroku.com/schema" // The document's own name. Nothing is fetched.
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft4)
	if err := compiler.AddResource(id, doc); err != nil {
		return schemas{}, err
	}
	var s schemas
	for pointer, into := range map[string]**jsonschema.Schema{
		"app":                            &s.app,
		"dyno/links/5/targetSchema":      &s.dynos,
		"formation":                      &s.formation,
		"formation/links/1/targetSchema": &s.formations,
		"formation/links/3/schema":       &s.update,
	} {
		if *into, err = compiler.Compile(id + "#/definitions/" + pointer); err != nil {
			return schemas{}, err
		}
	}
	return s, nil
})

// standardise rewrites Heroku's dialect as draft 4. Its "strictProperties"
// means that an object has all of the listed properties and no other.
func standardise(node object) {
	delete(node, "$schema")
	if pattern, _ := node["pattern"].(string); strings.Contains(pattern, "(?!") {
		delete(node, "pattern") // Go has no lookahead. Only the names of spaces use it.
	}
	if properties, _ := node["properties"].(object); len(properties) > 0 && node["strictProperties"] == true {
		var required []any
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			required = append(required, name)
		}
		node["required"], node["additionalProperties"] = required, false
	}
	for _, value := range node {
		if child, ok := value.(object); ok {
			standardise(child)
		}
	}
}

func validate(schema *jsonschema.Schema, body []byte) error {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

const (
	someID   = "01234567-89ab-cdef-0123-456789abcdef"
	someTime = "2024-01-01T12:00:00Z"
)

func appReply(maintenance bool) object {
	stack := object{"id": someID, "name": "heroku-24"}
	return object{
		"id": someID, "name": App, "maintenance": maintenance,
		"acm": false, "archived_at": nil, "buildpack_provided_description": "Ruby", "internal_routing": nil,
		"created_at": someTime, "released_at": someTime, "updated_at": someTime,
		"git_url": "https://git.heroku.com/" + App + ".git", "web_url": "https://" + App + ".herokuapp.com/",
		"owner": object{"id": someID, "email": "owner@example.com"}, "organization": nil, "team": nil,
		"region": object{"id": someID, "name": "us"}, "space": nil, "stack": stack, "build_stack": stack,
		"repo_size": nil, "slug_size": nil,
	}
}

func formationReply(name string, quantity int) object {
	return object{
		"id": someID, "type": name, "quantity": quantity, "size": "Standard-1X", "command": "bin/" + name,
		"app": object{"id": someID, "name": App}, "created_at": someTime, "updated_at": someTime,
	}
}
