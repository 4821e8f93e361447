package kinds

import (
	"reflect"

	"github.com/spillway/spillway/exporter/bullmq"
	"github.com/spillway/spillway/exporter/celery"
	"github.com/spillway/spillway/exporter/delayedjob"
	"github.com/spillway/spillway/exporter/goodjob"
	"github.com/spillway/spillway/exporter/kafka"
	"github.com/spillway/spillway/exporter/laravel"
	"github.com/spillway/spillway/exporter/oban"
	"github.com/spillway/spillway/exporter/overload/report"
	"github.com/spillway/spillway/exporter/pgboss"
	"github.com/spillway/spillway/exporter/promquery"
	"github.com/spillway/spillway/exporter/rabbitmq"
	"github.com/spillway/spillway/exporter/resque"
	"github.com/spillway/spillway/exporter/river"
	"github.com/spillway/spillway/exporter/rq"
	"github.com/spillway/spillway/exporter/sidekiq"
	"github.com/spillway/spillway/exporter/solidqueue"
	"github.com/spillway/spillway/exporter/sqlquery"
	"github.com/spillway/spillway/exporter/sqs"
	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/scaler/command"
	"github.com/spillway/spillway/scaler/ecs"
	"github.com/spillway/spillway/scaler/fly"
	"github.com/spillway/spillway/scaler/heroku"
	"github.com/spillway/spillway/scaler/httpapi"
	"github.com/spillway/spillway/scaler/kubernetes"
	"github.com/spillway/spillway/scaler/process"
	"github.com/spillway/spillway/scaler/render"
)

// Log is the kind of provider of a target that names none.
const Log = "log"

// LogSettings are the settings of that kind.
type LogSettings struct {
	// Workers is the count that the logged decisions start from. The default is 1.
	Workers int `yaml:"workers"`
}

// Builtin returns the kinds that Spillway ships.
func Builtin() Set {
	return Set{
		Sources: map[string]Source{
			"sidekiq":     source(sidekiq.New, sidekiq.Kind()),
			"rq":          source(rq.New, rq.Kind()),
			"resque":      source(resque.New, resque.Kind()),
			"bullmq":      source(bullmq.New, bullmq.Kind()),
			"celery":      source(celery.New, celery.Kind()),
			"rabbitmq":    source(rabbitmq.New, rabbitmq.Kind()),
			"delayed_job": source(delayedjob.New, delayedjob.Kind()),
			"river":       source(river.New, river.Kind()),
			"pg_boss":     source(pgboss.New, pgboss.Kind()),
			"solid_queue": source(solidqueue.New, solidqueue.Kind()),
			"good_job":    source(goodjob.New, goodjob.Kind()),
			"laravel":     source(laravel.New, laravel.Kind()),
			"oban":        source(oban.New, oban.Kind()),
			"sql":         source(sqlquery.New, sqlquery.Kind()),
			"sqs":         source(sqs.New, sqs.Kind()),
			"kafka":       source(kafka.New, kafka.Kind()),
			"prometheus":  source(promquery.New, promquery.Kind()),
			"overload":    source(report.New, report.Kind()),
		},
		Providers: map[string]Provider{
			Log:          {Provider: kind.Provider{LogsOnly: true}, Settings: reflect.TypeFor[LogSettings]()},
			"heroku":     provider(heroku.New, heroku.Kind()),
			"ecs":        provider(ecs.New, ecs.Kind()),
			"process":    provider(process.New, process.Kind()),
			"kubernetes": provider(kubernetes.New, kubernetes.Kind()),
			"fly":        provider(fly.New, fly.Kind()),
			"render":     provider(render.New, render.Kind()),
			"command":    provider(command.New, kind.Provider{}),
			"http":       provider(httpapi.New, kind.Provider{}),
		},
	}
}
