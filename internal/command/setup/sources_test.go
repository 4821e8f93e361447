package setup

import (
	"context"
	"strings"
	"testing"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/kinds"
)

type broker struct{}

func (broker) Read(context.Context) (exporter.Snapshot, error) {
	return exporter.Snapshot{Queues: []exporter.Queue{{Name: "mail"}}}, nil
}

// Celery and RabbitMQ read a broker alike, so only names can decide, and no server is needed.
func TestCeleryOrPlainRabbitMQ(t *testing.T) {
	const url = "amqp://127.0.0.1:1"
	for _, c := range []struct {
		env           setting.Env
		command, want string
	}{
		{setting.Env{"CLOUDAMQP_URL": url}, "bin/consume", "rabbitmq"},
		{setting.Env{"AMQP_URL": url}, "bin/consume", "rabbitmq"},
		{setting.Env{"CLOUDAMQP_URL": url}, "celery -A shop worker -Q mail,news", "celery"},
		{setting.Env{"CLOUDAMQP_URL": url, "CELERY_BROKER_URL": url}, "bin/consume", "celery"},
	} {
		known := kinds.Builtin()
		for _, name := range []string{"celery", "rabbitmq"} {
			kinds.AddSource(known, name, func(struct{ URL string }) (exporter.Source, error) { return broker{}, nil })
		}
		known.Providers = map[string]kinds.Provider{"mine": {Provider: kind.Provider{Search: kind.PoolSearch{
			List: func(context.Context, setting.Section, setting.Env) ([]kind.FoundPool, error) {
				return []kind.FoundPool{{Name: "worker", Workers: 1, Command: c.command}}, nil
			},
		}}}}
		got, err := Write(t.Context(), Options{Env: c.env, Kinds: known})
		if err != nil || !strings.Contains(got.File, "jobs:\n    kind: "+c.want) || strings.Contains(got.File, "[mail, news]") != strings.Contains(c.command, "-Q") {
			t.Errorf("with %v and %q, want %s alone: %v\n%s", c.env, c.command, c.want, err, got.File)
		}
	}
}
