package testenv

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"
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
	goTool, shared := Need(t, "go"), sharedBinary(t, root, pkg)
	lock := flock.New(shared + ".lock")
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = lock.Close() }()

	// The copy is another program's work, since a file that this process has open for
	// writing while it forks cannot be run.
	binary := filepath.Join(t.TempDir(), filepath.Base(pkg))
	for _, cmd := range []*exec.Cmd{exec.Command(goTool, "build", "-ldflags=-s -w", "-o", shared, pkg), exec.Command("cp", shared, binary)} {
		cmd.Dir = root
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, out)
		}
	}
	dependOn(root)
	return binary
}

// sharedBinary returns where the tests of all packages build a command. Linking takes
// seconds, and "go build" leaves it out if it finds its output up to date.
func sharedBinary(t testing.TB, root, pkg string) string {
	cache, err := os.UserCacheDir()
	dir := filepath.Join(cache, "spillway-tests")
	if err := errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, url.PathEscape(filepath.Join(root, pkg)))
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
