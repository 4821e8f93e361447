package config_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/internal/service/kinds"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/scaler"
)

const clean = `poll_interval: 2s
state: {url: "${REDIS_URL}"}
sources:
  jobs: {kind: sidekiq, url: "${REDIS_URL}"}
targets:
  worker:
    source: jobs
    queues: ["*"]
    provider: {kind: heroku, app: my-app, formation: worker}
    policy: {kind: step, latency_threshold: 10s, restored_threshold: 0s, alert_interval: 3m, max_additional_workers: 2}
`

const password = "redis://:pa$s${HOME}%23@127.0.0.1:1"

func env(pairs ...string) setting.Env { return setting.ParseEnv(pairs) }

// summary is all that a configuration of one Heroku target comes to.
func summary(cfg *config.Config) string {
	state, _, err := cfg.State()
	t := cfg.Targets[0]
	out := fmt.Sprintln(cfg.General, cfg.Host, state, err, cfg.Sources[0].Kind, t.Name, t.Source, t.Queues, t.Provider.Kind, t.Policy)
	for _, key := range []string{"app", "formation", "token", "token_id", "api_url"} {
		text, _ := t.Provider.Settings.Text(key)
		out += " " + key + "=" + text
	}
	return out
}

func load(t *testing.T, file string, e setting.Env) (*config.Config, error) {
	t.Helper()
	if file != "" {
		file = testenv.WriteFile(t, t.TempDir(), "spillway.yml", file)
	}
	return config.Load(file, e, kinds.Builtin())
}

func mustLoad(t *testing.T, file string, e setting.Env) *config.Config {
	t.Helper()
	cfg, err := load(t, file, e)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestWebhookDBDefaults(t *testing.T) {
	cfg := mustLoad(t, "", env("AUTOSCALER_LATENCY_THRESHOLD=", "AUTOSCALER_ENABLED= "))
	want := scaler.Policy{Kind: "step", LatencyThreshold: 10 * time.Second, AlertInterval: 180 * time.Second, MaxAdditionalWorkers: 2, LongJobMaxHold: time.Hour}
	state, _, _ := cfg.State()
	if got := cfg.Targets[0]; cfg.Enabled || cfg.PollInterval != 30*time.Second || cfg.Host.String() != `^web\.1$` || len(cfg.Warnings) > 0 ||
		got.Name != "worker" || got.Provider.Kind != "log" || !reflect.DeepEqual(got.Policy, want) || state.URL != "redis://127.0.0.1:6379/0" {
		t.Error(summary(cfg))
	}
}

func TestVariablesAsPeopleWriteThem(t *testing.T) {
	plain := summary(mustLoad(t, "", env("AUTOSCALER_ENABLED=true", "AUTOSCALER_PROVIDER=heroku", "AUTOSCALER_LATENCY_THRESHOLD=90",
		"AUTOSCALER_LATENCY_RESTORED_THRESHOLD=0.5", "AUTOSCALER_MAX_ADDITIONAL_WORKERS=10", "AUTOSCALER_APP_ID_OR_APP_NAME=app", "HEROKU_APP_NAME=not-this",
		"AUTOSCALER_FORMATION_ID_OR_FORMATION_TYPE=jobs", "WEBHOOKDB_HEROKU_OAUTH_TOKEN=t$#", "HEROKU_API_KEY=not-this", "REDIS_URL="+password)))
	for _, part := range []string{"{true 30s", "1m30s", "500ms 10", password, "app=app formation=jobs token=t$#"} {
		if !strings.Contains(plain, part) {
			t.Errorf("%q is missing from %s", part, plain)
		}
	}
	for _, pairs := range [][]string{
		{"AUTOSCALER_ENABLED=TRUE", "AUTOSCALER_PROVIDER= Heroku ", "AUTOSCALER_LATENCY_THRESHOLD=90.0", "AUTOSCALER_MAX_ADDITIONAL_WORKERS=10.0"},
		{"AUTOSCALER_ENABLED=1", "AUTOSCALER_HANDLERS=log, heroku", "AUTOSCALER_LATENCY_THRESHOLD=1m30s", "AUTSCALER_MAX_ADDITIONAL_WORKERS= 10"},
		{"AUTOSCALER_ENABLED=yes\r", "AUTOSCALER_HANDLERS=Heroku", "AUTOSCALER_LATENCY_THRESHOLD=1.5 Min", "AUTOSCALER_MAX_ADDITIONAL_WORKERS=+10"},
	} {
		pairs = append(pairs, "AUTOSCALER_LATENCY_RESTORED_THRESHOLD=500ms", "HEROKU_APP_NAME=app", "AUTOSCALER_HEROKU_FORMATION_ID_OR_FORMATION_TYPE=jobs",
			"HEROKU_API_KEY=t$#\n", "REDIS_PROVIDER=OTHER_URL", "OTHER_URL="+password, "REDIS_URL=redis://not-this")
		if cfg := mustLoad(t, "", env(pairs...)); summary(cfg) != plain || len(cfg.Warnings) > 0 {
			t.Errorf("%v:\n got %s\nwant %s\n%v", pairs[:4], summary(cfg), plain, cfg.Warnings)
		}
	}
}

func TestWrongVariables(t *testing.T) {
	for pair, want := range map[string]string{
		"AUTOSCALER_ENABLED=maybe":                      "true or false",
		"AUTOSCALER_PROVIDER=aws":                       "want heroku",
		"AUTOSCALER_LATENCY_THRESHOLD=1,5":              "such as 10 or 2.5",
		"AUTOSCALER_LATENCY_THRESHOLD=NaN":              "seconds",
		"AUTOSCALER_ALERT_INTERVAL=-1":                  "0 or more",
		"AUTOSCALER_POLL_INTERVAL=0s":                   "0.01 seconds or more",
		"AUTOSCALER_LATENCY_RESTORED_THRESHOLD=11s":     "up to the latency threshold",
		"AUTOSCALER_MAX_ADDITIONAL_WORKERS=2.5":         "whole number",
		"AUTSCALER_MAX_ADDITIONAL_WORKERS=-1":           "from 0 to",
		"AUTOSCALER_HOSTNAME_REGEX=web(":                "regular expression",
		"AUTOSCALER_FORMATION_ID_OR_FORMATION_TYPE=a?b": "process type",
		"SPILLWAY_HEARTBEAT_TIMEOUT=5s":                 "more than 10 seconds",
	} {
		name, value, _ := strings.Cut(pair, "=")
		if _, err := load(t, "", env(pair)); err == nil || !strings.HasPrefix(err.Error(), fmt.Sprintf("%s: %q", name, value)) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", pair, err)
		}
	}
	if _, err := load(t, "", env("REDIS_PROVIDER=redis://:hunter2@h")); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a URL in REDIS_PROVIDER: %v", err)
	}
}

