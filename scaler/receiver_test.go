package scaler_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/spillway/spillway/scaler"
)

const (
	token   = "t0ken$#"
	upAlert = `{"status":"firing","labels":{"alertname":"Late","spillway_action":"scale_up","target":"w"}}`

	alertmanager025 = `{"receiver":"spillway","status":"firing","alerts":[{"status":"firing",
		"labels":{"alertname":"SpillwayScaleUp","policy":"step","revision":"1","spillway_action":"scale_up","target":"w"},
		"annotations":{"summary":"Add workers."},"startsAt":"2026-03-02T12:00:00.123Z","endsAt":"0001-01-01T00:00:00Z",
		"generatorURL":"http://p/graph","fingerprint":"0123456789abcdef"}],"groupLabels":{},"commonLabels":{},
		"commonAnnotations":{},"externalURL":"http://a","version":"4","groupKey":"{}:{}","truncatedAlerts":0}`
	grafana = `{"receiver":"spillway","status":"firing","orgId":1,"alerts":[{"status":"firing",
		"labels":{"alertname":"Late","grafana_folder":"Jobs","spillway_action":"scale_up","target":"w"},"annotations":{},
		"startsAt":"2026-03-02T13:00:00+01:00","endsAt":"0001-01-01T00:00:00Z","values":{"A":42.5},"valueString":"[ var='A' ]",
		"silenceURL":"","dashboardURL":"","panelURL":"","ruleUID":"x"}],"version":"1","title":"t","state":"alerting","message":"m"}`
)

func webhook(alerts ...string) string { return `{"alerts":[` + strings.Join(alerts, ",") + `]}` }

func post(h http.Handler, body io.Reader) *httptest.ResponseRecorder {
	req, reply := httptest.NewRequest(http.MethodPost, "/webhook", body), httptest.NewRecorder()
	req.Header.Set("Authorization", "Bearer "+token)
	h.ServeHTTP(reply, req)
	return reply
}

func TestWebhooks(t *testing.T) {
	swap := strings.ReplaceAll
	for name, c := range map[string]struct {
		body          string
		status, count int
		says          string
	}{
		"Alertmanager 0.25":  {alertmanager025, 200, 2, "applied"},
		"Alertmanager 0.35":  {swap(alertmanager025, `"version"`, `"notification_reason":"first notification","routeLabels":{},"version"`), 200, 2, "applied"},
		"Grafana":            {grafana, 200, 2, "applied"},
		"Grafana no data":    {swap(grafana, "Late", "DatasourceNoData"), 200, 1, "ignored"},
		"Grafana error":      {swap(grafana, "Late", "DatasourceError"), 200, 1, "ignored"},
		"no data as firing":  {swap(grafana, `"annotations":{}`, `"annotations":{"grafana_state_reason":"NoData"}`), 200, 1, "ignored"},
		"resolved":           {swap(alertmanager025, "firing", "resolved"), 200, 1, "ignored"},
		"mixed group":        {webhook(swap(upAlert, "firing", "resolved"), upAlert, upAlert), 200, 2, "too_soon"},
		"no action":          {webhook(swap(upAlert, "spillway_action", "other")), 200, 1, "ignored"},
		"unknown action":     {webhook(swap(upAlert, "scale_up", "grow")), 200, 1, "want scale_up or scale_down"},
		"unknown target":     {webhook(swap(upAlert, `"w"`, `"a?x="`)), 200, 1, "unknown_target"},
		"future revision":    {swap(alertmanager025, `"revision":"1"`, `"revision":"2"`), 200, 1, "stale_revision"},
		"bad revision":       {swap(alertmanager025, `"revision":"1"`, `"revision":"1.5"`), 200, 1, "whole number"},
		"no alerts":          {webhook(), 200, 1, "results"},
		"empty":              {"", 400, 1, "not an Alertmanager webhook"},
		"other JSON":         {`{"text":"hi"}`, 400, 1, "not an Alertmanager webhook"},
		"cut short":          {alertmanager025[:len(alertmanager025)-9], 400, 1, "not an Alertmanager webhook"},
		"bad after good":     {webhook(upAlert, `{"status":"firing","labels":{"a":1}}`), 400, 1, "not an Alertmanager webhook"},
		"alert of no status": {webhook(upAlert, `{}`), 400, 1, "want firing or resolved"},
		"too many alerts":    {webhook(upAlert + strings.Repeat(",{}", 2000)), 413, 1, "the limit is 2000"},
		"too large":          {webhook(upAlert) + strings.Repeat(" ", 4<<20), 413, 1, "4 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 1)
			// A MultiReader hides the length, as a chunked request does.
			reply := post(f.Receiver(token), io.MultiReader(strings.NewReader(c.body)))
			if reply.Code != c.status || f.pool.count != c.count || !strings.Contains(reply.Body.String(), c.says) {
				t.Errorf("got %d %s and %d workers, want %+v", reply.Code, reply.Body, f.pool.count, c.says)
			}
		})
	}
}

