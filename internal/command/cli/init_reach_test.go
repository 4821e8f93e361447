package cli_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/kubetest"
)

func TestFromInitToADryRunWithRealSidekiq(t *testing.T) {
	s := newSite(t, testenv.StartRedis(t), 1)
	s.heroku.AddProcessType("reporter", "bundle exec sidekiq -C config/reporter.yml", 1)
	urgent, slow := testenv.Sidekiq{URL: s.redis.URL, Queue: "within_30_seconds"}, testenv.Sidekiq{URL: s.redis.URL, Queue: "reports"}
	start := func(app testenv.Sidekiq, dyno string, more ...string) {
		argv, env := app.Worker(t, 2)
		cmd := exec.Command(argv[0], append(argv[1:], more...)...)
		cmd.Env = append(append(os.Environ(), env...), "DYNO="+dyno)
		t.Cleanup(testenv.Start(t, cmd).Kill)
	}
	start(urgent, "worker.1", "-q", "default")
	start(slow, "reporter.1")
	testenv.Eventually(t, 2*time.Minute, "both workers to be listed", func() bool { return s.redis.Client.SCard(t.Context(), "processes").Val() == 2 })

	w := initialize(t, s.env)
	w.want(0, "within_30_seconds: 30s")
	w.wantTargets("worker heroku:my-app/worker [default within_30_seconds] 1-3", "reporter heroku:my-app/reporter [reports] 1-3")
	w.check().want(0, "0 failures, 0 warnings")
	const first, second = "[default, within_30_seconds]", "[reports]"
	s.check(strings.NewReplacer(first, second, second, first).Replace(w.file)).want(1, "its queues are swapped with those of reporter")

	slow.Push(t, 50, time.Hour)
	addr := runInBackground(t, s.env, "--dry-run", "--config.file", w.path)
	testenv.Eventually(t, 2*time.Minute, "the dry run to grow the reporter alone", func() bool {
		_, metrics := testenv.Get(t, "http://"+addr+"/metrics")
		return strings.Contains(metrics, `spillway_target_workers{target="reporter"} 3`) && strings.Contains(metrics, `spillway_target_workers{target="worker"} 1`)
	})
	if keys := s.redis.Client.Keys(t.Context(), "spillway*").Val(); len(keys)+len(s.heroku.Writes()) > 0 {
		t.Errorf("Redis got the keys %v, and Heroku the writes %v", keys, s.heroku.Writes())
	}
}

func TestInitOnKubernetes(t *testing.T) {
	cluster, s := kubetest.Start(t), newSite(t, testenv.StartRedis(t), 0)
	post := func(path, body string) { cluster.Do(t, kubetest.Admin, http.MethodPost, path, body, nil) }
	workload := func(namespace, resource, name string, replicas int, args string) {
		post("/apis/apps/v1/namespaces/"+namespace+"/"+resource, fmt.Sprintf(`{metadata: {name: %s}, spec: {replicas: %d, selector: {matchLabels: {a: %[1]s}},
  template: {metadata: {labels: {a: %[1]s}}, spec: {containers: [{name: c, image: none, args: [%[3]s]}]}}}}`, name, replicas, args))
	}
	post("/api/v1/namespaces", "metadata: {name: shop}")
	post("/api/v1/namespaces", "metadata: {name: staging}")
	workload("shop", "deployments", "shop-web", 4, "puma")
	workload("shop", "deployments", "shop-jobs", 2, "")
	workload("shop", "deployments", "shop-jobs-slow", 0, "sh, -c, 'bundle exec sidekiq -q exports'")
	workload("shop", "deployments", "sidekiq-exporter", 1, "sidekiq-exporter")
	workload("shop", "statefulsets", "indexer", 1, "")
	workload("shop", "statefulsets", "redis", 1, "redis-server")
	workload("staging", "deployments", "other-worker", 0, "sidekiq, -q, exports")
	post("/apis/autoscaling/v2/namespaces/shop/horizontalpodautoscalers",
		"{metadata: {name: jobs}, spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop-jobs}}}")
	s.process("shop-jobs-7d4b9c6f58-x2x9k", "default")
	s.process("shop-jobs-7d4b9c6f58-qq4zt", "default")
	post("/apis/apps/v1/namespaces/shop/deployments", `{metadata: {name: store}, spec: {replicas: 1, selector: {matchLabels: {a: store}},
  template: {metadata: {labels: {a: store}}, spec: {containers: [{name: c, image: none, ports: [{name: http, containerPort: 4000}]}]}}}}`)
	s.process("store-5c8d7b9f46-m4n2p", "default")
	s.process("indexer-0", "search")
	s.job("exports")

	// The provider, which check makes, reads the variables of the process.
	s.env["HOME"], s.env["KUBECONFIG"] = t.TempDir(), cluster.Kubeconfig(t, cluster.URL, "shop", "{token: "+kubetest.Admin+"}")
	t.Setenv("HOME", s.env["HOME"])
	t.Setenv("KUBECONFIG", s.env["KUBECONFIG"])
	initialize(t, s.env).want(0, "!kubernetes") // Heroku is named, and a context is only there.
	delete(s.env, "HEROKU_APP_NAME")
	delete(s.env, "HEROKU_API_KEY")

	w := initialize(t, s.env)
	w.wantTargets("shop-jobs kubernetes:shop/shop-jobs [default] 1-4", "shop-jobs-slow kubernetes:shop/shop-jobs-slow [exports] 0-2", "indexer kubernetes:shop/indexer [search] 1-3")
	w.want(0, "statefulset: indexer", `Not scaled: "shop-web", "sidekiq-exporter", "store", "redis"`, "The pool store runs jobs", "!"+kubetest.Admin)
	if n := strings.Count(w.text, "A HorizontalPodAutoscaler"); n != 1 {
		t.Errorf("%d targets are said to have an autoscaler, want 1", n)
	}
	w.check().want(0, "0 failures, 0 warnings")
	initialize(t, s.env, "--provider=kubernetes", "--provider-setting=namespace=staging").wantTargets("other-worker kubernetes:staging/other-worker [exports] 0-2")

	post("/api/v1/namespaces/shop/serviceaccounts", "metadata: {name: nobody}")
	s.env["KUBECONFIG"] = cluster.Kubeconfig(t, cluster.URL, "shop", "{token: "+cluster.Token(t, "shop", "nobody")+"}")
	initialize(t, s.env).want(0, "Could not list the pools of kubernetes", "forbidden", "kind: log")
	s.env["KUBECONFIG"] = ""
	initialize(t, s.env).want(0, "No platform was found", "!kubernetes")
}
