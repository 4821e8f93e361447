// Package release_test holds the present code to the last release: to its names,
// and to the state that it wrote. What the release was is in testdata.
package release_test

import (
	"cmp"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/spillway/spillway/internal/testenv"
)

var record = flag.String("record", "", "a checkout of a release, by its absolute path: record that in testdata, and test it in place of this code")

// A product is a source tree and its binary.
type product struct {
	root, binary string
	// recording says that this is the release, which testdata is to describe.
	recording bool
}

func TestTheReleaseIsKept(t *testing.T) {
	p := product{root: cmp.Or(*record, testenv.Root()), recording: *record != ""}
	p.binary = testenv.BuildIn(t, p.root, "./cmd/spillway")

	for name, check := range map[string]func(*testing.T, product){
		"Go names": goNames, "flags": flags, "variables": variables, "keys": keys,
		"routes": routes, "metrics": metrics, "alerts": alerts, "state": state,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(t, p)
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o750))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}
