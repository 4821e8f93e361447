package main

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

const module = "github.com/spillway/spillway"

var (
	word = regexp.MustCompile(`\w+`)
	// subject is the one or two names with which a field's comment begins.
	subject   = regexp.MustCompile(`^\w+( (and|or) \w+)?`)
	compound  = regexp.MustCompile(`[a-z][A-Z]`)
	coversAll = regexp.MustCompile(`^These `)
)

// describe returns a field's comment, with the file's keys in place of Go's names. A field
// without one shares the last before it, if that names it or begins with "These".
func describe(root string, owner reflect.Type, name string) (string, error) {
	fields, err := fieldsOf(filepath.Join(root, strings.TrimPrefix(owner.PkgPath(), module)), owner.Name())
	if err != nil {
		return "", err
	}
	var comment string
	for _, field := range fields {
		own := strings.Join(strings.Fields(field.Doc.Text()), " ")
		comment = cmp.Or(own, comment)
		isIt := slices.ContainsFunc(field.Names, func(id *ast.Ident) bool { return id.Name == name })
		if isIt && (own != "" || coversAll.MatchString(comment) || slices.Contains(word.FindAllString(comment, -1), name)) {
			return withKeys(comment, owner), nil
		}
	}
	return "", fmt.Errorf("the setting %s.%s needs a comment, which becomes its description in the schema", owner, name)
}

func withKeys(comment string, owner reflect.Type) string {
	key := func(name string) string {
		if field, ok := owner.FieldByName(name); ok {
			return cmp.Or(strings.Split(field.Tag.Get("yaml"), ",")[0], strings.ToLower(name))
		}
		return name
	}
	comment = subject.ReplaceAllStringFunc(comment, func(names string) string { return word.ReplaceAllStringFunc(names, key) })
	// Further on, a single word may be meant as itself, as "URL" often is.
	return word.ReplaceAllStringFunc(comment, func(name string) string {
		if compound.MatchString(name) {
			return key(name)
		}
		return name
	})
}

func fieldsOf(dir, typeName string) ([]*ast.Field, error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok && spec.Name.Name == typeName {
				if structure, ok := spec.Type.(*ast.StructType); ok {
					return structure.Fields.List, nil
				}
			}
		}
	}
	return nil, cmp.Or(err, fmt.Errorf("%s has no struct named %q", dir, typeName))
}
