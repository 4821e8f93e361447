package cli_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/command/cli"
	"github.com/spillway/spillway/internal/service/kinds"
	"github.com/spillway/spillway/internal/testenv"
)

// runInBackground starts "spillway run" until the test ends, and returns its address.
func runInBackground(t *testing.T, env setting.Env, args ...string) string {
	addr, done := testenv.FreeAddr(t), make(chan int)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		args := append([]string{"run", "--web.listen-address", addr}, args...)
		done <- cli.Run(ctx, cli.Process{Args: args, Env: env, Stdout: io.Discard, Stderr: t.Output(), Kinds: kinds.Builtin()})
	}()
	t.Cleanup(func() {
		cancel()
		<-done
	})
	testenv.Eventually(t, time.Minute, "Spillway to be ready", func() bool {
		status, _ := testenv.Get(t, "http://"+addr+"/-/ready")
		return status == http.StatusOK
	})
	return addr
}

func TestStatusCommand(t *testing.T) {
	testenv.Slow(t, "seconds of a running server")
	env := setting.Env{"REDIS_URL": lateSidekiq(t).URL, "SPILLWAY_READ_TOKEN": "read"}
	file := testenv.WriteFile(t, t.TempDir(), "spillway.yml",
		"sources: {jobs: {kind: sidekiq}}\ntargets: {calm: {queues: [exports]}, late: {queues: [default]}}")
	addr := runInBackground(t, env, "--config.file", file)
	status := func(args ...string) transcript {
		return transcribe(t, env, append([]string{"status", "--url", addr}, args...)...)
	}
	testenv.Eventually(t, time.Minute, "a step up", func() bool { return strings.Contains(status().text, "Holding at 2") })

	status().want(0, "Each of the targets calm, late has no provider", "source jobs ok 2 queues",
		"LATENCY STATE\nlate warning 2 1 min", "\ncalm ok 1 0 s Steady at 1: no job is waiting.\n", "!scale_up")
	status("late").want(0, "queue default 1 min", "scale_up 1 -> 2 latency is above the threshold", "!calm ok")
	status("--json", "calm").want(0, `"state": "steady"`, `!"name": "late"`)
	status("other").want(1, `no target is named "other"`)
	transcribe(t, nil, "status", "--url", addr).want(1, "send SPILLWAY_READ_TOKEN")

	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"status": "success"}`) }))
	defer other.Close()
	transcribe(t, nil, "status", "--url", other.URL).want(1, "is not Spillway")
}
