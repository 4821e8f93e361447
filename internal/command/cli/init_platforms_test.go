package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/testenv"
)

// fixedAPI answers GET requests by their path, and fails the test at any other method.
func fixedAPI(t *testing.T, replies map[string]string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, known := replies[r.URL.Path]
		if r.Method != http.MethodGet {
			t.Errorf("got %s %s", r.Method, r.URL)
		} else if !known {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, reply)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestInitOnFly(t *testing.T) {
	testenv.Slow(t, "seconds for Fly's rate limit")
	machine := func(id, state, group, more string) string {
		return fmt.Sprintf(`{"id": %q, "state": %q, "config": {"metadata": {"fly_process_group": %q}%s}}`, id, state, group, more)
	}
	api := fixedAPI(t, map[string]string{"/v1/apps/shop/machines": "[" + strings.Join([]string{
		machine("a1", "started", "app", `, "services": [{}]`), machine("b1", "started", "fast", ""), machine("b2", "started", "fast", ""),
		machine("b3", "stopped", "fast", ""), machine("b4", "stopped", "fast", `, "standbys": ["b1"]`),
		machine("c1", "stopped", "slow", `, "init": {"cmd": ["sidekiq", "-q", "reports"]}`),
	}, ",") + "]"})
	s := newSite(t, testenv.StartRedis(t), 0)
	s.process("a1", "inline")
	s.process("b1", "default")
	s.process("b2", "default")
	s.job("reports")
	s.env = setting.Env{"REDIS_URL": s.redis.URL, "FLY_APP_NAME": "shop"}
	initialize(t, s.env).want(0, "no token: set FLY_API_TOKEN")

	s.env["FLY_API_TOKEN"] = "FlyV1 fm2_fly-secret"
	w := initialize(t, s.env, "--provider=fly", "--provider-setting=api_url="+api)
	w.wantTargets("fast fly:shop/fast [default] 1-3", "slow fly:shop/slow [reports] 0-1")
	w.want(0, `token: "${FLY_API_TOKEN}"`, "The pool app runs jobs", "!-secret")
	w.check().want(0, "0 failures, 0 warnings")
	s.check(strings.NewReplacer("[default]", "[reports]", "[reports]", "[default]").Replace(w.file)).want(1, "are swapped")
}

func TestInitOnRender(t *testing.T) {
	const id = "srv-0123456789abcdefghij"
	service := `{"id": "` + id + `", "name": "Mail Sender", "serviceDetails": {"numInstances": 1, "envSpecificDetails": {"startCommand": "sidekiq -q mail"}}}`
	api := fixedAPI(t, map[string]string{"/v1/services": `[{"cursor": "a", "service": ` + service + `}]`, "/v1/services/" + id: service})
	s := newSite(t, testenv.StartRedis(t), 0)
	s.process("some-host", "mail")
	w := initialize(t, setting.Env{"REDIS_URL": s.redis.URL, "RENDER_API_KEY": "render-secret"}, "--provider=render", "--provider-setting=api_url="+api+"/v1")
	w.wantTargets("Mail_Sender render:" + id + " [mail] 1-3")
	w.want(0, `token: "${RENDER_API_KEY}"`, "!-secret")
	w.check().want(0, "0 failures, 0 warnings")
}

func TestInitOnAWSFromFlags(t *testing.T) {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.Header.Get("X-Amz-Target"), ".DescribeServices") {
			http.Error(w, `{"__type": "AccessDenied"}`, http.StatusForbidden)
			return
		}
		fmt.Fprint(w, `{"services": [{"serviceName": "worker", "status": "ACTIVE", "schedulingStrategy": "REPLICA", "desiredCount": 6}]}`)
	}))
	defer api.Close()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	flags := []string{"--source=sqs", "--source-setting=queues=shop-*", "--provider=ecs", "--provider-setting=cluster=shop", "--pool=worker"}
	for _, s := range []string{"endpoint_url=" + api.URL, "access_key_id=${ID}", "secret_access_key=${KEY}"} {
		flags = append(flags, "--source-setting="+s, "--provider-setting="+s)
	}
	w := initialize(t, setting.Env{"AWS_REGION": "eu-west-1", "ID": "id", "KEY": "aws-secret"}, flags...)
	w.want(1, "kind: sqs queues: shop-*", "Could not read the source that the flags describe", "!-secret")
	w.wantTargets("worker ecs:shop/worker [*] 3-12")
}
