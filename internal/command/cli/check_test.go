package cli_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/command/cli"
	"github.com/spillway/spillway/internal/service/kinds"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/herokutest"
	"github.com/spillway/spillway/rules"
)

// A transcript is what a command printed, with each run of spaces made one.
type transcript struct {
	t      *testing.T
	status int
	text   string
}

func transcribe(t *testing.T, env setting.Env, args ...string) transcript {
	var out bytes.Buffer
	status := cli.Run(t.Context(), cli.Process{Args: args, Env: env, Hostname: "this-host", Stdout: &out, Stderr: &out, Kinds: kinds.Builtin()})
	return transcript{t, status, regexp.MustCompile(" +").ReplaceAllString(out.String(), " ")}
}

// want checks the exit status, and that the text has each part, or lacks one that begins with "!".
func (tr transcript) want(status int, parts ...string) {
	tr.t.Helper()
	if tr.status != status {
		tr.t.Errorf("the exit status is %d, want %d:\n%s", tr.status, status, tr.text)
	}
	for _, part := range parts {
		if text, absent := strings.CutPrefix(part, "!"); strings.Contains(tr.text, text) == absent {
			tr.t.Errorf("want %q in:\n%s", part, tr.text)
		}
	}
}

// lateSidekiq has a job a minute old in "default", which a worker serves, and a
// queue "exports", which none does.
func lateSidekiq(t *testing.T) *testenv.Redis {
	r, now := testenv.StartRedis(t), time.Now()
	pipe := r.Client.Pipeline()
	pipe.SAdd(t.Context(), "queues", "default", "exports")
	pipe.LPush(t.Context(), "queue:default", fmt.Sprintf(`{"enqueued_at": %d.0}`, now.Unix()-60))
	pipe.SAdd(t.Context(), "processes", "w1")
	pipe.HSet(t.Context(), "w1", "info", `{"concurrency": 5, "queues": ["default"]}`, "busy", 5, "beat", now.Unix(), "quiet", "false")
	if _, err := pipe.Exec(t.Context()); err != nil {
		t.Fatal(err)
	}
	return r
}

func herokuEnv(redisURL string, heroku *herokutest.Server) setting.Env {
	return setting.Env{
		"REDIS_URL": redisURL, "DYNO": "web.1", "AUTOSCALER_ENABLED": "true", "AUTOSCALER_PROVIDER": "heroku",
		"HEROKU_API_URL": heroku.URL, "HEROKU_APP_NAME": herokutest.App, "HEROKU_API_KEY": herokutest.Token,
	}
}

func TestCheckSaysWhatItWouldDo(t *testing.T) {
	redis, heroku := lateSidekiq(t), herokutest.Start(t, 2)
	changes := func() string {
		return regexp.MustCompile(`rdb_changes_since_last_save:\d+`).FindString(redis.Client.Info(t.Context(), "persistence").Val())
	}
	before, env := changes(), herokuEnv(redis.URL, heroku)
	transcribe(t, env, "check").want(0, "ok source sidekiq", "ok state", "heroku:my-app/worker is set to 2 workers",
		`warn target worker no worker serves "exports":`, "now target worker would scale from 2 to 3: latency is above the threshold\n",
		"the pool is set to 2 workers, but the source sidekiq lists 1", "0 failures, 2 warnings.")

	env["DYNO"], env["AUTOSCALER_LATENCY_TRESHOLD"] = "web.2", "5"
	env["SPILLWAY_STATE_URL"] = "file:" + filepath.Join(t.TempDir(), "state.json")
	transcribe(t, env, "check").want(0, `the host name "web.2" does not match`, "did you mean AUTOSCALER_LATENCY_THRESHOLD?",
		"The state is a local file, which Heroku deletes", "would scale from 2 to 3: latency is above the threshold, if this process acted")

	env["AUTOSCALER_LATENCY_THRESHOLD"] = "1h"
	transcribe(t, env, "check").want(0, "would change nothing. Steady at 2: latency is 1 min")
	if after := changes(); len(heroku.Writes()) > 0 || after != before || after == "" {
		t.Errorf("Heroku got the writes %v, and Redis went from %s to %s", heroku.Writes(), before, after)
	}
}

