package config_test

import (
	"maps"
	"strings"
	"testing"
	"time"
)

func TestQueueThresholdsAsPeopleWriteThem(t *testing.T) {
	want := map[string]time.Duration{"Critical-Mail": 5 * time.Second, "within_1_hour*": time.Hour}
	for _, policy := range []string{
		`{queue_thresholds: {Critical-Mail: 5s, "within_1_hour*": 1h}}`,
		`{Queue-Thresholds: {" Critical-Mail ": 5, within_1_hour*: "${PATIENCE}"}}`,
	} {
		cfg := mustLoad(t, "sources: {s: {kind: sidekiq}}\ntargets: {w: {policy: "+policy+"}}", env("PATIENCE=60 min"))
		if got := cfg.Targets[0].Policy.QueueThresholds; !maps.Equal(got, want) {
			t.Errorf("%s gives %v", policy, got)
		}
	}
}

func TestSettingsThatASourceCannotHonour(t *testing.T) {
	const (
		sidekiq = "kind: sidekiq"
		asleep  = "policy: {kind: rate, min_workers: 0, max_workers: 5}"
	)
	for _, c := range []struct{ source, target, want string }{
		{sidekiq, "source: external, " + asleep, "line 2: targets.w.policy: min_workers"},
		{`kind: sql, query: "SELECT count(*) AS jobs, 0 AS latency FROM t"`, asleep, "no column running_jobs"},
		{`kind: sql, query: "SELECT 1 AS jobs, 0 AS Running_Jobs"`, asleep, ""},
		{`kind: sql, query: "SELECT v.* FROM v"`, asleep, ""},
		{sidekiq, asleep, ""},
		{sidekiq, "provider: {kind: render}, " + asleep, "render cannot run 0 workers"},
		{sidekiq, `provider: {kind: render}, policy: {kind: rate, max_workers: 5, schedules: [{from: "01:00", to: "02:00", max_workers: 0}]}`, "render cannot run 0 workers"},
		{sidekiq, "provider: {kind: render}, policy: {kind: rate, max_workers: 5}", ""},
		{sidekiq, "source: external, policy: {queue_thresholds: {a: 1s}}", "use latency_threshold"},
		{"kind: overload", "limiter: api, policy: {queue_thresholds: {a: 1s}}", "has no queues"},
		{sidekiq, "policy: {kind: rate, max_workers: 5, queue_thresholds: {a: 0s}}", "more than 0 seconds"},
		{sidekiq, "policy: {queue_thresholds: {a: soon}}", "queue_thresholds.a"},
		{sidekiq, "policy: {queue_thresholds: {a: }}", "queue_thresholds.a"},
		{sidekiq, `policy: {queue_thresholds: {"a,b": 1s}}`, "one queue or pattern"},
		{sidekiq, "drain_timeout: 30 min", ""},
		{sidekiq, "drain_timeout: -1m", "drain_timeout"},
		{sidekiq, "source: external, drain_timeout: 1m", "needs a source"},
		{"kind: overload", "limiter: api, policy: {queue_time_threshold: -1s}", "queue_time_threshold"},
		{"kind: sidekiq", "policy: {queue_time_threshold: 1s}", "only a limiter's target"},
		{"kind: overload", "limiter: api, drain_timeout: 1m", "no jobs to wait for"},
		{`kind: sql, query: "SELECT count(*) AS jobs, 0 AS latency FROM t"`, "drain_timeout: 1m", "no column running_jobs"},
		{sidekiq, "worker_names: []", "the list is empty"},
		{sidekiq + ", read_interval: 5m", "", "at most 1m"},
		{sidekiq + ", read_timeout: 0", "", "more than 0 seconds"},
	} {
		_, err := load(t, "sources: {s: {"+c.source+"}}\ntargets: {w: {"+c.target+"}}", env())
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s, %s: got %v, want %q", c.source, c.target, err, c.want)
		}
	}
}

func TestOnlyARedisIsToldToSkipVerifying(t *testing.T) {
	cfg := mustLoad(t, "sources: {a: {kind: rq}, b: {kind: river}, c: {kind: custom}}", env("SPILLWAY_REDIS_INSECURE_SKIP_VERIFY=true"))
	for i, want := range []string{"true", "", ""} {
		if got, _ := cfg.Sources[i].Settings.Text("insecure_skip_verify"); got != want {
			t.Errorf("the kind %s has insecure_skip_verify %q", cfg.Sources[i].Kind, got)
		}
	}
}

func TestNoVariableIsEchoed(t *testing.T) {
	for _, target := range []string{`source: "${SECRET}"`, `queues: ["${SECRET}"]`, `worker_names: ["${SECRET}"]`, `policy: {kind: "${SECRET}"}`, `policy: {queue_thresholds: {a: "${SECRET}"}}`} {
		if _, err := load(t, "targets: {w: {"+target+"}}", env("SECRET=redis://:hunter2,@h")); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", target, err)
		}
	}
}
