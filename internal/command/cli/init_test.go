package cli_test

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/base/sizing"
	"github.com/spillway/spillway/internal/command/cli"
	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/internal/service/kinds"
	"github.com/spillway/spillway/internal/service/status"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/herokutest"
	"github.com/spillway/spillway/internal/testenv/schematest"
)

// A written is the output of init. Its transcript has the comments without their line breaks.
type written struct {
	transcript
	env        setting.Env
	file, path string
	cfg        *config.Config
}

// initialize runs init. Without HOME and KUBECONFIG in env, it sees no context of this machine's.
func initialize(t *testing.T, env setting.Env, flags ...string) written {
	t.Helper()
	var out, errOut bytes.Buffer
	exit := cli.Run(t.Context(), cli.Process{Args: append([]string{"init"}, flags...), Env: env, Stdout: &out, Stderr: &errOut, Kinds: kinds.Builtin()})
	words := slices.DeleteFunc(strings.Fields(out.String()+errOut.String()), func(word string) bool { return word == "#" })
	w := written{transcript: transcript{t, exit, strings.Join(words, " ")}, env: env, file: out.String()}
	if w.file == "" {
		return w
	}
	w.path = testenv.WriteFile(t, t.TempDir(), "spillway.yml", w.file)
	var err error
	if w.cfg, err = config.Load(w.path, env, kinds.Builtin()); err != nil {
		t.Fatalf("%v, in\n%s", err, w.file)
	} else if err := schematest.Validator(t, kinds.Builtin())(w.file); err != nil {
		t.Errorf("%v, in\n%s", err, w.file)
	}
	return w
}

func (w written) check() transcript { return transcribe(w.t, w.env, "check", "--config.file", w.path) }

// wantTargets takes a line for each: its name, pool, queues, exclusions and bounds.
func (w written) wantTargets(want ...string) {
	w.t.Helper()
	var got []string
	for _, t := range w.cfg.Targets {
		line := fmt.Sprint(t.Name, " ", t.Provider.PoolName(), " ", t.Queues)
		if len(t.ExcludeQueues) > 0 {
			line += fmt.Sprint(" but ", t.ExcludeQueues)
		}
		got = append(got, fmt.Sprintf("%s %d-%d", line, t.Policy.MinWorkers, t.Policy.MaxWorkers))
	}
	if !slices.Equal(got, want) {
		w.t.Errorf("the targets are\n%s\nwant\n%s\nin\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"), w.file)
	}
}

