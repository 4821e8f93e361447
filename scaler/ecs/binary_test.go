package ecs

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/awstest"
)

// The second task is the idle one. Left to itself, the stand-in would stop the first.
func TestTheBuiltProductDrainsRealWorkers(t *testing.T) {
	const patience = 3 * time.Minute
	binary, redis := testenv.Build(t, "./cmd/spillway"), testenv.StartRedis(t)
	s, _ := startStandIn(t, 3)
	s.do(func() { s.now = time.Now() })
	for n, queue := range []string{"long", "none", "long"} {
		argv, env := testenv.Sidekiq{URL: redis.URL, Queue: queue}.Worker(t, 1)
		worker := exec.Command(argv[0], argv[1:]...)
		worker.Env = append(append(os.Environ(), env...), fmt.Sprintf("DYNO=ip-10-0-0-%d.ec2.internal", n+1)) // Sidekiq takes it for its host name.
		t.Cleanup(testenv.Start(t, worker).Kill)
	}
	testenv.Sidekiq{URL: redis.URL, Queue: "long"}.Push(t, 2, time.Hour)
	testenv.Eventually(t, patience, "three workers, two of them busy", func() bool {
		names, busy := redis.Client.SMembers(t.Context(), "processes").Val(), 0
		for _, name := range names {
			n, _ := redis.Client.HGet(t.Context(), name, "busy").Int()
			busy += n
		}
		return len(names) == 3 && busy == 2
	})

	addr := testenv.FreeAddr(t)
	config := testenv.WriteFile(t, t.TempDir(), "spillway.yml", fmt.Sprintf(`
sources:
  jobs: {kind: sidekiq, url: %q}
targets:
  worker:
    drain_timeout: 30m
    provider: {kind: ecs, cluster: jobs, endpoint_url: %q}
    policy: {kind: rate, max_workers: 3}
`, redis.URL, s.url))
	run := exec.Command(binary, "run", "--config.file", config, "--web.listen-address", addr)
	run.Env = append(awstest.Env(), "SPILLWAY_WEBHOOK_TOKEN=operator")
	testenv.Start(t, run).WaitListening(t, addr)
	testenv.Eventually(t, patience, "the pin to be taken", func() bool {
		status, _ := testenv.Request(t, http.MethodPost, "http://"+addr+"/api/v1/targets/worker/pin?workers=2", "operator", "")
		return status == http.StatusOK
	})
	testenv.Eventually(t, patience, "the count to fall", func() bool { return s.count() == 2 })
	s.want("t1* t2 t3*")
}
