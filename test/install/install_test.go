// Package install_test installs Spillway as a user would, away from the checkout,
// and has the binary alone do its main job.
package install_test

import (
	"crypto/sha256"
	"debug/elf"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/herokutest"
)

func releaseScript() string { return filepath.Join(testenv.Root(), "scripts", "release.sh") }

func TestFromAnArchive(t *testing.T) {
	testenv.Need(t, "go") // The script builds.
	dist := t.TempDir()
	run(t, t.TempDir(), []string{"VERSION=v1.2.3", "DIST=" + dist}, releaseScript(), runtime.GOOS+"/"+runtime.GOARCH)

	name := "spillway-1.2.3." + runtime.GOOS + "-" + runtime.GOARCH
	want := fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256(read(t, dist, name+".tar.gz")), name)
	if got := string(read(t, dist, "sha256sums.txt")); got != want {
		t.Errorf("the checksums are %q, want %q", got, want)
	}
	run(t, dist, nil, "tar", "-xzf", name+".tar.gz")
	if !strings.Contains(string(read(t, dist, name, "LICENSE")), "Apache License") {
		t.Error("the archive has no licence")
	}

	bin := t.TempDir()
	binary := filepath.Join(bin, "spillway")
	if err := os.Rename(filepath.Join(dist, name, "spillway"), binary); err != nil {
		t.Fatal(err)
	}
	revision := strings.TrimSpace(run(t, testenv.Root(), nil, "git", "rev-parse", "HEAD"))
	if got := run(t, bin, nil, binary, "--version"); !strings.Contains(got, "version 1.2.3") || !strings.Contains(got, revision) {
		t.Errorf("--version printed %s", got)
	}
	if modules := run(t, bin, nil, "go", "version", "-m", binary); !strings.Contains(modules, "go-redis") || strings.Contains(modules, "miniredis") {
		t.Errorf("want a Redis client in the binary, and not the demo's server:\n%s", modules)
	}
	if runtime.GOOS == "linux" {
		file, err := elf.Open(binary)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = file.Close() }()
		if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
			t.Error("the binary is not static")
		}
	}
	doesItsJob(t, bin)
}

// This installs the last commit, not the work tree.
func TestFromAClone(t *testing.T) {
	clone, bin := t.TempDir(), t.TempDir()
	run(t, clone, nil, "git", "clone", "--quiet", "file://"+testenv.Root(), ".")
	// The release's settings, so that the two tests compile everything once.
	run(t, clone, []string{"GOBIN=" + bin, "CGO_ENABLED=0"}, "go", "install", "-trimpath", "-buildvcs=auto", "./cmd/spillway")
	commit := strings.TrimSpace(run(t, clone, nil, "git", "rev-parse", "HEAD"))
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}
	if got := run(t, bin, nil, filepath.Join(bin, "spillway"), "--version"); !strings.Contains(got, commit) || strings.Contains(got, "devel") {
		t.Errorf("--version printed %s, want the commit %s", got, commit)
	}
	doesItsJob(t, bin)
}

func TestReleaseRefusesBadInput(t *testing.T) {
	for _, c := range []struct{ version, platform, want string }{
		{"1.2.3", "linux-amd64", "want one of linux/amd64"},
		{"1.2 beta", "linux/amd64", "VERSION is '1.2 beta'"},
	} {
		cmd := exec.Command(releaseScript(), c.platform)
		cmd.Env = append(os.Environ(), "VERSION="+c.version, "DIST="+t.TempDir())
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), c.want) {
			t.Errorf("%+v: %v: %s", c, err, out)
		}
	}
}

// doesItsJob runs the binary in bin as Heroku would, by the Procfile and app.json.
func doesItsJob(t *testing.T, bin string) {
	t.Helper()
	redis, heroku, addr := testenv.StartRedis(t), herokutest.Start(t, 1), testenv.FreeAddr(t)
	env := appEnv(t, map[string]string{
		"AUTOSCALER_APP_ID_OR_APP_NAME": herokutest.App, "HEROKU_API_KEY": herokutest.Token,
		"REDIS_URL": redis.URL, "AUTOSCALER_ENABLED": "true",
	})
	command, found := strings.CutPrefix(strings.TrimSpace(testenv.ReadFile(t, "Procfile")), "web: ")
	if !found {
		t.Fatal("the Procfile has no web process")
	}
	cmd := exec.Command("/bin/sh", "-c", "exec "+command+" --web.listen-address="+addr)
	cmd.Dir = bin
	cmd.Env = []string{"PATH=" + bin, "DYNO=web.1", "HEROKU_API_URL=" + heroku.URL, "AUTOSCALER_ALERT_INTERVAL=1"}
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	spillway := testenv.Start(t, cmd)
	spillway.WaitListening(t, addr)

	redis.Client.SAdd(t.Context(), "queues", "default")
	redis.Client.LPush(t.Context(), "queue:default", fmt.Sprintf(`{"enqueued_at":%d}`, time.Now().Add(-time.Minute).Unix()))
	testenv.Eventually(t, time.Minute, "3 workers", func() bool { return heroku.Quantity() == 3 })
	redis.Client.Del(t.Context(), "queue:default")
	testenv.Eventually(t, time.Minute, "1 worker again", func() bool { return heroku.Quantity() == 1 })

	page := "http://" + addr + "/"
	if status, _ := testenv.Get(t, page); status != http.StatusUnauthorized {
		t.Errorf("without the read token the page answers %d", status)
	}
	if status, body := testenv.Request(t, http.MethodGet, page, env["SPILLWAY_READ_TOKEN"], ""); status != http.StatusOK || !strings.Contains(body, "<title>") {
		t.Errorf("the page answers %d %s", status, body)
	}
	if status, body := testenv.Request(t, http.MethodPost, page+"api/v1/targets/worker/pause", env["SPILLWAY_WEBHOOK_TOKEN"], ""); status != http.StatusOK {
		t.Errorf("a pause got %d %s", status, body)
	}
	if out := spillway.Output(); strings.Contains(out, "is not a setting") {
		t.Errorf("app.json has a variable that Spillway does not know:\n%s", out)
	}
	if files, err := os.ReadDir(bin); err != nil || len(files) != 1 {
		t.Errorf("the directory holds %v, want only the binary (%v)", files, err)
	}
}

// appEnv returns the variables that app.json yields for a filled-in form.
func appEnv(t *testing.T, form map[string]string) map[string]string {
	t.Helper()
	var app struct {
		Env map[string]struct{ Value, Generator string }
	}
	if err := json.Unmarshal([]byte(testenv.ReadFile(t, "app.json")), &app); err != nil {
		t.Fatal(err)
	}
	env := map[string]string{}
	for name, v := range app.Env {
		switch {
		case form[name] != "":
			env[name] = form[name]
		case v.Generator == "secret":
			env[name] = "generated-" + name
		default:
			env[name] = v.Value
		}
	}
	return env
}

func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	if !filepath.IsAbs(program) {
		program = testenv.Need(t, program)
	}
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return data
}