func TestInitFindsPools(t *testing.T) {
	const worker, clean = "worker heroku:my-app/worker [default] 1-4", "0 failures, 0 warnings"
	workers := func(s *site) {
		s.process("worker.1", "default")
		s.process("worker.2", "default")
	}
	noHeroku := func(s *site) {
		delete(s.env, "HEROKU_APP_NAME")
		delete(s.env, "HEROKU_API_KEY")
		workers(s)
		s.process("mailer.1", "mailers")
	}
	redis := testenv.StartRedis(t)
	for name, c := range map[string]struct {
		app           func(*site)
		flags         []string
		targets, says []string
		check         string
	}{
		"by the names of live workers": {
			app: func(s *site) {
				workers(s)
				s.heroku.AddProcessType("heavy", "bin/heavy", 1)
				s.heroku.AddProcessType("clock", "bin/clock", 1)
				s.heroku.AddProcessType("release", "rails db:migrate", 0)
				s.process("heavy.1", "reports", "default", "alive-heavy.1")
				s.process("run.4711", "backfill")
			},
			targets: []string{worker, "heavy heroku:my-app/heavy [default reports] 1-3"}, says: []string{`Not scaled: "web", "clock".`}},
		"in a deploy": {
			app:     func(s *site) { workers(s); s.do("HSET", s.process("worker.1", "old"), "quiet", "true") },
			targets: []string{worker}},
		"at zero, by its command": {
			app: func(s *site) {
				workers(s)
				s.heroku.AddProcessType("slow", "TOKEN=command-secret bundle exec sidekiq -c 5 -q reports,2 --queue='within_1_hour'", 0)
				s.job("reports")
				s.job("within_1_hour")
			},
			targets: []string{worker, "slow heroku:my-app/slow [reports within_1_hour] 0-2"}, says: []string{"Its command names", "within_1_hour: 1h", "!-secret"}},
		"at zero, by what is left": {
			app: func(s *site) {
				workers(s)
				s.heroku.AddProcessType("slow", "sidekiq -q $QUEUE", 0)
				s.job("within_5_seconds")
			},
			targets: []string{worker, "slow heroku:my-app/slow [*] but [default] 1-2"}, says: []string{"Guess: none of its workers"}},
		"at zero, and unknown": {
			app: func(s *site) {
				workers(s)
				s.heroku.AddProcessType("a", "sidekiq -C a.yml", 0)
				s.heroku.AddProcessType("b", "sidekiq -C b.yml", 0)
				s.job("reports")
			},
			targets: []string{worker}, says: []string{"Add --pool a=QUEUE", `no pool is known to serve them: "reports"`}, check: `no target watches "reports"`},
		"at zero, by a flag": {
			app:   func(s *site) { workers(s); s.heroku.AddProcessType("a", "bin/a", 0); s.job("x"); s.job("y") },
			flags: []string{"--pool", "a=x, y"}, targets: []string{worker, "a heroku:my-app/a [x y] 0-2"}},
		"on hosts with other names": {
			app: func(s *site) {
				s.heroku.AddProcessType("mail_worker", "bin/mail", 1)
				s.process("3f2a", "default")
				s.process("9c1b", "default")
				s.process("77e0", "mailers")
			},
			targets: []string{worker, "mail_worker heroku:my-app/mail_worker [mailers] 1-3"}, says: []string{"Guess: as many workers"}},
		"not a web process that runs jobs": {
			app:     func(s *site) { workers(s); s.process("web.1", "default") },
			targets: []string{worker}, says: []string{"The pool web runs jobs"}},
		"not a web server of another name that runs jobs": {
			app: func(s *site) {
				workers(s)
				s.heroku.AddProcessType("shop", "bundle exec puma -C config/puma.rb", 1)
				s.process("shop.1", "default")
			},
			targets: []string{worker}, says: []string{"The pool shop runs jobs"}},
		"not a scheduler": {
			app:     func(s *site) { workers(s); s.heroku.AddProcessType("job_scheduler", "bin/schedule", 0); s.job("old") },
			targets: []string{worker}, check: `no target watches "old"`},
		"not the workers of another pool that serves fewer queues": {
			app: func(s *site) {
				s.heroku.AddProcessType("mixed", "sidekiq -q default -q mailers", 1)
				s.process("3f2a", "default")
				s.process("9c1b", "default")
				s.process("77e0", "default", "mailers")
			},
			targets: []string{worker, "mixed heroku:my-app/mixed [default mailers] 1-3"}},
		"not another app's": {
			app:     func(s *site) { workers(s); s.heroku.AddProcessType("other", "sidekiq -q default", 3) },
			targets: []string{worker}, says: []string{"The pool other looks like workers, but sidekiq lists none"}},
		"without a platform": {
			app: noHeroku, targets: []string{"worker log [default] 1-4", "mailer log [mailers] 1-3"}, says: []string{"decisions are only logged"}},
		"with a token that is refused": {
			app:     func(s *site) { workers(s); s.env["HEROKU_API_KEY"] = "wrong-secret" },
			targets: []string{"worker log [default] 1-4"}, says: []string{"Could not list the pools of heroku", "!-secret"}},
		"from flags alone": {
			app: noHeroku, flags: []string{"--provider=command", "--pool=worker", "--pool=mailer",
				"--provider-setting=workers=sh", "--provider-setting=workers=-c", "--provider-setting=workers=test {pool} = worker && echo 2 || echo 1",
				"--provider-setting=scale_up=false", "--provider-setting=scale_down=false"},
			targets: []string{"worker command [default] 1-4", "mailer command [mailers] 1-3"}},
		"in an empty Redis": {
			app: func(*site) {}, targets: []string{"worker heroku:my-app/worker [*] 1-4"}, says: []string{"its kind is a guess"}, check: "has no queue at all"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, redis, 2)
			c.app(s)
			w := initialize(t, s.env, c.flags...)
			w.want(0, append(c.says, `url: "${REDIS_URL}"`, "!"+herokutest.Token)...)
			w.wantTargets(c.targets...)
			w.check().want(0, cmp.Or(c.check, clean))
		})
	}
}

