package command_test

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/command"
	"github.com/spillway/spillway/scaler/internal/providertest"
)

// config runs script for all three operations, in a new directory.
func config(t *testing.T, script string) command.Config {
	args := []string{"sh", "-c", script}
	return command.Config{
		Workers: args, ScaleUp: args, ScaleDown: args,
		Dir: t.TempDir(), Env: map[string]string{"CLOUD_TOKEN": "hunter2"}, Timeout: time.Minute,
	}
}

func open(t *testing.T, cfg command.Config) scaler.Provider {
	t.Helper()
	p, err := command.New(cfg, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func read(cfg command.Config, name string) string {
	text, _ := os.ReadFile(filepath.Join(cfg.Dir, name))
	return strings.TrimSpace(string(text))
}

func TestContract(t *testing.T) {
	providertest.Run(t, func(t *testing.T) providertest.Pool {
		cfg := config(t, `. ./always; . ./writes; echo "$SPILLWAY_WORKERS" >count`)
		cfg.Workers = []string{"sh", "-c", `. ./always; cat count`}
		write := func(name, text string) {
			if err := os.WriteFile(filepath.Join(cfg.Dir, name), []byte(text+"\n"), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		write("always", "")
		write("writes", "")
		write("count", "1")
		return providertest.Pool{
			Provider: open(t, cfg), Secret: "hunter2",
			Count:       func() int { n, _ := strconv.Atoi(read(cfg, "count")); return n },
			Set:         func(n int) { write("count", strconv.Itoa(n)) },
			Break:       func() { write("always", `echo 0; echo "cannot log in with $CLOUD_TOKEN" >&2; exit 1`) },
			Refuse:      func() { write("always", `echo '{"error": "rejected"}'; exit 1`) },
			Hang:        func() { write("writes", "sleep 60") },
			Maintenance: func() { write("writes", `echo '{"error": "maintenance"}'; exit 1`) },
			Limit: func(n int) {
				write("writes", fmt.Sprintf(`[ "$SPILLWAY_WORKERS" -le %[1]d ] || { echo '{"error": "limit", "limit": %[1]d}'; exit 1; }`, n))
			},
		}
	})
}

func TestWhatACommandGets(t *testing.T) {
	t.Setenv("SPILLWAY_WEBHOOK_TOKEN", "not-for-children")
	cfg := config(t, "exit 1")
	cfg.ScaleDown = []string{"sh", "-c", `{ env; echo "$0"; } >got`, "$SPILLWAY_WORKERS *"}
	change := scaler.Change{Target: "a; $(b)", Workers: 4, Previous: 5, Baseline: 3, Depth: 1, Policy: "step"}
	p := open(t, cfg)
	if err := p.ScaleDown(t.Context(), change); err != nil {
		t.Fatal(err)
	}
	providertest.WantError(t, p.ScaleUp(t.Context(), change), "the scale_up command: exit status 1")
	got := read(cfg, "got") + "\n"
	for _, want := range []string{
		"SPILLWAY_ACTION=scale_down", "SPILLWAY_TARGET=a; $(b)", "SPILLWAY_WORKERS=4", "SPILLWAY_PREVIOUS_WORKERS=5",
		"SPILLWAY_BASELINE=3", "SPILLWAY_DEPTH=1", "SPILLWAY_POLICY=step", "CLOUD_TOKEN=hunter2", "$SPILLWAY_WORKERS *",
	} {
		if !strings.Contains(got, want+"\n") {
			t.Errorf("the command did not get %s", want)
		}
	}
	if strings.Contains(got, "not-for-children") {
		t.Error("the command got Spillway's own token")
	}
}

func TestNonsenseIsNeverACount(t *testing.T) {
	for script, want := range map[string]string{
		`true`:                       `the answer is ""`,
		`echo None`:                  `the answer is "None"`,
		`echo "$CLOUD_TOKEN"`:        `the answer is "xxxxx"`,
		`echo denied >&2; exit 3`:    "exit status 3: denied",
		`echo 0; kill -s KILL $$`:    "signal: killed",
		`printf '0%2000000s' failed`: "printed more than",
	} {
		_, err := open(t, config(t, script)).Workers(t.Context())
		providertest.WantError(t, err, "the workers command", want)
	}
}

func TestATalkativeCommandSucceeds(t *testing.T) {
	p := open(t, config(t, `printf '%3000000s' x >&2; [ -z "$SPILLWAY_ACTION" ] || printf '%3000000s' x; echo 2`))
	if n, err := p.Workers(t.Context()); n != 2 || err != nil {
		t.Errorf("Workers() = %d, %v; want 2", n, err)
	}
	if err := p.ScaleUp(t.Context(), providertest.Move(1, 2)); err != nil {
		t.Error(err)
	}
}

func TestTheTimeoutKillsTheWholeGroup(t *testing.T) {
	t.Parallel()
	cfg := config(t, `trap '' TERM; echo '{"error": "rejected"}'; sleep 300 & echo $$ $! >>pids; wait`)
	cfg.Timeout = 500 * time.Millisecond
	p := open(t, cfg)
	if need := p.(interface{ Timeout() time.Duration }).Timeout(); need <= cfg.Timeout {
		t.Errorf("the provider asks the scaler for only %s", need)
	}
	testenv.Eventually(t, time.Minute, "a run that got as far as its child", func() bool {
		err := p.ScaleUp(t.Context(), providertest.Move(1, 2))
		if providertest.WantError(t, err, "timeout is 500ms"); errors.Is(err, scaler.ErrRejected) {
			t.Errorf("an unfinished command was believed: %v", err)
		}
		return read(cfg, "pids") != ""
	})
	testenv.Eventually(t, time.Minute, "the group to die", func() bool { return len(providertest.Alive(filepath.Join(cfg.Dir, "pids"))) == 0 })
}

func TestAWorkerLeftInTheBackgroundLivesOn(t *testing.T) {
	testenv.Slow(t, "a second for the command's output to close")
	t.Parallel()
	cfg := config(t, `sleep 300 & echo $! >pids`)
	err := open(t, cfg).ScaleUp(t.Context(), providertest.Move(1, 2))
	alive := providertest.Alive(filepath.Join(cfg.Dir, "pids"))
	for _, pid := range alive {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	if err != nil || len(alive) != 1 {
		t.Errorf("got %v with %d processes left, want success and 1", err, len(alive))
	}
}

func TestBadSettings(t *testing.T) {
	for want, spoil := range map[string]func(*command.Config){
		"workers is empty":                 func(c *command.Config) { c.Workers = nil },
		`scale_up: exec: "no-such-scaler"`: func(c *command.Config) { c.ScaleUp = []string{"no-such-scaler"} },
		"scale_down: no program":           func(c *command.Config) { c.ScaleDown = []string{"echo 1"} },
		"timeout is -1s":                   func(c *command.Config) { c.Timeout = -time.Second },
		"env has a bad entry":              func(c *command.Config) { c.Env[""] = "x" },
	} {
		cfg := config(t, "true")
		spoil(&cfg)
		_, err := command.New(cfg, slog.New(slog.DiscardHandler))
		providertest.WantError(t, err, want)
	}
}

func TestIdentity(t *testing.T) {
	counting := func(env map[string]string, args ...string) scaler.Provider {
		return open(t, command.Config{Workers: append([]string{"echo"}, args...), ScaleUp: []string{"true"}, ScaleDown: []string{"true"}, Env: env})
	}
	withCredential := func(credential string) scaler.Provider {
		t.Setenv("CLOUD_API_KEY", "inherited-"+credential)
		env := map[string]string{"PGPASSWORD": credential, "POOL_URL": "https://me:" + credential + "@localhost/a?token=" + credential}
		return counting(env, "-k", "inherited-"+credential, "--api-token", credential, "-H", "Authorization: Bearer "+credential)
	}
	inNewRelease := func() scaler.Provider {
		t.Chdir(t.TempDir())
		if err := os.WriteFile("pool.sh", nil, 0o700); err != nil {
			t.Fatal(err)
		}
		script := []string{"./pool.sh"}
		return open(t, command.Config{Workers: script, ScaleUp: script, ScaleDown: script})
	}
	otherWrites := open(t, command.Config{Workers: []string{"echo", "a"}, ScaleUp: []string{"false"}, ScaleDown: []string{"false"}, Timeout: time.Hour})
	providertest.WantIdentities(t,
		[]scaler.Provider{counting(nil, "a"), otherWrites},
		[]scaler.Provider{withCredential("old"), withCredential("rotated")},
		[]scaler.Provider{inNewRelease(), inNewRelease()},
		[]scaler.Provider{counting(nil, "b")},
		[]scaler.Provider{counting(nil, "--key", "worker-a")},
		[]scaler.Provider{counting(nil, "--key", "worker-b")},
		[]scaler.Provider{counting(map[string]string{"POOL_KEY": "worker-a"}, "a")},
		[]scaler.Provider{counting(map[string]string{"POOL_KEY": "worker-b"}, "a")},
		[]scaler.Provider{counting(map[string]string{"POOL_URL": "https://localhost/a"}, "a")},
		[]scaler.Provider{counting(map[string]string{"POOL_URL": "https://localhost/b"}, "a")},
		[]scaler.Provider{open(t, config(t, "cat count"))},
		[]scaler.Provider{open(t, config(t, "cat count"))}) // In another directory.
}

func TestTellsWhichWorkersToRemove(t *testing.T) {
	cfg := config(t, `echo "[$SPILLWAY_REMOVE]" >got`)
	for by, want := range map[string]string{"": "", "Host": "box-1", "process": "box-1:42"} {
		cfg.RemoveBy = by
		remover := open(t, cfg).(scaler.WorkerRemover)
		if got, unsafe := remover.WorkerOf("box-1", 42), remover.WorkerOf("a; $(b)", 42)+remover.WorkerOf("-rf", 42); got != want || unsafe != "" {
			t.Errorf("by %q the names are %q and %q, want %q and none", by, got, unsafe, want)
		}
	}
	p := open(t, cfg)
	if err := p.(scaler.WorkerRemover).RemoveWorkers(t.Context(), providertest.Move(3, 1), []string{"a", "b"}); err != nil || read(cfg, "got") != "[a b]" {
		t.Errorf("got %s, %v", read(cfg, "got"), err)
	}
	if err := p.ScaleDown(t.Context(), providertest.Move(3, 1)); err != nil || read(cfg, "got") != "[]" {
		t.Errorf("without names: got %s, %v", read(cfg, "got"), err)
	}
	cfg.RemoveBy = "pod"
	_, err := command.New(cfg, slog.New(slog.DiscardHandler))
	providertest.WantError(t, err, "host or process")
}
