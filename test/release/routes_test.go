package release_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/testenv"
)

const readToken = "release-read-token"

func routes(t *testing.T, p product) {
	s := newSite(t, p)
	s.env = append(s.env, "SPILLWAY_READ_TOKEN="+readToken)
	config := s.config("sources: {jobs: {kind: sidekiq}}\ntargets: {worker: {provider: {kind: heroku}}}")
	servers := map[string]server{
		"run": s.start("run", config), "exporter": s.start("exporter", config), "scaler": s.start("scaler", config), "proxy": s.startProxy(),
	}
	for _, line := range readList(t, "routes.txt") {
		if err := answers(t, servers, line); err != nil {
			t.Errorf("%s has changed since the release: %v", line, err)
		}
	}
	for _, neverTrue := range []string{"run GET /gone read 200", "run POST /metrics read 200", "run GET /-/ready read 200", "run GET / none 200", "run GET / read 200 no-such-text"} {
		if answers(t, servers, neverTrue) == nil {
			t.Errorf("the check would not notice the loss of %s", neverTrue)
		}
	}
}

func (s *site) startProxy(more ...string) server {
	s.t.Helper()
	args := []string{"proxy", "--listen=" + testenv.FreeAddr(s.t), "--upstream=http://" + testenv.FreeAddr(s.t), "--target-latency=1s"}
	return s.start(append(args, more...)...)
}

// answers checks a line of testdata/routes.txt.
func answers(t *testing.T, servers map[string]server, line string) error {
	t.Helper()
	words := strings.Fields(line)
	method, url, needs, want, text := words[1], servers[words[0]].url+words[2], words[3], words[4], strings.Join(words[5:], " ")
	tokens := map[string]string{"read": readToken, "webhook": webhookToken}
	if status, body := testenv.Request(t, method, url, tokens[needs], ""); strconv.Itoa(status) != want || !strings.Contains(body, text) {
		return fmt.Errorf("the reply is %d %.200s", status, body)
	}
	if needs != "none" {
		if status, _ := testenv.Request(t, method, url, "", ""); status != http.StatusUnauthorized {
			return fmt.Errorf("without a token the status is %d", status)
		}
	}
	return nil
}
