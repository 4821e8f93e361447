// Package celery measures the queues of Celery for Python, on Redis or on RabbitMQ.
package celery

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/rabbitread"
	"github.com/spillway/spillway/internal/base/setting"
)

// Config says where Celery's broker is. Most of it repeats the application's own settings.
type Config struct {
	// URL is Celery's broker_url. It is required.
	URL string `yaml:"url"`
	// InsecureSkipVerify accepts any TLS certificate, such as Heroku's.
	InsecureSkipVerify bool `yaml:"insecure_skip_verify"`
	// AcksLate says that some or all tasks are acknowledged after they have run.
	AcksLate bool `yaml:"acks_late"`
	// LongestTask is the longest that such a task runs. One that a worker holds for longer has had to wait.
	LongestTask time.Duration `yaml:"longest_task"`

	// ManagementURL is that of RabbitMQ's management API. The default is its usual port on URL's host.
	ManagementURL string `yaml:"management_url"`

	// These are the options of the same names in broker_transport_options, for Redis.
	GlobalKeyprefix string `yaml:"global_keyprefix"`
	Sep             string `yaml:"sep"`
	UnackedKey      string `yaml:"unacked_key"`
	UnackedIndexKey string `yaml:"unacked_index_key"`
	MasterName      string `yaml:"master_name"`
	// SentinelPassword is the password in its sentinel_kwargs.
	SentinelPassword string `yaml:"sentinel_password"`
}

// New returns a source that is also an io.Closer. It does not connect yet.
func New(cfg Config) (exporter.Source, error) {
	if cfg.LongestTask < 0 || cfg.LongestTask > 0 && !cfg.AcksLate {
		return nil, setting.Invalid("longest_task", cfg.LongestTask, "a time above 0, and only with acks_late: true")
	}
	if !rabbitread.IsAMQP(schemeOf(cfg.URL)) {
		url, err := redisURL(cfg)
		if err != nil {
			return nil, err
		}
		if cfg.ManagementURL != "" {
			return nil, errors.New("management_url is for RabbitMQ, but url names a Redis")
		}
		return newRedisSource(url, cfg)
	}

	forRedis := map[string]string{
		"global_keyprefix": cfg.GlobalKeyprefix, "sep": cfg.Sep, "unacked_key": cfg.UnackedKey,
		"unacked_index_key": cfg.UnackedIndexKey, "master_name": cfg.MasterName, "sentinel_password": cfg.SentinelPassword,
	}
	for _, name := range slices.Sorted(maps.Keys(forRedis)) {
		if forRedis[name] != "" {
			return nil, fmt.Errorf("%s is for Redis, but url names a RabbitMQ", name)
		}
	}
	return rabbitread.New(rabbitread.Options{
		URL: cfg.URL, ManagementURL: cfg.ManagementURL, InsecureSkipVerify: cfg.InsecureSkipVerify, HoldsFutureJobs: true,
	})
}
