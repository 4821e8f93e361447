package process_test

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/internal/providertest"
	"github.com/spillway/spillway/scaler/process"
)

// Each script adds its process id to the file "pids" once it is ready, and ends
// by itself in the end, should a test fail to stop it.
const (
	plain    = `echo $$ >>pids; exec sleep 300`
	stubborn = `trap '' TERM; ` + plain
	// draining finishes its job, after SIGTERM, only when the file "finish" appears.
	draining = `sleep 300 &
		trap 'touch term; for i in $(seq 3000); do [ -e finish ] && break; sleep 0.1; done; touch finished; exit' TERM
		echo $$ >>pids; wait`
)

// wrapped runs script as the child of a shell that dies at once of SIGTERM.
func wrapped(script string) []string {
	return []string{"sh", "-c", `sh -c "$0" & echo $$ >>pids; wait`, script}
}

type pool interface {
	scaler.Provider
	io.Closer
	Start() error
}

type fixture struct {
	pool
	dir  string
	logs *testenv.Buffer
}

func open(t *testing.T, cfg process.Config) fixture {
	t.Helper()
	if cfg.Dir == "" {
		cfg.Dir = t.TempDir()
	}
	logs := new(testenv.Buffer)
	p, err := process.New(cfg, slog.New(slog.NewTextHandler(logs, nil)))
	if err != nil {
		t.Fatal(err)
	}
	f := fixture{p.(pool), cfg.Dir, logs}
	t.Cleanup(func() { _ = f.Close() })
	return f
}

// start returns once as many processes as ready have reported.
func start(t *testing.T, cfg process.Config, ready int) fixture {
	t.Helper()
	f := open(t, cfg)
	if err := f.Start(); err != nil {
		t.Fatal(err)
	}
	f.await(t, ready)
	return f
}

func (f fixture) alive() []int { return providertest.Alive(filepath.Join(f.dir, "pids")) }

func (f fixture) await(t *testing.T, alive int) {
	t.Helper()
	testenv.Eventually(t, time.Minute, "the expected number of processes", func() bool { return len(f.alive()) == alive })
}

func (f fixture) has(name string) bool {
	_, err := os.Stat(filepath.Join(f.dir, name))
	return err == nil
}

func (f fixture) write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(f.dir, name), []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
}

func TestContract(t *testing.T) {
	providertest.Run(t, func(t *testing.T) providertest.Pool {
		f := start(t, process.Config{Command: []string{"sh", "-c", plain}}, 1)
		return providertest.Pool{Provider: f, Count: func() int { return len(f.alive()) }}
	})
}

func TestRunsOnlyBetweenStartAndClose(t *testing.T) {
	f := open(t, process.Config{Command: []string{"sh", "-c", plain}, Workers: new(3)})
	if n, err := f.Workers(t.Context()); n != 3 || err != nil {
		t.Errorf("Workers() = %d, %v before Start; want 3", n, err)
	}
	if err := f.ScaleUp(t.Context(), providertest.Move(3, 4)); !errors.Is(err, scaler.ErrRejected) || f.logs.String() != "" {
		t.Errorf("before Start: got %v and the log %q", err, f.logs)
	}
	if err := f.Start(); err != nil {
		t.Fatal(err)
	}
	f.await(t, 3)
	providertest.WantError(t, f.ScaleUp(t.Context(), providertest.Move(3, 1001)), "at most 1000")
	if err := f.Close(); err != nil || len(f.alive()) != 0 {
		t.Errorf("Close() = %v, and left %v", err, f.alive())
	}
	providertest.WantError(t, f.ScaleUp(t.Context(), providertest.Move(3, 4)), "not running")
	providertest.WantError(t, f.Start(), "only once")
	_, err := f.Workers(t.Context())
	providertest.WantError(t, err, "closed")
}

func TestScaleDownLetsAWrappedWorkerFinish(t *testing.T) {
	testenv.Slow(t, "seconds for workers to stop")
	t.Parallel()
	f := start(t, process.Config{Command: wrapped(draining), GracePeriod: 5 * time.Minute}, 2)
	if err := f.ScaleDown(t.Context(), providertest.Move(1, 0)); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, time.Minute, "SIGTERM to arrive", func() bool { return f.has("term") })
	f.await(t, 1)
	if n, _ := f.Workers(t.Context()); n != 0 {
		t.Errorf("Workers() = %d, want a stopping worker left out", n)
	}
	f.write(t, "finish", "")
	if _ = f.Close(); !f.has("finished") {
		t.Error("the worker did not get to finish its job")
	}
}