func TestCheckNamesEachFailure(t *testing.T) {
	heroku := herokutest.Start(t, 2)
	env := herokuEnv("redis://:redis-secret@"+testenv.FreeAddr(t), heroku)
	env["HEROKU_API_KEY"] = "heroku-secret"
	transcribe(t, env, "check").want(1, "FAIL source sidekiq", "fix: nothing listens there", "in REDIS_URL", "FAIL state",
		"FAIL provider of worker", "heroku authorizations:create", "3 checks failed", "!-secret")

	redis := lateSidekiq(t)
	redis.Client.HSet(t.Context(), "spillway:state:default", "worker@heroku:my-app/worker", `{"format": 99}`)
	transcribe(t, herokuEnv(redis.URL, heroku), "check").want(1, "FAIL state the target worker: the stored state cannot be read", "would change nothing")

	transcribe(t, setting.Env{"AUTOSCALER_LATENCY_THRESHOLD": "soon"}, "check").want(1, "FAIL configuration", "AUTOSCALER_LATENCY_THRESHOLD", "fix:")
	transcribe(t, nil, "check", "--config.file", filepath.Join(t.TempDir(), "none.yml")).want(1, "FAIL configuration", "none.yml", "fix: correct that path")
}

func TestCheckWarnsOfQueuesWatchedInVain(t *testing.T) {
	redis := lateSidekiq(t)
	file := testenv.WriteFile(t, t.TempDir(), "spillway.yml", `
sources:
  jobs: {kind: sidekiq, url: "redis://`+redis.Addr+`/0"}
  other: {kind: sidekiq, url: "redis://`+redis.Addr+`/1"}
  web: {kind: overload, url: "redis://`+redis.Addr+`/0"}
targets:
  web: {limiter: api}
  fine: {source: jobs, exclude_queues: [exports]}
  slip: {source: jobs, queues: [defaults]}
  glob: {source: jobs, queues: ["mail*"]}
  empty: {source: other}
  asleep: {source: jobs, queues: [exports], provider: {kind: log, workers: 0}, policy: {kind: rate, min_workers: 0, max_workers: 3, latency_threshold: 1m}}
`)
	transcribe(t, nil, "check", "--config.file", file).want(0, "!warn target fine", "!warn target asleep", "!no worker serves", "!slip it watches none",
		`warn target slip the source jobs has no queue "defaults"`, `did you mean "default"?`,
		`warn target web no replica of the limiter "api" reports`, "would change nothing on this one reading",
		"warn target glob it watches none of the queues", "warn target empty the source other has no queue at all")
}

func TestCheckCreatesAndStartsNothing(t *testing.T) {
	redis, database, dir := lateSidekiq(t), testenv.StartPostgres(t).NewDatabase(t), t.TempDir()
	file := testenv.WriteFile(t, t.TempDir(), "spillway.yml", fmt.Sprintf(`
sources: {jobs: {kind: sidekiq, url: %q}}
targets:
  local: {provider: {kind: process, dir: %q, command: [touch, started]}}
  script: {provider: {kind: command, dir: %[2]q, workers: [echo, "1"], scale_up: [touch, up], scale_down: [touch, down]}}
`, redis.URL, dir))
	for _, state := range []string{"file:" + filepath.Join(dir, "new", "state.json"), database} {
		transcribe(t, setting.Env{"SPILLWAY_STATE_URL": state}, "check", "--config.file", file).
			want(0, "target local would scale from 1 to 2", "target script would scale from 1 to 2")
	}

	if made, err := os.ReadDir(dir); err != nil || len(made) > 0 {
		t.Errorf("check left %v (%v)", made, err)
	}
	conn, err := pgx.Connect(t.Context(), database)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(t.Context()) }()
	var tables int
	if err := conn.QueryRow(t.Context(), "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'").Scan(&tables); err != nil || tables > 0 {
		t.Errorf("check left %d tables (%v)", tables, err)
	}
}

