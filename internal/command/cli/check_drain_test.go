package cli_test

import (
	"fmt"
	"testing"

	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/herokutest"
)

func TestCheckSaysWhatADrainCanPromise(t *testing.T) {
	redis, heroku := lateSidekiq(t), herokutest.Start(t, 2)
	const script = `kind: command, workers: [echo, "2"], scale_up: ["true"], scale_down: ["true"]`
	for _, c := range []struct{ host, provider, want string }{
		{"worker.1", "kind: heroku", "ok drain of worker for up to 30 min, a scale-down quiets the workers that the platform removes first"},
		{"worker-5d9c7b8f6d-x2x7q", "kind: heroku", "warn drain of worker for up to 30 min, a scale-down waits until no job runs in the whole pool"},
		{"web.1", "kind: heroku", "warn drain of worker the source lists no worker of this pool"},
		{"box", script, "because the provider does not say which workers it removes, and cannot be told"},
		{"box", script + ", remove_by: host", "ok drain of worker for up to 30 min, a scale-down quiets the workers with the fewest jobs"},
		{"box", "kind: log", "warn drain of worker its decisions are only logged"},
	} {
		redis.Client.HSet(t.Context(), "w1", "info", fmt.Sprintf(`{"hostname": %q, "concurrency": 5, "queues": ["default"]}`, c.host))
		file := testenv.WriteFile(t, t.TempDir(), "spillway.yml", "sources: {jobs: {kind: sidekiq}}\ntargets: {worker: {drain_timeout: 30m, provider: {"+c.provider+"}}}")
		transcribe(t, herokuEnv(redis.URL, heroku), "check", "--config.file", file).want(0, c.want)
	}
	if signals := redis.Client.Keys(t.Context(), "*-signals").Val(); len(signals) > 0 {
		t.Errorf("check wrote %v", signals)
	}
}
