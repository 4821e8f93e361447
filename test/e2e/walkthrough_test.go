package e2e_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/herokutest"
)

// A terminal runs commands from a page of the manual. What one exports, the next one sees.
type terminal struct {
	t   *testing.T
	dir string
	env []string
}

func (term *terminal) command(script string) *exec.Cmd {
	cmd := exec.Command("bash", "--norc", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = term.dir, term.env
	return cmd
}

// run fails the test unless the script succeeds, and prints each of want.
func (term *terminal) run(script string, want ...string) {
	term.t.Helper()
	out, exported, _ := strings.Cut(testenv.Output(term.t, term.command(script+"\nprintf '\\0'; env -0")), "\x00")
	term.env = strings.Split(strings.TrimSuffix(exported, "\x00"), "\x00")
	for _, text := range want {
		if !strings.Contains(out, text) {
			term.t.Errorf("%s\ndoes not print %q:\n%s", script, text, out)
		}
	}
}

func codeBlocks(page, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// workedExample runs every command of docs/example.md, against real Sidekiq workers in two pools.
func workedExample(t *testing.T, r *rig) {
	dryAddr, dynoAddr, heroku := testenv.FreeAddr(t), testenv.FreeAddr(t), t.TempDir()
	_, port, _ := net.SplitHostPort(dryAddr)
	page := strings.ReplaceAll(testenv.ReadFile(t, "docs/example.md"), "10763", port)
	steps := codeBlocks(page, "sh")
	if len(steps) != 8 {
		t.Fatalf("the page has %d blocks of commands, and this test runs 8", len(steps))
	}
	variables, initialize, check, dryRun, status, replay, deploy, operate := steps[0], steps[1], steps[2], steps[3], steps[4], steps[5], steps[6], steps[7]

	startProcfile(t, r, codeBlocks(page, "text")[0])
	app := testenv.Sidekiq{URL: r.redis.URL}
	path := strings.Join([]string{filepath.Dir(r.binary), filepath.Join(testenv.Root(), "test/e2e/testdata/heroku"), os.Getenv("PATH")}, ":")
	first := &terminal{t, r.dir, []string{
		"PATH=" + path, "PORT=" + port, "HOME=" + t.TempDir(), "HEROKU_API_URL=" + r.heroku.URL,
		"STANDIN_DIR=" + heroku, "STANDIN_TOKEN=" + herokutest.Token, "STANDIN_WEB_URL=http://" + dynoAddr,
		"STANDIN_REDIS_URL=" + r.redis.URL, "STANDIN_DATABASE_URL=" + testenv.StartPostgres(t).URL,
	}}
	second := *first
	// This stands for the clone. The binary is already built.
	testenv.WriteFile(t, r.dir, "Procfile", testenv.ReadFile(t, "Procfile"))
	testenv.WriteFile(t, r.dir, ".gitignore", testenv.ReadFile(t, ".gitignore"))
	first.run("git init -q -b main; git config user.name Test; git config user.email test@example.com; git add .")

	first.run(variables)
	first.run(initialize)
	wantSameYAML(t, filepath.Join(r.dir, "spillway.yml"), codeBlocks(page, "yaml")[0])
	first.run(check, "0 failures")

	dry := testenv.Start(t, first.command("exec "+dryRun))
	dry.WaitListening(t, dryAddr)
	app.Push(t, 600, time.Second)
	testenv.Eventually(t, 2*patience, "a decision, and a minute of load in the journal", func() bool {
		_, load := testenv.Get(t, "http://"+dryAddr+"/api/v1/load?since=1h")
		return strings.Count(load, `"from_ms"`) >= 6 && strings.Contains(dry.Output(), "msg=Scaled dry_run=true")
	})
	second.run(status, "worker", "reporter")
	// A minute is too short for settings to paste. The simulator's own tests cover those.
	second.run(replay, "Load: the journal", "Pool reporter", "Budget database", "too short to tell")
	second.run("cat report.html", "reporter")
	dry.Stop()
	r.expectWrites()

	first.run(deploy)
	dyno := &terminal{t, t.TempDir(), []string{"PATH=" + path, "DYNO=web.1", "HEROKU_API_URL=" + r.heroku.URL}}
	dyno.run("git clone -q " + heroku + "/app.git .; while read -r pair; do export \"$pair\"; done <" + heroku + "/variables")
	_, web, _ := strings.Cut(strings.TrimSpace(testenv.ReadFile(t, "Procfile")), "web: ")
	testenv.Start(t, dyno.command("exec "+web+" --web.listen-address="+dynoAddr)).WaitListening(t, dynoAddr)
	app.Push(t, 600, time.Second)
	testenv.Eventually(t, patience, "more workers", func() bool { return r.heroku.Quantity() > 1 })
	first.run(operate, "reporter", "paused", "resumed")
}

// startProcfile starts one dyno of each process type, and waits until Sidekiq lists them.
func startProcfile(t *testing.T, r *rig, procfile string) {
	var dynos int64
	for line := range strings.Lines(procfile) {
		name, command, _ := strings.Cut(line, ":")
		if name != herokutest.Formation {
			r.heroku.AddProcessType(name, strings.TrimSpace(command), 1)
		}
		words := strings.Fields(command)
		queues := words[slices.Index(words, "-q")+1:]
		argv, env := testenv.Sidekiq{URL: r.redis.URL, Queue: queues[0]}.Worker(t, 5)
		cmd := exec.Command(argv[0], append(argv[1:], queues[1:]...)...)
		cmd.Env = slices.Concat(os.Environ(), env, []string{"DYNO=" + name + ".1"})
		testenv.Start(t, cmd)
		dynos++
	}
	testenv.Eventually(t, patience, "the workers", func() bool { return r.redis.Client.SCard(t.Context(), "processes").Val() == dynos })
}

func wantSameYAML(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	var gotValue, wantValue any // A whole document of YAML.
	if err != nil || yaml.Unmarshal(got, &gotValue) != nil || yaml.Unmarshal([]byte(want), &wantValue) != nil || !reflect.DeepEqual(gotValue, wantValue) {
		t.Errorf("the page shows\n%s\nbut the file is (%v)\n%s", want, err, got)
	}
}
