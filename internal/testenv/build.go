package testenv

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Build compiles a command of this module, such as "./cmd/spillway", and returns
// the path of the binary.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	return BuildIn(t, Root(), pkg)
}

// BuildIn is Build for the module in root.
func BuildIn(t testing.TB, root, pkg string) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), filepath.Base(pkg))
	build := exec.Command(Need(t, "go"), "build", "-ldflags=-s -w", "-o", binary, pkg)
	build.Dir = root
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("go build %s: %v\n%s", pkg, err, out)
	}
	dependOn(root)
	return binary
}

// dependOn looks at each file under root. "go test" knows only of the files that
// the test itself looks at, and would reuse a result from before the binary changed.
func dependOn(root string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules") {
			return filepath.SkipDir
		}
		_, _ = os.Lstat(path) // Only the look matters, and a file may have gone meanwhile.
		return nil
	})
}
