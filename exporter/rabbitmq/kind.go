package rabbitmq

import (
	"strings"

	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/setting"
)

// Kind describes this kind of source to Spillway's own commands.
func Kind() kind.Source {
	return kind.Source{Defaults: defaultURL, SlotsPerQueue: true, Coarse: true, BlindToRunningJobs: blindToRunningJobs, Search: kind.Search{
		Variables: []string{"CLOUDAMQP_URL", "RABBITMQ_URL", "AMQP_URL"}, Fits: kind.Schemes("amqp", "amqps"), Broker: true,
		Note: "A dead-letter queue, or one that delays retries, reads as a backlog. See that no target watches one.",
	}}
}

func defaultURL(s setting.Section, env setting.Env) (setting.Section, error) {
	return s.WithDefault("url", env.First("CLOUDAMQP_URL", "RABBITMQ_URL")), nil
}

func blindToRunningJobs(s setting.Section) string {
	if strings.Trim(kind.Text(s, "concurrency"), "+0. ") == "" {
		return "it has no setting concurrency, which says that consumers acknowledge a message only after its job"
	}
	return ""
}
