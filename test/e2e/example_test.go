package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/spillway/spillway/internal/testenv"
)

// The example is built as a module of its own, outside the checkout, so it can
// use nothing that a user could not.
func TestOwnSourceAndProvider(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, name := range []string{"main.go", "spillway.yml"} {
		testenv.WriteFile(t, dir, name, testenv.ReadFile(t, "examples/custom/"+name))
	}
	for _, args := range [][]string{{"mod", "init", "example.com/custom"}, {"work", "init", ".", testenv.Root()}, {"build", "-ldflags=-s -w", "-o", "custom"}} {
		cmd := exec.Command(testenv.Need(t, "go"), args...)
		cmd.Dir = dir
		testenv.Output(t, cmd)
	}
	if err := os.Mkdir(filepath.Join(dir, "spool"), 0o700); err != nil {
		t.Fatal(err)
	}
	job, workers := testenv.WriteFile(t, dir, "spool/job", ""), testenv.WriteFile(t, dir, "workers", "1\n")
	cmd := exec.Command("./custom", "run", "--config.file=spillway.yml", "--web.listen-address=127.0.0.1:0")
	cmd.Dir, cmd.Env = dir, []string{}
	testenv.Start(t, cmd)

	await := func(want string) {
		testenv.Eventually(t, patience, want+" workers", func() bool {
			got, _ := os.ReadFile(workers)
			return string(got) == want+"\n"
		})
	}
	await("3")
	if err := os.Remove(job); err != nil {
		t.Fatal(err)
	}
	await("1")
}