func TestWarnings(t *testing.T) {
	for pair, want := range map[string]string{
		"AUTOSCALER_LATENCY_TRESHOLD=1": "did you mean AUTOSCALER_LATENCY_THRESHOLD?",
		"AUTOSCALAR_ENABLED=1":          "did you mean AUTOSCALER_ENABLED?",
		"autoscaler_enabled=1":          "did you mean AUTOSCALER_ENABLED?",
		"SPILLWAY_WEBHOOK_TOKN=1":       "did you mean SPILLWAY_WEBHOOK_TOKEN?",
		"AUTOSCALER_COLOUR=1":           "is ignored",
		"AUTOSCALER_ALERT_INTERVAL=1":   "no effect with a configuration file",
		"SPILLWAY_SERVICE_PORT=1":       "",
	} {
		got := strings.Join(mustLoad(t, clean, env(pair, "REDIS_URL=redis://h")).Warnings, "")
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: %q", pair, got)
		}
	}
}

func TestFilesAsPeopleWriteThem(t *testing.T) {
	e := env("REDIS_URL=" + password)
	want := summary(mustLoad(t, clean, e))
	if !strings.Contains(want, "{true 2s") || !strings.Contains(want, password) {
		t.Fatal(want)
	}
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, file := range map[string]string{
		"CRLF and a byte-order mark": "\ufeff" + with("\n", "\r\n"),
		"document markers":           "# Title\n---\n" + clean + "\n---\n",
		"letter case":                with("kind: heroku", "Kind: Heroku", "sidekiq", "' SIDEKIQ '", "step", "Step", "alert_interval", "alert-interval"),
		"numbers":                    with("10s", "10.0", "3m", `"180"`, ": 2}", ": 2.0}", "2s", "2 seconds"),
		"defaults":                   "sources: {jobs: {kind: sidekiq}}\ntargets: {worker: {queues: '*', provider: {kind: heroku, app: my-app}, policy: }}",
		"a variable's default":       with("my-app", `"${APP:-my-app}"`),
		"a merge":                    with("kind: step,", "<<: {kind: step, alert_interval: 1s},"),
		"an alias":                   with(`state: {url: "${REDIS_URL}"}`, `state: {url: &u "${REDIS_URL}"}`, `sidekiq, url: "${REDIS_URL}"`, "sidekiq, url: *u"),
	} {
		if got := summary(mustLoad(t, file, e)); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
	if cfg := mustLoad(t, clean, env("AUTOSCALER_ENABLED=false")); cfg.Enabled {
		t.Error("AUTOSCALER_ENABLED=false is ignored beside a file")
	}
}

func TestWrongFiles(t *testing.T) {
	rate := "kind: rate, max_workers: 5, schedules: [{%s}]}\n#"
	for _, c := range []struct{ old, next, want string }{
		{"latency_threshold", "latency_treshold", `line 10: targets.worker.policy: unknown key "latency_treshold": did you mean latency_threshold?`},
		{"poll_interval", "colour", `line 1: unknown key "colour": want one of budgets, enabled,`},
		{"3m", "soon", `line 10: targets.worker.policy.alert_interval: "soon" is not allowed`},
		{"restored_threshold: 0s", "restored_threshold: 11", `line 10: targets.worker.policy: restored_threshold: "11s"`},
		{"kind: step", "kind: fast", "want step or rate"},
		{"kind: step", "kind: step, min_workers: 2", "only the rate policy"},
		{"kind: step", "kind: rate}\n#", "needs a maximum"},
		{"kind: step", fmt.Sprintf(rate, "days: [mon-fry], min_workers: 2"), `schedules[0]: days: "mon-fry"`},
		{"kind: step", fmt.Sprintf(rate, "time_zone: Berlin, min_workers: 2"), "IANA"},
		{"kind: step", fmt.Sprintf(rate, "from: 25:00, min_workers: 2"), "time of day"},
		{"kind: step", fmt.Sprintf(rate, "max_workers: 6"), "only lowers"},
		{"source: jobs", "source: job", `line 7: targets.worker: source: "job" is not allowed: want one of jobs, external`},
		{"source: jobs", "limiter: api", "a limiter or queues"},
		{`["*"]`, "a, b", "want a list"},
		{`["*"]`, "[]", "the list is empty"},
		{`["*"]`, "*hunter2", "put it in quotes"},
		{"    source: jobs\n", "    source: jobs\n    source: jobs\n", "line 8: targets.worker: the key \"source\" is also on line 7"},
		{"  worker:", "  my worker:", "a name may hold"},
		{"poll_interval: ", "poll_interval:\u00a0", "no-break space"},
		{"    source", "\tsource", "not tabs"},
		{`"${REDIS_URL}"}`, "${REDIS_URL}}", "in quotes"},
		{"10s", `"${SLO}"`, "line 10: targets.worker.policy.latency_threshold: the variable SLO is unset"},
		{"kind: step", "token=hunter2", "needs a colon and a space"},
		{"kind: step", "kind:hunter2", "needs a colon and a space"},
		{"{kind: heroku, app: my-app, formation: worker}", "heroku", "line 9: targets.worker.provider: want keys and values"},
		{"targets:", "---\ntargets:", "a second document"},
		{clean, "# nothing\n", "no sources and no targets"},
		{clean, "#" + strings.Repeat("x", 4<<20), "4 MiB"},
	} {
		_, err := load(t, strings.Replace(clean, c.old, c.next, 1), env("REDIS_URL=redis://h"))
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.40q: got %v, want %s", c.next, err, c.want)
		}
	}
}

func TestWhereStateGoes(t *testing.T) {
	for sources, want := range map[string]string{
		"{a: {kind: river, url: '${UNSET}'}}":                                      config.DefaultStateURL,
		"{z: {kind: rq, url: 'rediss://z'}, a: {kind: sidekiq, url: 'redis://a'}}": "rediss://z",
	} {
		if state, _, err := mustLoad(t, "sources: "+sources, env()).State(); state.URL != want || err != nil {
			t.Errorf("%s: %+v, %v", sources, state, err)
		}
	}
}