func TestInitFindsTheJobSystem(t *testing.T) {
	redis := testenv.StartRedis(t)
	other := "redis://" + redis.Addr + "/1"
	for name, c := range map[string]struct {
		keys  [][]any
		env   setting.Env
		flags []string
		want  []string
	}{
		"a namespace": {keys: [][]any{{"SADD", "shop:queues", "default"}, {"SET", "shop:stat:processed", 1}},
			want: []string{"kind: sidekiq", "namespace: shop"}},
		"RQ":     {keys: [][]any{{"SADD", "rq:queues", "rq:queue:default"}}, want: []string{"kind: rq", "!sidekiq"}},
		"BullMQ": {keys: [][]any{{"HSET", "{jobs}:mail:meta", "opts.maxLenEvents", 1}}, want: []string{"kind: bullmq", `prefix: '{jobs}'`, "!sidekiq"}},
		"Celery": {keys: [][]any{{"SADD", "shop:_kombu.binding.mail", "mail\x06\x16\x06\x16mail"}},
			want: []string{`kind: celery url: "${REDIS_URL}" global_keyprefix: 'shop:'`, "!sidekiq", "!state:"}},
		"Celery, by its variable alone": {env: setting.Env{"CELERY_BROKER_URL": other}, want: []string{`kind: celery url: "${CELERY_BROKER_URL}"`, "is a guess"}},
		"Laravel": {keys: [][]any{{"RPUSH", "shop_database_queues:mail", `{"uuid": "1", "job": "a", "attempts": 0, "displayName": "A", "data": {}}`}, {"RPUSH", "shop_database_queues:mail:notify", 1}},
			want: []string{"jobs: kind: laravel", "!sidekiq"}},
		"Resque": {keys: [][]any{{"SADD", "resque:queues", "mail"}, {"SET", "resque:stat:processed", 1}}, want: []string{"jobs: kind: resque", "!namespace", "!sidekiq"}},
		"Resque in a namespace": {keys: [][]any{{"SADD", "resque:shop:queues", "mail"}, {"SET", "resque:shop:stat:processed", 1}},
			want: []string{"jobs: kind: resque", "namespace: resque:shop"}},
		"two systems": {keys: [][]any{{"SADD", "rq:queues", "rq:queue:default"}, {"SADD", "queues", "default"}},
			want: []string{"rq: kind: rq", "sidekiq: kind: sidekiq", "source: rq"}},
		"REDIS_PROVIDER": {keys: [][]any{{"SADD", "queues", "default"}}, env: setting.Env{"REDIS_PROVIDER": "JOBS", "JOBS": redis.URL, "REDIS_URL": other},
			want: []string{`url: "${JOBS}"`}},
		"one server twice": {keys: [][]any{{"SADD", "queues", "default"}}, env: setting.Env{"REDIS_TLS_URL": redis.URL + "?db=0", "SPILLWAY_REDIS_INSECURE_SKIP_VERIFY": "1"},
			want: []string{`jobs: kind: sidekiq url: "${REDIS_URL}" insecure_skip_verify: true`, "REDIS_TLS_URL shows one too"}},
		"a variable of one's own": {keys: [][]any{{"SADD", "queues", "default"}}, env: setting.Env{"MINE": redis.URL}, flags: []string{"--url-variable=MINE"},
			want: []string{`url: "${MINE}"`}},
		"a kind by its flag": {flags: []string{"--source=BullMQ", "--source-setting=prefix=x"}, want: []string{`kind: bullmq url: "${REDIS_URL}" prefix: x`}},
		"nothing":            {env: setting.Env{"REDIS_URL": ""}, want: []string{"No job system was found", "Set REDIS_URL"}},
	} {
		t.Run(name, func(t *testing.T) {
			s, env := newSite(t, redis, 1), setting.Env{"REDIS_URL": redis.URL, "SPILLWAY_STATE_URL": "file:" + t.TempDir() + "/state.json"}
			maps.Copy(env, c.env)
			for _, key := range c.keys {
				s.do(key...)
			}
			w := initialize(t, env, c.flags...)
			w.want(0, c.want...)
			w.check().want(0)
		})
	}
}

// A second beat would enqueue each periodic task twice.
func TestInitLeavesCeleryBeatAlone(t *testing.T) {
	s := newSite(t, testenv.StartRedis(t), 0)
	s.do("SADD", "_kombu.binding.celery", "celery\x06\x16\x06\x16celery")
	s.heroku.AddProcessType("tasks", "celery --app=worker -q worker -Q celery", 1)
	s.heroku.AddProcessType("mail", "celery -A worker.app -b $REDIS_URL worker -B -Q mail", 1)
	s.heroku.AddProcessType("periodic", "celery -A worker beat", 1)
	w := initialize(t, s.env, "--pool=worker=other")
	w.wantTargets("worker heroku:my-app/worker [other] 1-2", "tasks heroku:my-app/tasks [celery] 1-3", "mail heroku:my-app/mail [mail] 1-3")
	w.want(0, "The command of mail also starts a scheduler", "!The command of tasks")
}

