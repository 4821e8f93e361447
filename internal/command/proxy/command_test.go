package proxy_test

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/command/cli"
	"github.com/spillway/spillway/internal/testenv"
)

func command(ctx context.Context, env setting.Env, args string) (status int, output string) {
	var out testenv.Buffer
	return cli.Run(ctx, cli.Process{Args: strings.Fields("proxy " + args), Env: env, Stdout: &out, Stderr: &out}), out.String()
}

func TestTheCommandShedsReportsAndDrains(t *testing.T) {
	redis, listen, web := testenv.StartRedis(t), testenv.FreeAddr(t), testenv.FreeAddr(t)
	entered, release := make(chan struct{}), make(chan struct{})
	upstream := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			close(entered)
			select {
			case <-release:
			case <-r.Context().Done():
			}
		}
		echo(w, r)
	})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	exit, slow := make(chan int, 1), make(chan int, 1)
	go func() {
		status, _ := command(ctx, setting.Env{"SPILLWAY_READ_TOKEN": "reader", "SPILLWAY_REPORT_REDIS_URL": redis.URL},
			"--listen="+listen+" --web.listen-address="+web+" --upstream="+upstream+
				" --target-latency=1m --name=api --initial-tokens=1 --exempt-path=/metrics --high-priority-path=/pay/*")
		exit <- status
	}()
	status := func(url string) int {
		got, _ := testenv.Get(t, "http://"+url)
		return got
	}
	testenv.Eventually(t, time.Minute, "the proxy", func() bool { return status(web+"/-/ready") == http.StatusOK })
	go func() { slow <- status(listen + "/slow") }()
	<-entered

	if got := [...]int{status(listen + "/"), status(listen + "/pay/1"), status(web + "/metrics")}; got != [...]int{503, 200, 401} {
		t.Errorf("a normal request, a high one and a scrape with no token got %v", got)
	}
	if _, body := fetch(t, "http://"+listen, "/metrics"); !strings.HasPrefix(body, "shop.example /metrics") {
		t.Errorf("the app's own /metrics is %q", body)
	}
	const rejected = `spillway_overload_requests_total{limiter="api",outcome="rejected",priority="normal"} 1`
	if _, body := testenv.Request(t, http.MethodGet, "http://"+web+"/metrics", "reader", ""); !strings.Contains(body, rejected) {
		t.Errorf("the metrics lack %s:\n%s", rejected, body)
	}
	testenv.Eventually(t, time.Minute, "a report", func() bool { return redis.Client.DBSize(t.Context()).Val() > 0 })

	stop()
	testenv.Eventually(t, time.Minute, "the listener to close", func() bool { return status(listen+"/") == 0 })
	close(release)
	if answer, code := <-slow, <-exit; answer != http.StatusOK || code != 0 {
		t.Errorf("the request under way got %d, and the exit status is %d", answer, code)
	}
	if keys := redis.Client.DBSize(t.Context()).Val(); keys != 0 {
		t.Errorf("%d keys are left in Redis", keys)
	}
}

func TestTheCommandObservesAndEndsAStalledBody(t *testing.T) {
	addr, web := testenv.FreeAddr(t), testenv.FreeAddr(t)
	upstream, accept := listen(t)
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() {
		command(ctx, nil, "--listen="+addr+" --web.listen-address="+web+" --upstream="+upstream+
			" --target-latency=1m --initial-tokens=1 --observe --stall-timeout=1s")
	})
	testenv.Eventually(t, time.Minute, "the proxy", func() bool {
		status, _ := testenv.Get(t, "http://"+web+"/-/ready")
		return status == http.StatusOK
	})
	// The first request holds the only token, and the second reaches the app all the same.
	dial(t, addr).say(get)
	first := accept()
	first.hear("\n\n")
	dial(t, addr).say(get)
	second := accept()
	second.hear("\n\n")
	_, _ = first.Close(), second.Close()
	if _, body := testenv.Get(t, "http://"+web+"/metrics"); !strings.Contains(body, `spillway_overload_would_reject_requests_total{limiter="default",priority="normal"} 1`) {
		t.Errorf("the metrics count no request that would have been refused:\n%s", body)
	}
	dial(t, addr).say(post + "Content-Length: 1\n\n").hear("HTTP/1.1 408")
}

func TestTheCommandExplainsBadFlags(t *testing.T) {
	listen := testenv.FreeAddr(t)
	good := "--upstream=http://" + testenv.FreeAddr(t) + " --target-latency=1s "
	for args, want := range map[string]string{
		"--upstream=localhost:3000 --target-latency=1s":             "want a URL such as",
		"--upstream=http://me:hunter2@127.0.0.1 --target-latency=1": "no password",
		"--upstream=http://127.0.0.1:1 --target-latency=250":        "with a unit",
		"--upstream=http://" + listen + " --target-latency=1s":      "the proxy's own address",
		good + "--stall-timeout=60":                                 "with a unit",
		good + "--exempt-path=/a,/b":                                "repeat the flag",
		good + "--exempt-path=/a --low-priority-path=/a":            "both low and exempt",
		good + "--exempt-path=healthz":                              "such as /healthz",
		good + "--priority-header=X-Priority:":                      "a header's name",
		good + "--controller=welsh-culler --max-rate=-1":            "--max-rate",
		good + "--report.redis-url=http://:hunter2@127.0.0.1":       "--report.redis-url",
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		status, out := command(ctx, nil, args+" --web.listen-address=127.0.0.1:0 --listen="+listen)
		cancel()
		if status == 0 || !strings.Contains(out, want) || strings.Contains(out, "hunter2") {
			t.Errorf("%s: status %d, %q; want %q", args, status, out, want)
		}
	}
}
