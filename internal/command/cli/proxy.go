package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/spillway/spillway/exporter/overload"
	"github.com/spillway/spillway/exporter/overload/report"
	"github.com/spillway/spillway/internal/base/httpx"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/command/proxy"
)

type proxyCommand struct {
	*program
	web *webServer

	listen, upstream, target, retryAfter string
	name, controller, priorityHeader     string
	burst, maxRate, stall                string
	observe                              bool
	exempt, high, low                    []string
	report                               report.ReporterConfig
}

func defineProxy(cmd *kingpin.CmdClause, p *program) func(context.Context) error {
	c := &proxyCommand{program: p}
	cmd.Flag("listen", "Address for the app's traffic. ($PORT)").Default(":" + cmp.Or(p.Env.Get("PORT"), "8080")).StringVar(&c.listen)
	cmd.Flag("upstream", "The app, such as http://127.0.0.1:3000.").PlaceHolder("URL").Required().StringVar(&c.upstream)
	cmd.Flag("target-latency", "Time within which 90% of requests should be answered, such as 250ms.").PlaceHolder("DURATION").Required().StringVar(&c.target)
	cmd.Flag("name", "The limiter's name, in metrics and in a target.").Default("default").StringVar(&c.name)
	cmd.Flag("observe", "Measure and report, count what would have been refused, and refuse nothing.").BoolVar(&c.observe)
	cmd.Flag("controller", "adaptive or welsh-culler.").Default("adaptive").EnumVar(&c.controller, "adaptive", "welsh-culler")
	cmd.Flag("initial-tokens", "Requests that an idle app may get at once.").Default("100").StringVar(&c.burst)
	cmd.Flag("max-rate", "Most requests to admit a second. Default: no limit, or 5000 for welsh-culler.").PlaceHolder("N").StringVar(&c.maxRate)
	cmd.Flag("retry-after", "How long a refused client is asked to wait.").Default("1s").StringVar(&c.retryAfter)
	cmd.Flag("stall-timeout", "How long a client may send none of its body, or take none of its answer.").Default(proxy.DefaultLimits().Stall.String()).StringVar(&c.stall)
	cmd.Flag("exempt-path", "Path that is never refused or measured: /healthz, or /assets/* for a tree. Repeatable.").PlaceHolder("PATH").StringsVar(&c.exempt)
	cmd.Flag("high-priority-path", "Path that is shed last. Repeatable.").PlaceHolder("PATH").StringsVar(&c.high)
	cmd.Flag("low-priority-path", "Path that is shed first. Repeatable.").PlaceHolder("PATH").StringsVar(&c.low)
	cmd.Flag("priority-header", "Header that says low or high, for other paths. Use one that your router sets, and clients cannot.").PlaceHolder("NAME").StringVar(&c.priorityHeader)
	cmd.Flag("report.redis-url", "Redis to report the metrics to, for a source of kind overload. ($SPILLWAY_REPORT_REDIS_URL)").PlaceHolder("URL").StringVar(&c.report.URL)
	cmd.Flag("report.insecure-skip-verify", "Accept any TLS certificate from that Redis. ($SPILLWAY_REDIS_INSECURE_SKIP_VERIFY)").BoolVar(&c.report.InsecureSkipVerify)
	cmd.Flag("report.replica", "This process's name in reports. Default: $DYNO or the host name, with a random suffix.").PlaceHolder("NAME").StringVar(&c.report.Replica)
	c.web = defineWeb(cmd, p, defaultPort)
	return c.run
}

func (c *proxyCommand) run(ctx context.Context) error {
	upstream, err := proxy.ParseUpstream(c.upstream)
	if err != nil {
		return fmt.Errorf("--upstream %w", err)
	}
	limits := proxy.DefaultLimits()
	if limits.Stall, err = limiterDuration("--stall-timeout", c.stall); err != nil {
		return err
	}
	limiter, err := c.newLimiter()
	if err != nil {
		return err
	}
	reporter, err := c.newReporter(limiter)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", c.listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer func() { _ = listener.Close() }()
	if pointsAt(upstream, listener.Addr().(*net.TCPAddr)) {
		return fmt.Errorf("--upstream %s is the proxy's own address: give the app another port", upstream)
	}
	if err := c.web.listen(); err != nil {
		return err
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(limiter)
	c.logger.Info("Proxying", "listen", listener.Addr().String(), "upstream", upstream.String(), "limiter", c.name, "target_latency", c.target, "observe", c.observe)

	// Metrics and reports go on until the last request has been answered.
	drained, done := context.WithCancel(context.WithoutCancel(ctx))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer done()
		return c.serveApp(ctx, listener, proxy.New(upstream, limiter, limits, c.logger))
	})
	group.Go(func() error {
		return c.web.serve(drained, httpx.NewRouter(c.Env.Get("SPILLWAY_READ_TOKEN"), func(*http.Request) prometheus.Gatherer { return registry }))
	})
	if reporter != nil {
		group.Go(func() error {
			reporter.Run(drained)
			return nil
		})
	}
	return group.Wait()
}

