package sidekiq

import (
	"strings"

	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/secret"
	"github.com/spillway/spillway/internal/base/setting"
)

// Kind describes this kind of source to Spillway's own commands.
func Kind() kind.Source {
	search := kind.RedisSearch(`\bsidekiq(swarm)?(\s|$)`, "SIDEKIQ_REDIS_URL")
	search.Redirect, search.Defaults = "REDIS_PROVIDER", map[string]string{"namespace": "SPILLWAY_REDIS_NAMESPACE"}
	search.Guess, search.Queues = true, queueOptions
	return kind.Source{InRedis: true, Defaults: defaultURL, WebhookDBPrefix: webhookDBPrefix, Search: search}
}

// queueOptions reads options such as "-q critical,2", where the number is a weight.
func queueOptions(words []string) []string {
	queues := kind.OptionValues(words, "-q", "--queue")
	for i := range queues {
		queues[i], _, _ = strings.Cut(queues[i], ",")
	}
	return queues
}

// defaultURL finds Redis as Sidekiq does: REDIS_PROVIDER names a variable.
func defaultURL(s setting.Section, env setting.Env) (setting.Section, error) {
	if s.Has("url") {
		return s, nil
	}
	names := []string{"REDIS_URL"}
	if name := env.Get("REDIS_PROVIDER"); strings.Contains(name, ":") {
		return s, setting.Invalid("REDIS_PROVIDER", secret.URL(name), "the name of the variable that holds the URL, such as REDISCLOUD_URL")
	} else if name != "" {
		names = []string{name, "REDIS_URL"}
	}
	return s.WithDefault("url", env.First(names...).Or("redis://127.0.0.1:6379/0")), nil
}

func webhookDBPrefix(s setting.Section) string {
	const prefix = "amigo/autoscaler/"
	if namespace := kind.Text(s, "namespace"); namespace != "" {
		return namespace + ":" + prefix
	}
	return prefix
}
