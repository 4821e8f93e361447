package app

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/base/sizing"
	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/internal/service/kinds"
)

func parseTargets(t *testing.T, targets string) []config.Target {
	t.Helper()
	cfg, err := config.Parse([]byte("targets: {"+targets+"}"), setting.Env{}, kinds.Builtin())
	if err != nil {
		t.Fatal(err)
	}
	return cfg.Targets
}

// No provider is made here, as in an exporter that has no credentials.
func TestKindsNameTheirWorkers(t *testing.T) {
	long := strings.Repeat("a", 52)
	for _, c := range []struct{ target, own, foreign, unknown string }{
		{"provider: {kind: heroku, app: a}", "worker.3 worker-848cd4f64d-pvpr2", "web.1 worker_low.1 worker-low-848cd4f64d-pvpr2", "b2f1c3d4-aaaa-4bbb-8ccc-0123456789ab laptop"},
		{"provider: {kind: kubernetes, deployment: jobs}", "jobs-7d9f8c6b5-x7k2p", "jobs-mailer-7d9f8c6b5-x7k2p", "ip-10-0-0-5 worker.1"},
		{"provider: {kind: kubernetes, deployment: " + long + "}", long + "-7d9f8x7k2p", "jobs-7d9f8c6b5-x7k2p", ""},
		{"provider: {kind: kubernetes, statefulset: jobs}", "jobs-0 jobs-12", "jobs-7d9f8c6b5-x7k2p", "jobs-mailer-0"},
		{`provider: {kind: heroku, app: a}, worker_names: [blue-*, "host:42"]`, "blue-1 host", "worker.3 green-1", ""},
	} {
		claims, _ := workerClaims(parseTargets(t, "worker: {"+c.target+"}")[0], nil)
		for want, names := range map[sizing.Claim]string{sizing.Own: c.own, sizing.Foreign: c.foreign, sizing.Unknown: c.unknown} {
			for name := range strings.FieldsSeq(names) {
				if got := claims(name, 42); got != want {
					t.Errorf("%s: the claim on %s is %d, want %d", c.target, name, got, want)
				}
			}
		}
	}
	for _, provider := range []string{"kind: command", "kind: heroku, app: a, formation: 01234567-89ab-cdef-0123-456789abcdef"} {
		if claims, _ := workerClaims(parseTargets(t, "worker: {provider: {"+provider+"}}")[0], nil); claims != nil {
			t.Errorf("%s claims workers by name", provider)
		}
	}
}

func TestPoolsShareTheirRateLimits(t *testing.T) {
	targets := parseTargets(t, "a: {provider: {kind: heroku, app: x}}, b: {provider: {kind: heroku, app: x}}, c: {provider: {kind: heroku, app: y}}, d: {}")
	if got, want := refreshIntervals(targets), []time.Duration{30 * time.Second, 30 * time.Second, 15 * time.Second, 0}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := refreshIntervals(slices.Concat(targets[2:3], slices.Repeat(targets[:1], 19)))[0]; got != 40*time.Second {
		t.Errorf("one pool of an account's 20 is read every %s", got)
	}
}