func TestInitNamesWhatIsWrong(t *testing.T) {
	down := setting.Env{"REDIS_URL": "redis://:redis-secret@" + testenv.FreeAddr(t)}
	initialize(t, down).want(1, "Could not read REDIS_URL", "connection refused", "only an outline", "!-secret")
	fenced := testenv.WriteFile(t, t.TempDir(), "spillway.yml", "```yaml\n"+initialize(t, nil).file+"```\n")
	transcribe(t, nil, "check", "--config.file", fenced).want(1, "from Markdown")
	initialize(t, setting.Env{"REDIS_URL": "redis://:redis#-secret@host"}).want(1, "Could not read REDIS_URL", "percent-encode", "!-secret", "!draft")
	s := newSite(t, testenv.StartRedis(t), 1)
	for flags, want := range map[string]string{
		"--source=sidekick":                  "want one of bullmq,",
		"--source=sql":                       "give its settings with --source-setting",
		"--provider-setting=app=a":           "--provider",
		"--url-variable=redis://:a-secret@b": "takes the name of a variable",
		"--url-variable=UNSET":               "UNSET, which is unset",
		"--pool=wroker":                      "want one of web, worker",
		"--pool=a,b":                         "one flag for each pool",
		"--provider=http":                    "name each with --pool",
		"--provider=http --pool=a":           "--provider http: url",
		"--provider=heroku --provider-setting=token=a-secret":                                         "would put a secret in the file",
		"--source=rq --source-setting=url=redis://:a-secret@host":                                     "would put a secret in the file",
		"--source=rq --source-setting=url=redis://host?password=a-secret":                             "would put a secret in the file",
		"--source=rq --source-setting=urll=x":                                                         "did you mean url?",
		"--provider=http --provider-setting=url=http://" + testenv.FreeAddr(t) + " --pool=a --pool=b": "one and the same",
	} {
		initialize(t, s.env, strings.Fields(flags)...).want(1, want, "!-secret", "!draft", "!targets:")
	}
}

func TestInitKeepsOddNamesAsText(t *testing.T) {
	odd := []string{"null", "yes", "~", "1e3", "010", "5m", "a: b", "# c", "- d", "<<", "*", "a,b", " x ", "${REDIS_URL}", "$${HOME}", "'\"\\",
		"[e]", "{f}", "&g", "!h", "%i", "日本語", "within_5m\nenabled: false", "j\r\u2028\u0085\x1b[2Jk", "${X}_30s", "2027-01-01", strings.Repeat("long_", 300) + "1h"}
	s := newSite(t, testenv.StartRedis(t), 1)
	s.process("worker.1", odd...)
	for _, queue := range odd {
		s.job(queue)
	}
	s.job("stray\nenabled: false\u2028\xff")
	w := initialize(t, s.env)
	watchers, target := status.NewWatchers(w.cfg.Targets), w.cfg.Targets[0]
	for _, queue := range odd {
		if len(watchers.Of("jobs", queue)) != 1 {
			t.Errorf("%q is not watched, in\n%s", queue, w.file)
		}
	}
	thresholds := sizing.NewThresholds(0, target.Policy.QueueThresholds)
	for queue, want := range map[string]time.Duration{"5m": 5 * time.Minute, "${X}_30s": 30 * time.Second, odd[len(odd)-1]: time.Hour, "within_5m\nenabled: false": 5 * time.Minute} {
		if got := thresholds.Of(queue); got != want {
			t.Errorf("the threshold of %q is %s, want %s", queue, got, want)
		}
	}
	if len(target.Queues) != len(odd) || !w.cfg.Enabled || len(watchers.Of("jobs", "stray")) > 0 || strings.ContainsAny(w.file, "\r\x1b\u2028\u0085") {
		t.Errorf("a name changed the file:\n%s", w.file)
	}
	w.check().want(0, `no target watches "stray\n`, "1 warning")
}

