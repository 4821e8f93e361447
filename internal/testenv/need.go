package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// Slow skips the test under -short, because it needs what.
func Slow(t testing.TB, what string) {
	t.Helper()
	if testing.Short() {
		t.Skipf("-short leaves out this test, which needs %s", what)
	}
}

// Missing skips the test for want of what. With CI=true it fails the test
// instead, except under -short.
func Missing(t testing.TB, what string) {
	t.Helper()
	Slow(t, what)
	if os.Getenv("CI") == "true" {
		t.Fatalf("this test needs %s, which .ci/install must provide", what)
	}
	t.Skipf("this test needs %s", what)
}

// Need returns the path of the first of the named programs that is installed.
// Under -short it skips the test, unless the program is Redis, which starts at once.
func Need(t testing.TB, names ...string) string {
	t.Helper()
	what := "the program " + names[0]
	if names[0] != "redis-server" {
		Slow(t, what)
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Missing(t, what)
	return ""
}
