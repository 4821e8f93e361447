package release_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/herokutest"
)

const (
	webhookToken = "release-webhook-token"
	patience     = 90 * time.Second
)

// A site is where the binary runs: a directory, a Redis and a stand-in Heroku with two workers.
type site struct {
	product
	t      *testing.T
	dir    string
	redis  *testenv.Redis
	heroku *herokutest.Server
	// env holds NAME=value pairs. Of two with one name, the later counts.
	env []string
}

func newSite(t *testing.T, p product) *site {
	t.Helper()
	s := &site{product: p, t: t, dir: t.TempDir(), redis: testenv.StartRedis(t), heroku: herokutest.Start(t, 2)}
	s.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "REDIS_URL=" + s.redis.URL, "SPILLWAY_WEBHOOK_TOKEN=" + webhookToken,
		"HEROKU_API_URL=" + s.heroku.URL, "HEROKU_APP_NAME=" + herokutest.App, "HEROKU_API_KEY=" + herokutest.Token,
		"NOWHERE=" + testenv.FreeAddr(t),
	}
	return s
}

// config writes the configuration, and returns its flag.
func (s *site) config(text string) string {
	return "--config.file=" + testenv.WriteFile(s.t, s.dir, "spillway.yml", text)
}

// kubeconfig writes the file "kubeconfig", whose one context is "test".
func (s *site) kubeconfig(server string) {
	testenv.WriteFile(s.t, s.dir, "kubeconfig", fmt.Sprintf(`
current-context: test
contexts: [{name: test, context: {cluster: test}}]
clusters: [{name: test, cluster: {server: %q}}]`, server))
}

// enqueue adds a Sidekiq job that has waited for an hour, under a prefix of keys.
func (s *site) enqueue(prefix, queue string) {
	must(s.t, s.redis.Client.SAdd(s.t.Context(), prefix+"queues", queue).Err())
	job := fmt.Sprintf(`{"queue":%q,"enqueued_at":%d}`, queue, time.Now().Add(-time.Hour).Unix())
	must(s.t, s.redis.Client.LPush(s.t.Context(), prefix+"queue:"+queue, job).Err())
}

// A server is a command of the binary, and the address of its routes if it has any.
type server struct {
	*testenv.Process
	t   *testing.T
	url string
}

// launch runs a command until it has ended or answers.
func (s *site) launch(args ...string) server {
	s.t.Helper()
	addr := testenv.FreeAddr(s.t)
	if slices.Contains([]string{"run", "exporter", "scaler", "proxy"}, args[0]) {
		args = append(slices.Clone(args), "--web.listen-address="+addr)
	}
	cmd := exec.Command(s.binary, args...)
	cmd.Dir, cmd.Env = s.dir, s.env
	v := server{testenv.Start(s.t, cmd), s.t, "http://" + addr}
	testenv.Eventually(s.t, patience, args[0]+" to end or to answer", func() bool {
		status, _ := testenv.Get(s.t, v.url+"/-/healthy")
		return status != 0 || v.ended()
	})
	return v
}

// start is launch for a command that must go on running.
func (s *site) start(args ...string) server {
	s.t.Helper()
	v := s.launch(args...)
	if v.ended() {
		s.t.Fatalf("%v has ended:\n%s", args, v.Output())
	}
	return v
}

func (v server) ended() bool {
	select {
	case <-v.Done():
		return true
	default:
		return false
	}
}

func (v server) get(path string) string {
	_, body := testenv.Get(v.t, v.url+path)
	return body
}

func (v server) post(path, body string) string {
	v.t.Helper()
	status, reply := testenv.Request(v.t, http.MethodPost, v.url+path, webhookToken, body)
	if status != http.StatusOK {
		v.t.Fatalf("POST %s: %d %s", path, status, reply)
	}
	return reply
}

// awaitMetrics waits until each text is in the metrics.
func (v server) awaitMetrics(texts ...string) {
	v.t.Helper()
	for _, text := range texts {
		testenv.Eventually(v.t, patience, text, func() bool { return strings.Contains(v.get("/metrics"), text) })
	}
}

// decision is the webhook of a user's own rule. Without workers, it is one step.
func decision(target, action, workers string) string {
	return fmt.Sprintf(`{"alerts":[{"status":"firing","labels":{"target":%q,"spillway_action":%q},"annotations":{"workers":%q}}]}`, target, action, workers)
}

func heartbeat() string {
	return fmt.Sprintf(`{"alerts":[{"status":"firing","labels":{"spillway_heartbeat":"%d"}}]}`, time.Now().Unix())
}
