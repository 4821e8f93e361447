package e2e_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/herokutest"
)

// fails runs a command that must fail, and say each of want.
func (r *rig) fails(words []string, want ...string) {
	r.t.Helper()
	out, err := r.command(words...).CombinedOutput()
	for _, text := range want {
		if err == nil || !strings.Contains(string(out), text) || strings.Contains(string(out), "hunter2") {
			r.t.Errorf("%v: got %v and %q, want a failure that says %q", words, err, out, text)
		}
	}
}

func pauseAndReload(t *testing.T, r *rig) {
	s := r.start("run", r.config("poll_interval: 200ms", "max_additional_workers: 1, alert_interval: 0s"))
	url := "--url=" + s.addr
	r.fails([]string{"SPILLWAY_WEBHOOK_TOKEN=hunter2", "pause", "worker", url}, "SPILLWAY_WEBHOOK_TOKEN")
	r.fails([]string{"pause", "wroker", url}, "no such target")
	r.fails([]string{"pause", "worker", "--for=later", url}, `"later" is not allowed`)
	testenv.Output(t, r.command("pause", "worker", "--for=1h", url))
	r.breach()
	s.Kill()
	s.restart()
	s.awaitMetric(`spillway_target_hold_info{reason="paused"`, 1)
	s.awaitReads(time.Now(), 3)
	r.expectWrites()
	testenv.Output(t, r.command("resume", "worker", url))
	r.awaitWrites(2)

	r.config("", "max_additional_workers: two")
	if status, body := testenv.Request(t, "POST", s.url("/-/reload"), webhookToken, ""); status == http.StatusOK || !strings.Contains(body, "line 7") {
		t.Errorf("a bad file gave %d %s", status, body)
	}
	s.awaitMetric("spillway_config_last_reload_successful", 0)
	s.awaitMetric("spillway_target_max_workers", 2)

	r.config("poll_interval: 200ms", "max_additional_workers: 2, alert_interval: 0s")
	s.Signal(syscall.SIGHUP)
	r.awaitWrites(2, 3)
	s.awaitMetric("spillway_config_last_reload_successful", 1)
	s.awaitMetric("spillway_target_workers", 3)

	r.configFile(`sources: {jobs: {kind: sidekiq, url: "${REDIS_URL}"}}`)
	s.Signal(syscall.SIGHUP)
	s.awaitMetric(`spillway_abandoned_workers{target="worker"}`, 2)
	s.awaitLog("removed in mid-event", 1)
	testenv.Output(t, r.command("forget", "worker", url))
	s.awaitMetric("spillway_abandoned_workers", -1)
}

func notActing(t *testing.T, r *rig) {
	r.breach()
	for _, c := range []struct {
		words        []string
		mode, reason string
		status       int
	}{
		{webhookDB("AUTOSCALER_ENABLED=", "WEBHOOKDB_HEROKU_OAUTH_TOKEN=", "run"), "disabled", "AUTOSCALER_ENABLED", 200},
		{webhookDB("DYNO=web.10", "run"), "wrong_host", "AUTOSCALER_HOSTNAME_REGEX", 503},
		{webhookDB("run", "--dry-run"), "dry_run", "dry run", 200},
	} {
		s := r.start(c.words...)
		status, _ := s.alert("scale_up")
		s.awaitLog(c.reason, 1)
		firstLine, _, _ := strings.Cut(s.Output(), "\n")
		if status != c.status || !strings.Contains(firstLine, c.reason) || s.metric(`spillway_scaler_mode_info{mode="`+c.mode) != 1 || s.metric("spillway_queue_jobs") != 1 {
			t.Errorf("%s: the webhook got %d, and the first line is %s", c.mode, status, firstLine)
		}
		if c.mode == "dry_run" {
			s.awaitLog("from 2 to 3", 1)
		}
		s.Stop()
	}
	r.expectWrites()
	if stored := r.redis.Client.Exists(t.Context(), "spillway:state:default").Val(); stored != 0 {
		t.Error("state was written")
	}
}

