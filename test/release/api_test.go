package release_test

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"

	"github.com/spillway/spillway/internal/testenv"
)

const module = "github.com/spillway/spillway"

func goNames(t *testing.T, p product) {
	paths, present := p.publicPackages(t)
	if p.recording {
		recordPackages(t, paths, present)
	}
	files, _ := filepath.Glob("testdata/api/*.go")
	if len(files) == 0 {
		t.Fatal("no package is recorded")
	}
	for _, file := range files {
		if report := compare(t, pathOf(file), read(t, file), present); breaks(report) {
			t.Errorf("%s has changed since the release:\n%s", pathOf(file), report)
		}
	}

	for _, neverTrue := range []string{"func Gone()", "func Main() int", "type Option struct{ Name string }"} {
		if !breaks(compare(t, module, "package spillway\n"+neverTrue, present)) {
			t.Errorf("the check would not notice the loss of %s", neverTrue)
		}
	}
}

func breaks(report apidiff.Report) bool {
	return slices.ContainsFunc(report.Changes, func(c apidiff.Change) bool { return !c.Compatible })
}

// A package's file is named for its path, as in spillway.exporter.overload.go.
func fileOf(path string) string {
	return "testdata/api/spillway" + strings.ReplaceAll(strings.TrimPrefix(path, module), "/", ".") + ".go"
}

func pathOf(file string) string {
	name := strings.TrimSuffix(filepath.Base(file), ".go")
	return module + strings.ReplaceAll(strings.TrimPrefix(name, "spillway"), ".", "/")
}

// publicPackages compiles the packages that another module can import.
func (p product) publicPackages(t *testing.T) ([]string, types.Importer) {
	t.Helper()
	paths := strings.Fields(p.goTool(t, "list", "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, "./..."))
	paths = slices.DeleteFunc(paths, func(path string) bool { return strings.Contains(path+"/", "/internal/") })

	compiled := map[string]string{}
	for line := range strings.Lines(p.goTool(t, append([]string{"list", "-deps", "-export", "-f", "{{.ImportPath}} {{.Export}}"}, paths...)...)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		compiled[path] = file
	}
	return paths, importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
}

func (p product) goTool(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.Command(testenv.Need(t, "go"), args...)
	cmd.Dir = p.root
	return testenv.Output(t, cmd)
}

// compare sets the declarations of a released package against the present one.
func compare(t *testing.T, path, released string, present types.Importer) apidiff.Report {
	t.Helper()
	now, err := present.Import(path)
	if err != nil {
		t.Fatalf("the package %s is gone: %v", path, err)
	}
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, fileOf(path), released, 0)
	must(t, err)
	then, err := (&types.Config{Importer: present, IgnoreFuncBodies: true}).Check(path, positions, []*ast.File{file}, nil)
	if err != nil {
		t.Fatalf("a type that the release's %s uses is gone: %v", path, err)
	}
	return apidiff.Changes(then, now)
}

func recordPackages(t *testing.T, paths []string, release types.Importer) {
	t.Helper()
	must(t, os.RemoveAll("testdata/api"))
	for _, path := range paths {
		pkg, err := release.Import(path)
		must(t, err)
		source, err := declarations(pkg)
		must(t, err)
		if report := compare(t, path, source, release); len(report.Changes) > 0 {
			t.Errorf("the record of %s differs from the package itself:\n%s", path, report)
		}
		write(t, fileOf(path), source)
	}
}