func TestWebhookToken(t *testing.T) {
	for name, c := range map[string]struct {
		configured string
		authorize  func(*http.Request)
		status     int
	}{
		"bearer":    {token, func(r *http.Request) { r.Header.Set("Authorization", "bearer "+token) }, 200},
		"basic":     {token, func(r *http.Request) { r.SetBasicAuth("anyone", token) }, 200},
		"as a user": {token, func(r *http.Request) { r.SetBasicAuth(token, "") }, 401},
		"prefix":    {token, func(r *http.Request) { r.Header.Set("Authorization", "Bearer "+token[:3]) }, 401},
		"none":      {token, func(*http.Request) {}, 401},
		"unset":     {"", func(r *http.Request) { r.Header.Set("Authorization", "Bearer ") }, 403},
	} {
		f := newFixture(t, 1)
		req, reply := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(webhook(upAlert))), httptest.NewRecorder()
		c.authorize(req)
		f.Receiver(c.configured).ServeHTTP(reply, req)
		if reply.Code != c.status || (f.pool.count == 2) != (c.status == 200) || strings.Contains(f.log.String()+reply.Body.String(), token) {
			t.Errorf("%s: got %d and %d workers; log:\n%s", name, reply.Code, f.pool.count, f.log)
		}
	}
}

func TestOnlyWhatARetryCanHelpIs5xx(t *testing.T) {
	for name, c := range map[string]struct {
		tweak  func(*fixture)
		status int
	}{
		"provider down": {func(f *fixture) { f.pool.onWrite = failing(false, errors.New("503")) }, 503},
		"wrong host":    {func(f *fixture) { f.opts.Mode = scaler.WrongHost }, 503},
		"bad token":     {func(f *fixture) { f.pool.onWrite = failing(false, scaler.ErrRejected) }, 200},
		"maintenance":   {func(f *fixture) { f.pool.onWrite = failing(false, scaler.ErrMaintenance) }, 200},
		"disabled":      {func(f *fixture) { f.opts.Mode = scaler.Disabled }, 200},
		"bad state":     {func(f *fixture) { f.overwrite([]byte("?")) }, 200},
	} {
		if reply := post(newFixture(t, 1, c.tweak).Receiver(token), strings.NewReader(webhook(upAlert))); reply.Code != c.status {
			t.Errorf("%s: got %d %s", name, reply.Code, reply.Body)
		}
	}
}

func TestASlowTargetDelaysNoOther(t *testing.T) {
	f := newFixture(t, 1)
	quickDone := make(chan struct{})
	f.pool.onWrite = func(scaler.Change) (bool, error) { <-quickDone; return true, nil }
	quick := f.target
	quick.Name = "quick"
	quick.Provider = &pool{count: 1, onWrite: func(scaler.Change) (bool, error) { close(quickDone); return true, nil }}
	if err := f.SetTargets([]scaler.Target{f.target, quick}); err != nil {
		t.Fatal(err)
	}
	reply := post(f.Receiver(token), strings.NewReader(webhook(upAlert, strings.Replace(upAlert, `"w"`, `"quick"`, 1))))
	if strings.Count(reply.Body.String(), "applied") != 2 {
		t.Error(reply.Body)
	}
}

func FuzzWebhook(f *testing.F) {
	for _, seed := range []string{alertmanager025, grafana, webhook(upAlert), `{"alerts":[null]}`,
		webhook(`{"status":"firing","labels":{"spillway_action":"scale_down","target":"w"},"annotations":{"workers":"0","measured_at":"1"}}`),
		webhook(`{"status":"firing","labels":{"spillway_heartbeat":"10"}}`),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		fix := newFixture(t, 2)
		reply := post(fix.Receiver(token), strings.NewReader(body))
		got := fmt.Sprintf("%d %s and the writes %v", reply.Code, reply.Body, fix.pool.writes)
		if reply.Code >= 500 || !json.Valid(reply.Body.Bytes()) || reply.Code != 200 && len(fix.pool.writes) > 0 {
			t.Error(got)
		}
		for _, n := range fix.pool.writes {
			if n < 2 || n > 4 {
				t.Error("out of bounds:", got)
			}
		}
	})
}
