// Package layers_test holds the imports to the layers of docs/architecture.md.
package layers_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/testenv"
)

const module = "github.com/spillway/spillway"

func within(pkg, dir string) bool { return pkg == dir || strings.HasPrefix(pkg, dir+"/") }

// layer returns 0 for the lowest. Whatever is not listed is at the top.
func layer(pkg string) int {
	layers := [][]string{{"internal/base", "internal/model", "docs"}, {"exporter", "rules", "scaler"}, {"internal/service"}}
	for i, dirs := range layers {
		if slices.ContainsFunc(dirs, func(dir string) bool { return within(pkg, dir) }) {
			return i
		}
	}
	return len(layers)
}

// fault says why one package may not import another of this module, or returns "".
func fault(from, to string) string {
	top := func(pkg string) string { first, _, _ := strings.Cut(pkg, "/"); return first }
	switch {
	case within(to, "internal/testenv") && strings.HasSuffix(from, "test"):
		return "" // A suite that tests share.
	case from == "internal/model", from == "exporter/overload":
		return "it must depend on nothing else here"
	case layer(to) > layer(from):
		return "that is in a higher layer"
	case layer(from) == 1 && layer(to) == 1 && top(from) != top(to):
		return "exporter, rules and scaler must stay apart"
	}
	return ""
}

func TestImportsRunOneWay(t *testing.T) {
	root, imports := os.DirFS(testenv.Root()), 0
	err := fs.WalkDir(root, ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && slices.Contains([]string{"testdata", ".git"}, d.Name()) {
			return fs.SkipDir
		} else if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, testenv.ReadFile(t, name), parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			if to, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module+"/"); ours {
				if imports++; fault(path.Dir(name), to) != "" {
					t.Errorf("%s imports %s: %s", name, to, fault(path.Dir(name), to))
				}
			}
		}
		return nil
	})
	if err != nil || imports == 0 {
		t.Errorf("found %d imports: %v", imports, err)
	}
}

func TestWrongImportsAreFound(t *testing.T) {
	for from, to := range map[string]string{
		"internal/base/setting": "scaler", "exporter/sidekiq": "scaler", "scaler": "internal/service/store",
		"internal/service/app": "internal/command/cli", "internal/model": "internal/base/glob",
	} {
		if fault(from, to) == "" {
			t.Errorf("%s may import %s", from, to)
		}
	}
}
