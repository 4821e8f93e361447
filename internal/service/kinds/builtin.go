package kinds

import (
	"log/slog"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/bullmq"
	"github.com/spillway/spillway/exporter/delayedjob"
	"github.com/spillway/spillway/exporter/goodjob"
	"github.com/spillway/spillway/exporter/oban"
	"github.com/spillway/spillway/exporter/overload/report"
	"github.com/spillway/spillway/exporter/pgboss"
	"github.com/spillway/spillway/exporter/river"
	"github.com/spillway/spillway/exporter/rq"
	"github.com/spillway/spillway/exporter/sidekiq"
	"github.com/spillway/spillway/exporter/solidqueue"
	"github.com/spillway/spillway/exporter/sqlquery"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/command"
	"github.com/spillway/spillway/scaler/heroku"
	"github.com/spillway/spillway/scaler/httpapi"
	"github.com/spillway/spillway/scaler/kubernetes"
	"github.com/spillway/spillway/scaler/process"
)

// Builtin returns the kinds that Spillway ships.
func Builtin() Set {
	return Set{
		Sources: map[string]func(setting.Section) (exporter.Source, error){
			"sidekiq":     Source(sidekiq.New),
			"rq":          Source(rq.New),
			"bullmq":      Source(bullmq.New),
			"delayed_job": Source(delayedjob.New),
			"river":       Source(river.New),
			"pg_boss":     Source(pgboss.New),
			"solid_queue": Source(solidqueue.New),
			"good_job":    Source(goodjob.New),
			"oban":        Source(oban.New),
			"sql":         Source(sqlquery.New),
			"overload":    Source(report.New),
		},
		Providers: map[string]func(setting.Section, *slog.Logger) (scaler.Provider, error){
			"heroku":     Provider(heroku.New),
			"process":    Provider(process.New),
			"kubernetes": Provider(kubernetes.New),
			"command":    Provider(command.New),
			"http":       Provider(httpapi.New),
		},
	}
}
