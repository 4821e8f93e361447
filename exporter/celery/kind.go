package celery

import (
	"regexp"

	"github.com/spillway/spillway/exporter/internal/rabbitread"
	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/setting"
)

// Kind describes this kind of source to Spillway's own commands.
func Kind() kind.Source {
	return kind.Source{Defaults: defaultURL, Search: search(), RedisURL: inRedis, Coarse: true, BlindToRunningJobs: func(setting.Section) string {
		return "Celery's broker does not record which tasks are running"
	}}
}

func search() kind.Search {
	// "worker" must be the subcommand, and not an option's value as in "celery -A worker beat".
	const option = `-[qC]|--(quiet|no-color|skip-checks)|-\S+=\S+|-\w\S+|(-\w|--[\w-]+)\s+\S+`
	s := kind.RedisSearch(`\bcelery(\s+(`+option+`))*\s+worker([\s"']|$)`, "CELERY_BROKER_URL", "BROKER_URL", "CLOUDAMQP_URL", "RABBITMQ_URL")
	s.Scheduler = regexp.MustCompile(`\s(-B|--beat)([\s"']|$)`)
	inRedis := kind.Schemes("redis", "rediss", "redis+socket")
	s.Fits = func(url string) bool { return inRedis(url) || rabbitread.IsAMQP(schemeOf(url)) }
	s.Queues, s.Note = kind.QueueLists("-Q", "--queues"), "Add acks_late: true and longest_task if any task has acks_late."
	return s
}

func defaultURL(s setting.Section, env setting.Env) (setting.Section, error) {
	return s.WithDefault("url", env.First("CELERY_BROKER_URL")), nil
}

func inRedis(s setting.Section) string {
	// New reports a wrong URL.
	url, _ := redisURL(Config{URL: kind.Text(s, "url"), MasterName: kind.Text(s, "master_name"), SentinelPassword: kind.Text(s, "sentinel_password")})
	return url
}