func TestKillsAfterTheGracePeriod(t *testing.T) {
	testenv.Slow(t, "seconds for workers to stop")
	t.Parallel()
	const grace = 300 * time.Millisecond
	for ready, command := range map[int][]string{1: {"sh", "-c", stubborn}, 2: wrapped(stubborn)} {
		f := start(t, process.Config{Command: command, GracePeriod: grace}, ready)
		began := time.Now()
		if _ = f.Close(); time.Since(began) < grace || !strings.Contains(f.logs.String(), "outlasted its grace period") {
			t.Errorf("closed after %s with the log:\n%s", time.Since(began), f.logs)
		}
		f.await(t, 0)
	}
}

func TestACrashedWorkerIsReplacedAndItsChildrenStopped(t *testing.T) {
	testenv.Slow(t, "seconds between restarts")
	t.Parallel()
	f := start(t, process.Config{Command: []string{"sh", "-c", `sleep 300 & echo $$ $! >>pids; wait`}}, 2)
	before := f.alive()
	if err := syscall.Kill(before[0], syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, time.Minute, "a new worker and child in place of the old", func() bool {
		if n, err := f.Workers(t.Context()); n != 1 || err != nil {
			t.Fatalf("Workers() = %d, %v during a restart; want 1", n, err)
		}
		now := f.alive()
		return len(now) == 2 && !slices.Contains(now, before[0]) && !slices.Contains(now, before[1])
	})
	if !strings.Contains(f.logs.String(), "signal: killed") {
		t.Errorf("the log does not say how the worker ended:\n%s", f.logs)
	}
}

func TestNoOrphansWhenSpillwayIsKilled(t *testing.T) {
	testenv.Slow(t, "seconds for workers to stop")
	const role = "PROCESS_TEST_OWNER_DIR"
	if dir := os.Getenv(role); dir != "" {
		start(t, process.Config{Command: wrapped(stubborn), Dir: dir, Workers: new(2), GracePeriod: time.Second}, 4)
		start(t, process.Config{Command: wrapped("echo to stdout; echo to stderr >&2;" + draining), Dir: dir, GracePeriod: 5 * time.Minute}, 6)
		time.Sleep(5 * time.Minute)
		return
	}
	t.Parallel()
	f := fixture{dir: t.TempDir()}
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), role+"="+f.dir)
	owner := testenv.Start(t, cmd)
	f.await(t, 6)
	testenv.Eventually(t, time.Minute, "the workers' output", func() bool { return strings.Contains(owner.Output(), "to stdout\nto stderr") })

	owner.Signal(syscall.SIGKILL)
	f.await(t, 1) // The worker that is within its grace period.
	f.write(t, "finish", "")
	f.await(t, 0)
	if !f.has("finished") {
		t.Error("the worker did not get to finish its job")
	}
}

func TestWhatAWorkerGets(t *testing.T) {
	for _, name := range []string{"SPILLWAY_WEBHOOK_TOKEN", "SPILLWAY_READ_TOKEN", "HEROKU_API_KEY", "WEBHOOKDB_HEROKU_OAUTH_TOKEN"} {
		t.Setenv(name, "hunter2")
	}
	t.Setenv("INHERITED", "yes")
	t.Setenv("REPLACED", "old")
	f := fixture{dir: t.TempDir()}
	f.write(t, "my worker", "#!/bin/sh\n{ env; printf '[%s]' \"$@\"; } >got\n"+plain)
	start(t, process.Config{
		Command: []string{"./my worker", "a b", "$HOME; *", ""}, Dir: f.dir, Env: map[string]string{"REPLACED": "new"},
	}, 1)
	got, _ := os.ReadFile(filepath.Join(f.dir, "got"))
	for text, want := range map[string]bool{"INHERITED=yes": true, "REPLACED=new": true, "[a b][$HOME; *][]": true, "hunter2": false} {
		if strings.Contains(string(got), text) != want {
			t.Errorf("the worker got %q: %t, want %t", text, !want, want)
		}
	}
}

func TestBadSettings(t *testing.T) {
	ok := []string{"true"}
	for want, cfg := range map[string]process.Config{
		"command is empty":            {},
		`"no-such-worker"`:            {Command: []string{"no-such-worker"}},
		"permission denied":           {Command: []string{"./process.go"}},
		"its own item":                {Command: []string{"worker --password hunter2"}},
		`dir is "process.go"`:         {Command: ok, Dir: "process.go"},
		"workers is -1":               {Command: ok, Workers: new(-1)},
		"workers is 1001":             {Command: ok, Workers: new(1001)},
		"grace_period is -1s":         {Command: ok, GracePeriod: -time.Second},
		`env has a bad entry at "PW"`: {Command: ok, Env: map[string]string{"PW=hunter2": ""}},
	} {
		_, err := process.New(cfg, slog.New(slog.DiscardHandler))
		providertest.WantError(t, err, want)
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("error %q holds a secret", err)
		}
	}
}
