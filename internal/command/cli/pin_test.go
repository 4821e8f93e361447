package cli_test

import (
	"net/http"
	"testing"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/testenv"
)

func TestPinCommand(t *testing.T) {
	testenv.Slow(t, "seconds of a running server")
	dir := t.TempDir()
	env := setting.Env{"SPILLWAY_WEBHOOK_TOKEN": "write", "SPILLWAY_STATE_URL": "file:" + dir + "/state.json"}
	file := testenv.WriteFile(t, dir, "spillway.yml", `
targets:
  a: {policy: &rate {kind: rate, max_workers: 8}}
  b: {policy: *rate, provider: {kind: log, workers: 4}}
budgets: {db: {limit: 7, per_worker: {a: 1, b: 1}}}`)
	addr := runInBackground(t, env, "--config.file", file)
	run := func(args ...string) transcript { return transcribe(t, env, append(args, "--url", addr)...) }

	run("pin", "a", "2", "--for", "2h").want(0, "a is pinned at 2 for 2h.\n")
	run("pin", "a", "5").want(0, "a is pinned at 5 until it is unpinned. The count is 3 so far: the budget db has 7 of 7 in use")
	run("pin", "a", "7").want(1, "in the budget db, the pin and the other targets' minimums need 8")
	run("pin", "a", "9").want(1, "its bounds are now 1 to 8")
	run("pin", "a", "2.5").want(1, `workers: "2.5" is not allowed`)
	run("pin", "a", "2", "--for", "0").want(1, `for: "0" is not allowed`)
	run("pin", "c", "2").want(1, "no such target")
	transcribe(t, nil, "pin", "a", "2", "--url", addr).want(1, "SPILLWAY_WEBHOOK_TOKEN")
	transcribe(t, nil, "unpin", "a", "--url", addr).want(1, "SPILLWAY_WEBHOOK_TOKEN")
	run("unpin", "a").want(0, "a is unpinned.")
	run("status", "a").want(0, "unpinned on request", "wanted 5, capped by the budget db")

	for body, want := range map[string]int{
		`{"workers": 3, "for": "1h"}`: http.StatusOK, `{"workers": 9}`: http.StatusConflict,
		``: http.StatusBadRequest, `{"workers": -1}`: http.StatusBadRequest, `{"workers": 3, "until": "1h"}`: http.StatusBadRequest,
	} {
		if status, reply := testenv.Request(t, http.MethodPost, "http://"+addr+"/api/v1/targets/a/pin", "write", body); status != want {
			t.Errorf("%s got %d %s, want %d", body, status, reply, want)
		}
	}
}
