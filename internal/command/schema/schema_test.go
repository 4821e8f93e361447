package schema_test

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/internal/service/kinds"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/schematest"
)

// A tree is the settings of a kind of the user's own.
type tree struct {
	Timeout  time.Duration
	Branches []tree
	Extra    struct {
		Ports map[string]uint16
	} `yaml:",inline"`
}

// load does all that starting Spillway does with a file, short of connecting.
func load(file string, known kinds.Set) error {
	cfg, err := config.Parse([]byte(file), setting.Env{"N": "3", "KIND": "sidekiq", "ON": "true", "URL": "http://127.0.0.1:1"}, known)
	if err != nil {
		return err
	}
	_, _, stateErr := cfg.State()
	_, err = cfg.Receivers()
	errs := []error{stateErr, err}
	for _, s := range cfg.Sources {
		_, err := known.NewSource(s.Kind, s.Settings)
		errs = append(errs, err)
	}
	for _, t := range cfg.Targets {
		if !t.Provider.LogsOnly {
			_, err := known.NewProvider(t.Provider.Kind, t.Provider.Settings, slog.New(slog.DiscardHandler))
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func TestTheSchemaAgreesWithTheLoader(t *testing.T) {
	known := kinds.Builtin()
	kinds.AddSource(known, "mine", func(tree) (exporter.Source, error) { return nil, nil })
	validate := schematest.Validator(t, known)
	target := func(keys string) string { return "targets: {w: {" + keys + "}}" }
	policy := func(keys string) string { return target("policy: {kind: rate, max_workers: 9, " + keys + "}") }
	source := func(keys string) string { return "sources: {s: {" + keys + "}}" }

	// Each wrong file has the place that the schema must point to.
	for file, place := range map[string]string{
		"targets: {w: }": "",
		policy("schedules: [{days: [mon-fri], from: 09:00, to: 17:30, time_zone: UTC, min_workers: 2}]"):                   "",
		policy("latency_threshold: 10S, long_job: 2 Hours"):                                                                "",
		target("queues: default, exclude_queues: [1, true], price: 0.5, provider: {}, policy: "):                           "",
		target(`provider: {kind: log, workers: "${N}"}`):                                                                   "",
		policy(`min_workers: "${N}", latency_threshold: "${N}s", on_time: "${P:-99%}", long_job: 1h30m, manual_hold: 2.5`): "",
		policy(`min_workers: "2", latency_threshold: 5 minutes, on_time: "99,5 %", queue_thresholds: {"a*": 1d, b: "30"}`): "",
		policy("schedules: {days: sat, dates: [2027-11-26], max_workers: 2}"):                                              "",
		source(`kind: "${KIND}", namespace: a`):                                                                            "",
		source(`kind: sidekiq, insecure_skip_verify: "${ON}", skip_running_jobs: yes, read_interval: 5s`):                  "",
		source("kind: mine, timeout: 1s, ports: {a: 80}, branches: [{timeout: 2}]"):                                        "",
		"{targets: {a: &a {price: 1}, b: {<<: *a}}, enabled: 0, notifications: {n: {kind: slack, url: '${URL}'}}}":         "",

		"target: {w: {}}":                            "'target' not allowed",
		"targets: [w]":                               "/targets",
		"targets: {a b: {}}":                         "'a b'",
		target("queue: [a]"):                         "'queue' not allowed",
		target("queues: [[a]]"):                      "/targets/w/queues/0",
		target("price: cheap"):                       "/targets/w/price",
		target("drain_timeout: -1"):                  "/targets/w/drain_timeout",
		target("provider: {app: a}"):                 "'kind'",
		target("provider: {kind: herokuu}"):          "/targets/w/provider/kind",
		target("provider: {kind: heroku, dyno: a}"):  "'dyno' not allowed",
		target("policy: {kind: rate}"):               "'max_workers'",
		target("policy: {kind: fast}"):               "/targets/w/policy/kind",
		policy("min_workers: 1.5"):                   "/policy/min_workers",
		policy("min_workers: $N"):                    "/policy/min_workers",
		policy("latency_threshold: 10 bananas"):      "/policy/latency_threshold",
		policy("queue_thresholds: {a: soon}"):        "/queue_thresholds/a",
		policy("on_time: most"):                      "/policy/on_time",
		policy("schedules: [{day: sat}]"):            "'day' not allowed",
		source("url: a"):                             "'kind'",
		source("kind: sidekiq, prefix: a"):           "'prefix' not allowed",
		source("kind: rq, insecure_skip_verify: eh"): "/s/insecure_skip_verify",
		source("kind: mine, ports: {a: http}"):       "/s/ports/a",

		"{targets: {w: {}}, state: {uri: a}}":                       "'uri' not allowed",
		"{targets: {w: {}}, budgets: {db: {limit: 5}}}":             "'per_worker'",
		"{targets: {w: {}}, notifications: {n: {kind: telegraph}}}": "/notifications/n/kind",
	} {
		loadErr, err := load(file, known), validate(file)
		if right := place == ""; right != (loadErr == nil) || right != (err == nil) || !right && !strings.Contains(err.Error(), place) {
			t.Errorf("%s\nthe loader says: %v\nthe schema says: %v\nwant: %q", file, loadErr, err, place)
		}
	}
}

func TestTheFileWithEveryKeyOfTheLastReleaseFits(t *testing.T) {
	if err := schematest.Validator(t, kinds.Builtin())(testenv.ReadFile(t, "test/release/testdata/keys.yml")); err != nil {
		t.Error(err)
	}
}