func TestInitFromWebhookDB(t *testing.T) {
	redis, heroku := lateSidekiq(t), herokutest.Start(t, 2)
	// meaning is all that Spillway takes from a configuration.
	meaning := func(cfg *config.Config) []any {
		state, _, stateErr := cfg.State()
		receivers, receiverErr := cfg.Receivers()
		all := []any{cfg.General, cfg.Host.String(), state, stateErr, receiverErr, len(receivers)}
		settings := func(s setting.Section, keys ...string) {
			for _, key := range keys {
				all = append(all, key+"="+kind.Text(s, key))
			}
		}
		for _, s := range cfg.Sources {
			all = append(all, s.Name, s.Kind)
			settings(s.Settings, "url", "namespace", "insecure_skip_verify")
		}
		for _, target := range cfg.Targets {
			if !target.Provider.LogsOnly {
				settings(target.Provider.Settings, "app", "formation", "token", "token_id", "api_url")
			}
			all = append(all, target.Provider.PoolName())
			target.Provider.Settings, target.Provider.Pool = setting.Section{}, kind.Pool{}
			all = append(all, target)
		}
		for _, e := range cfg.ReceiverSettings() {
			all = append(all, e.Key)
			settings(e.Section, "kind", "send", "group_interval")
		}
		return all
	}
	for name, env := range map[string]setting.Env{
		"the least":   {"AUTOSCALER_ENABLED": "false"},
		"only a log":  {"AUTOSCALER_HANDLERS": "log", "REDIS_URL": redis.URL},
		"the usual":   herokuEnv(redis.URL, heroku),
		"no provider": {"AUTOSCALER_LATENCY_THRESHOLD": "0", "SENTRY_DSN": "http://dsn-secret@127.0.0.1:1/2"},
		"everything": {
			"AUTOSCALER_ENABLED": "1", "AUTOSCALER_HANDLERS": "heroku+sentry", "SENTRY_DSN": "http://dsn-secret@127.0.0.1:1/2", "AUTOSCALER_SENTRY_ALERT_INTERVAL": "60",
			"AUTOSCALER_LATENCY_THRESHOLD": "2.5", "AUTOSCALER_LATENCY_RESTORED_THRESHOLD": "0.0005", "AUTOSCALER_ALERT_INTERVAL": "90", "AUTOSCALER_POLL_INTERVAL": "5",
			"AUTSCALER_MAX_ADDITIONAL_WORKERS": "7", "AUTOSCALER_HOSTNAME_REGEX": `^(web|clock)\.\d{1,2}$`, "AUTOSCALER_HEROKU_APP_ID_OR_APP_NAME": "shop",
			"AUTOSCALER_FORMATION_ID_OR_FORMATION_TYPE": "null", "WEBHOOKDB_HEROKU_OAUTH_TOKEN": "token-secret", "WEBHOOKDB_HEROKU_OAUTH_ID": "id",
			"HEROKU_API_URL": heroku.URL, "REDIS_PROVIDER": "REDISCLOUD_URL", "REDISCLOUD_URL": "rediss://:redis-secret@127.0.0.1:1",
			"SPILLWAY_REDIS_NAMESPACE": "shop", "SPILLWAY_REDIS_INSECURE_SKIP_VERIFY": "true",
		},
	} {
		t.Run(name, func(t *testing.T) {
			want, err := config.Load("", env, kinds.Builtin())
			if err != nil {
				t.Fatal(err)
			}
			w := initialize(t, env)
			w.want(0, "means the same", "!-secret", "!"+herokutest.Token)
			// It still means the same once the variables have gone.
			rest := maps.Clone(env)
			maps.DeleteFunc(rest, func(name, _ string) bool {
				return slices.Contains(config.Variables(), name) || name == "REDIS_PROVIDER"
			})
			alone, err := config.Load(w.path, rest, kinds.Builtin())
			if err != nil {
				t.Fatal(err)
			}
			for _, got := range []*config.Config{w.cfg, alone} {
				if !reflect.DeepEqual(meaning(got), meaning(want)) {
					t.Errorf("got\n%+v\nwant\n%+v\nfrom\n%s", meaning(got), meaning(want), w.file)
				}
			}
		})
	}
	if heroku.Calls() > 0 {
		t.Error("init called Heroku")
	}
	env := herokuEnv(redis.URL, heroku)
	w := initialize(t, env)
	w.check().want(0, "would scale from 2 to 3")
	env["AUTOSCALER_ENABLED"] = "false"
	w.check().want(0, "scaling is disabled")
	initialize(t, env, "--search").want(0, "kind: rate")
	initialize(t, setting.Env{"AUTOSCALER_LATENCY_THRESHOLD": "soon"}).want(1, "AUTOSCALER_LATENCY_THRESHOLD")
}