func (c *proxyCommand) serveApp(ctx context.Context, listener net.Listener, server *proxy.Server) error {
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	wait, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownWait)
	defer cancel()
	if err := server.Shutdown(wait); errors.Is(err, context.DeadlineExceeded) {
		c.logger.Warn("Closing the requests that are still open", "waited", shutdownWait)
	}
	return server.Close()
}

func pointsAt(upstream *url.URL, own *net.TCPAddr) bool {
	ip := net.ParseIP(strings.Replace(upstream.Hostname(), "localhost", "127.0.0.1", 1))
	return upstream.Port() == fmt.Sprint(own.Port) && (ip.Equal(own.IP) || own.IP.IsUnspecified() && ip.IsLoopback())
}

func (c *proxyCommand) newLimiter() (*overload.Limiter, error) {
	target, targetErr := limiterDuration("--target-latency", c.target)
	retryAfter, retryErr := limiterDuration("--retry-after", c.retryAfter)
	controller, controllerErr := c.newController()
	paths, pathsErr := c.paths()
	if err := cmp.Or(targetErr, retryErr, controllerErr, pathsErr); err != nil {
		return nil, err
	}
	config := overload.Config{TargetLatency: target, RetryAfter: retryAfter, Name: c.name, Controller: controller, Paths: paths, Observe: c.observe}
	if c.priorityHeader != "" {
		if !regexp.MustCompile(`^[\w-]+$`).MatchString(c.priorityHeader) {
			return nil, setting.Invalid("--priority-header", c.priorityHeader, "a header's name, such as X-Priority")
		}
		config.Priority = proxy.PriorityFromHeader(c.priorityHeader)
	}
	return overload.New(config)
}

// limiterDuration insists on a unit: a bare 250 would be seconds elsewhere in
// Spillway, and is likely to mean milliseconds here.
func limiterDuration(flag, text string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.TrimSpace(text))
	if err != nil || d < time.Millisecond || d > time.Hour {
		return 0, setting.Invalid(flag, text, "1ms to 1h, with a unit, such as 250ms or 2s")
	}
	return d, nil
}

func (c *proxyCommand) newController() (overload.Controller, error) {
	burst, burstErr := setting.Float("--initial-tokens", c.burst)
	maxRate, rateErr := setting.Float("--max-rate", cmp.Or(c.maxRate, "0"))
	switch {
	case burstErr != nil, rateErr != nil:
		return nil, cmp.Or(burstErr, rateErr)
	case burst < 1:
		return nil, setting.Invalid("--initial-tokens", c.burst, "1 or more")
	case maxRate < 0:
		return nil, setting.Invalid("--max-rate", c.maxRate, "more than 0 requests a second")
	case c.controller == "adaptive":
		a := overload.DefaultAdaptive()
		a.InitialTokens, a.MaxRate = burst, maxRate
		return a, nil
	}
	w := overload.DefaultWelshCuller()
	w.InitialTokens, w.MaxRate = burst, cmp.Or(maxRate, w.MaxRate)
	w.BucketSize, w.InitialRate = max(w.BucketSize, burst), min(w.InitialRate, w.MaxRate)
	return w, nil
}

func (c *proxyCommand) paths() (map[string]overload.Priority, error) {
	paths := map[string]overload.Priority{}
	for priority, list := range map[overload.Priority][]string{overload.Exempt: c.exempt, overload.High: c.high, overload.Low: c.low} {
		for _, path := range list {
			if strings.Contains(path, ",/") || strings.Contains(path, " /") {
				return nil, fmt.Errorf("the path %q looks like a list: repeat the flag for each path", path)
			}
			if other, ok := paths[path]; ok && other != priority {
				return nil, fmt.Errorf("the path %q is both %s and %s: give it one priority", path, min(other, priority), max(other, priority))
			}
			paths[path] = priority
		}
	}
	return paths, nil
}

// newReporter returns nil if there is nowhere to report to. The variables are
// not the flags' defaults, as --help would print the password.
func (c *proxyCommand) newReporter(limiter *overload.Limiter) (*report.Reporter, error) {
	const skipVariable = "SPILLWAY_REDIS_INSECURE_SKIP_VERIFY"
	config := c.report
	if config.URL = cmp.Or(config.URL, c.Env.Get("SPILLWAY_REPORT_REDIS_URL")); config.URL == "" {
		return nil, nil
	}
	skip, err := setting.Bool(skipVariable, cmp.Or(c.Env.Get(skipVariable), "false"))
	if err != nil {
		return nil, err
	}
	config.InsecureSkipVerify, config.Logger = config.InsecureSkipVerify || skip, c.logger
	reporter, err := report.NewReporter(config, limiter)
	if err != nil {
		return nil, fmt.Errorf("--report.redis-url: %w", err)
	}
	return reporter, nil
}