func TestCheckFindsAStateFileThatCannotBeWritten(t *testing.T) {
	// Root may write anywhere, so this takes a process of its own.
	dir, unprivileged := testenv.UnprivilegedDir(t)
	program, readOnly := filepath.Join(dir, "spillway"), filepath.Join(dir, "read-only")
	if err := errors.Join(os.Rename(testenv.Build(t, "./cmd/spillway"), program), os.Mkdir(readOnly, 0o555)); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(program, "check")
	cmd.SysProcAttr, cmd.Dir = unprivileged, dir
	cmd.Env = []string{"REDIS_URL=" + lateSidekiq(t).URL, "SPILLWAY_STATE_URL=file:read-only/new/state.json"}
	out, _ := cmd.CombinedOutput()
	transcript{t, cmd.ProcessState.ExitCode(), string(out)}.want(1, "cannot be written: read-only: permission denied", "fix: let this user write")
}

func TestCheckPrometheus(t *testing.T) {
	env := setting.Env{"REDIS_URL": lateSidekiq(t).URL, "SPILLWAY_WEBHOOK_TOKEN": "write"}
	addr := runInBackground(t, env, "--evaluator=external")
	config := func(path, alerting string) string {
		return fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [spillway.rules.yml]
scrape_configs: [{job_name: spillway, metrics_path: %s, static_configs: [{targets: [%q]}]}]
%s`, path, addr, alerting)
	}
	alerting := fmt.Sprintf("alerting: {alertmanagers: [{static_configs: [{targets: [%q]}]}]}",
		testenv.StartAlertmanager(t, "route: {receiver: nobody}\nreceivers: [{name: nobody}]").Addr)
	const own = "  - name: mine\n    rules: [{alert: SpillwayOfMyOwn, expr: vector(0) > 1}]\n"
	edited := func(old, replacement string) string {
		if !strings.Contains(rules.File(), old) {
			t.Fatalf("the rule file has no %q", old)
		}
		return strings.Replace(rules.File(), old, replacement, 1)
	}

	for name, c := range map[string]struct {
		config, rules string
		status        int
		want          []string
	}{
		"all is well": {config("/metrics", alerting), edited("severity: critical", "severity: page\n          team: ops") + own, 0,
			[]string{"ok prometheus scrape", "ok prometheus alerting", "rules are loaded and current"}},
		"nothing is set up": {config("/wrong", ""), "groups:\n" + own, 1,
			[]string{"/wrong (server returned HTTP status 404", "no spillway_target_policy_info for worker", "none of Spillway's rules", "knows no Alertmanager"}},
		"no exporter": {config("/metrics, metric_relabel_configs: [{action: drop, source_labels: [__name__], regex: .*latency_seconds}]", alerting), rules.File(), 1,
			[]string{"the scaler's series, but no latency, for worker"}},
		"an older rule": {config("/metrics", alerting), edited("(spillway_source_up) == 0", "(spillway_source_up) == 2"), 1,
			[]string{"ok prometheus scrape", "not those of this version: SpillwaySourceDown\n", "fix: write the output of spillway rules"}},
		"a retired rule": {config("/metrics", alerting), rules.File() + "      - {alert: SpillwayRetired, expr: vector(1)}\n", 1,
			[]string{"ok prometheus scrape", "are not in this version: SpillwayRetired\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := testenv.StartPrometheus(t, c.config, c.rules).URL + "/graph?g0.expr=up"
			// Prometheus takes some seconds to find its targets.
			var got transcript
			for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Second) {
				if got = transcribe(t, env, "check", "--prometheus-url", url); got.status == c.status && strings.Contains(got.text, c.want[0]) {
					break
				}
			}
			got.want(c.status, c.want...)
		})
	}

	transcribe(t, env, "check", "--prometheus-url", "me:prometheus-secret@"+testenv.FreeAddr(t)).want(1, "FAIL prometheus", "nothing listens there", "!-secret")
	transcribe(t, env, "check", "--prometheus-url", addr).want(1, fmt.Sprint(http.StatusNotFound), "the address of Prometheus itself")
}
