package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/testenv"
)

func TestReportCommand(t *testing.T) {
	testenv.Slow(t, "seconds of a running server")
	env := setting.Env{"REDIS_URL": lateSidekiq(t).URL, "SPILLWAY_READ_TOKEN": "read"}
	file := testenv.WriteFile(t, t.TempDir(), "spillway.yml",
		"sources: {jobs: {kind: sidekiq}}\ntargets: {calm: {queues: [exports]}, late: {queues: [default], price: 0.07}}")
	addr := runInBackground(t, env, "--config.file", file)
	report := func(args ...string) transcript {
		return transcribe(t, env, append([]string{"report", "--url", addr}, args...)...)
	}
	testenv.Eventually(t, time.Minute, "a step up", func() bool { return strings.Contains(report().text, "scale_up") })

	report("--since", "2h").want(0, "(2 h)", "TARGET WORKER-HOURS COST PEAK SAVING LATE AT MAXIMUM UNOBSERVED\ncalm 0.", "did not really run",
		`scale_up 1 to 2 latency is above the threshold; "default" waited 1 min`)
	report("--since", "2h", "--until", "1h").want(0, "late - - - - - - 1 h", "!scale_up")
	report("--output=JSON", "late").want(0, `"name": "late"`, `"price": 0.07`, `"worker_hours": `, `!"cost": null`, `"queue": "default"`, `!"name": "calm"`)
	report("--output=json", "calm").want(0, `"cost": null`, `"events": []`)
	report("other").want(1, `no target is named "other"`)
	report("--since", "90d").want(1, "within the last 30 days")
	report("--output", "csv").want(1, "table or json")
	transcribe(t, nil, "report", "--url", addr).want(1, "send SPILLWAY_READ_TOKEN")

	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"status": "success"}`) }))
	defer other.Close()
	transcribe(t, nil, "report", "--url", other.URL).want(1, "is not Spillway")
}