func guardedRoutes(t *testing.T, r *rig) {
	r.breach()
	r.redis.Client.ConfigSet(t.Context(), "requirepass", "hunter2")
	s := r.start(webhookDB("SPILLWAY_READ_TOKEN=e2e-read-token", "REDIS_URL=redis://:hunter2@"+r.redis.Addr, "run", "--log.level=debug")...)
	r.awaitWrites(2, 3)

	slow, err := net.Dial("tcp", s.addr)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = slow.Close() }()
	fmt.Fprintf(slow, "POST /webhook HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Length: 100\r\n\r\n{", webhookToken)

	var shown string
	for _, c := range []struct {
		method, path, token string
		status              int
	}{
		{"GET", "/-/healthy", "", 200}, {"GET", "/-/ready", "", 200},
		{"GET", "/metrics", "", 401}, {"GET", "/", "", 401}, {"GET", "/api/v1/targets", "", 401},
		{"GET", "/metrics", "e2e-read-token", 200}, {"GET", "/", "e2e-read-token", 200}, {"GET", "/api/v1/targets", "e2e-read-token", 200},
		{"POST", "/webhook", "e2e-read-token", 401}, {"POST", "/-/reload", "e2e-read-token", 401},
		{"POST", "/api/v1/targets/worker/pause", "e2e-read-token", 401}, {"POST", "/webhook", webhookToken, 400},
	} {
		status, body := testenv.Request(t, c.method, s.url(c.path), c.token, "")
		if shown += body; status != c.status {
			t.Errorf("%+v: got %d %s", c, status, body)
		}
	}

	_ = slow.SetReadDeadline(time.Now().Add(patience))
	if reply, _ := io.ReadAll(slow); !strings.Contains(string(reply), " 408 ") {
		t.Errorf("a slow client got %q", reply)
	}
	for _, secret := range []string{"hunter2", webhookToken, "e2e-read-token", herokutest.Token, "private-payload"} {
		if strings.Contains(shown+s.Output(), secret) {
			t.Errorf("%s shows in a reply or the log", secret)
		}
	}
}

func wrongSettings(_ *testing.T, r *rig) {
	run := []string{"run", "--web.listen-address=127.0.0.1:0"}
	with := func(pair string) []string { return append(webhookDB(pair), run...) }
	r.fails(with("AUTOSCALER_LATENCY_THRESHOLD=ten"), "AUTOSCALER_LATENCY_THRESHOLD", `"ten"`, "such as 10")
	r.fails(with("WEBHOOKDB_HEROKU_OAUTH_TOKEN="), "WEBHOOKDB_HEROKU_OAUTH_TOKEN is empty")
	r.fails(with("AUTOSCALER_APP_ID_OR_APP_NAME=a?x="), "AUTOSCALER_APP_ID_OR_APP_NAME", "a?x=")
	r.fails(with("REDIS_URL=http://:hunter2@127.0.0.1"), "REDIS_URL", "redis://")
	r.fails(with("REDIS_URL=redis://:hunter2#1@127.0.0.1"), "REDIS_URL", "%23")
	r.fails(with("SPILLWAY_EVALUATOR=both"), "embedded, external or failover")
	r.fails([]string{"run", "--web.listen-address=" + r.redis.Addr}, "--web.listen-address", "in use")
	r.fails([]string{"rules", "--alertmanager", "--webhook-url=spillway"}, "--webhook-url")
	for text, want := range map[string]string{
		"sources:\n  a: {kind: sidekick}":                                                 `line 2: sources.a: kind: "sidekick" is not allowed: want one of bullmq,`,
		"sources:\n  a: {kind: sidekiq, uri: 'redis://:hunter2@h'}":                       `line 2: sources.a: unknown key "uri": did you mean url?`,
		"targets:\n  a:\n    provider: {kind: heroku, tokn: hunter2}":                     `line 3: targets.a.provider: unknown key "tokn"`,
		"targets:\n  a: {provider: &p {kind: heroku, formation: w}}\n  b: {provider: *p}": "the target a scales heroku:my-app/w too",
	} {
		r.fails(append(run, r.configFile(text)), "spillway.yml: ", want)
	}
}
