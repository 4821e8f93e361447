package cli_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/notifytest"
)

func serveStandIn(t *testing.T, kind string) (service *notifytest.Service, url string) {
	service = notifytest.New(t, kind)
	server := httptest.NewServer(service)
	t.Cleanup(server.Close)
	return service, service.URL(server.Listener.Addr().String())
}

func TestATestMessage(t *testing.T) {
	slack, slackURL := serveStandIn(t, "slack")
	hook, hookURL := serveStandIn(t, "webhook")
	dir, hidden := t.TempDir(), "!"+notifytest.Secret
	env := setting.Env{"SLACK_URL": slackURL, "SPILLWAY_STATE_URL": "file:" + dir + "/state.json", "SPILLWAY_CONFIG_FILE": testenv.WriteFile(t, dir, "s.yml", `
targets: {w: {}}
notifications:
  team: {kind: slack, url: "${SLACK_URL}", environment: staging}
  hook: {kind: webhook, url: "`+hookURL+`"}`)}

	transcribe(t, env, "check").want(0, "ok receiver team slack: its settings are valid", "spillway test-notifications", hidden)
	hook.Answer(notifytest.Reply{Status: http.StatusUnauthorized})
	transcribe(t, env, "test-notifications").want(1, "ok team (slack)", "FAIL hook (webhook): it answered 401 Unauthorized", hidden)
	transcribe(t, env, "test-notifications", "hook").want(0, "ok hook (webhook)", "!team")
	transcribe(t, env, "test-notifications", "Team").want(1, "want one of team, hook")
	if got := slack.Texts(); len(got) != 1 || !strings.HasPrefix(got[0], "[staging] This is a test message") {
		t.Errorf("Slack got %q, want one test message", got)
	}

	env["SLACK_URL"] = "hooks/" + notifytest.Secret
	transcribe(t, env, "check").want(1, "FAIL configuration", "line 4: notifications.team: url: want one that begins with https://", hidden)
}

func TestWebhookDBsSentryHandler(t *testing.T) {
	sentry, dsn := serveStandIn(t, "sentry")
	for _, c := range []struct {
		handlers, dsn string
		status        int
		says          string
	}{
		{"heroku+Sentry", dsn, 0, "ok sentry"},
		{"", dsn, 0, "ok sentry"},
		{"heroku", dsn, 1, "there is no receiver"},
		{"", "", 1, "!Nothing is sent"},
		{"sentry", "", 1, "Nothing is sent to Sentry: SENTRY_DSN: it is missing"},
		{"sentry", strings.TrimSuffix(dsn, "42"), 1, "SENTRY_DSN: want a Sentry DSN"},
	} {
		before := len(sentry.Texts())
		env := setting.Env{"AUTOSCALER_HANDLERS": c.handlers, "SENTRY_DSN": c.dsn}
		transcribe(t, env, "test-notifications").want(c.status, c.says, "!is ignored", "!"+notifytest.Secret)
		if sent := len(sentry.Texts()) - before; sent != 1-c.status {
			t.Errorf("%+v: Sentry got %d events", c, sent)
		}
	}
}
