package config_test

import (
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/service/config"
)

func TestCelerysRedisHoldsTheState(t *testing.T) {
	for broker, want := range map[string]string{
		"rediss://host/1": "rediss://host/1",
		"redis+socket:///run/redis.sock?virtual_host=2": "unix:///run/redis.sock?db=2",
		"amqp://host//": config.DefaultStateURL,
	} {
		cfg := mustLoad(t, "sources: {s: {kind: celery}}", env("CELERY_BROKER_URL="+broker, "SPILLWAY_REDIS_INSECURE_SKIP_VERIFY=true"))
		if state, _, err := cfg.State(); state.URL != want || err != nil {
			t.Errorf("%s: %+v, %v", broker, state, err)
		}
		if insecure := kind.Text(cfg.Sources[0].Settings, "insecure_skip_verify") != ""; insecure == strings.HasPrefix(broker, "amqp") {
			t.Errorf("%s: the variable for Redis's certificates applies: %t", broker, insecure)
		}
	}
}

func TestBrokersThatCannotShowAnIdleWorker(t *testing.T) {
	for source, blind := range map[string]bool{
		"celery": true, "celery, acks_late: true": true,
		"rabbitmq": true, "rabbitmq, concurrency: 0": true, "rabbitmq, concurrency: 0.0": true, "rabbitmq, concurrency: 10": false,
	} {
		for _, target := range []string{"drain_timeout: 1m", "policy: {kind: rate, min_workers: 0, max_workers: 5}"} {
			_, err := load(t, "sources: {s: {kind: "+source+"}}\ntargets: {w: {"+target+"}}", env())
			if (err != nil) != blind || blind && !strings.Contains(err.Error(), "cannot show") {
				t.Errorf("%s, %s: got %v", source, target, err)
			}
		}
	}
}
