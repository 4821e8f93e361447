// Package rabbitmq measures the classic and quorum queues of one RabbitMQ virtual host.
package rabbitmq

import (
	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/rabbitread"
	"github.com/spillway/spillway/internal/base/setting"
)

// maxConcurrency is the highest prefetch limit that AMQP can express.
const maxConcurrency = 65535

// Config says where the broker is.
type Config struct {
	// URL is the one that the application uses, with its virtual host. It is required.
	URL string `yaml:"url"`
	// ManagementURL is that of the management API. The default is its usual port on URL's host.
	ManagementURL string `yaml:"management_url"`
	// Concurrency is how many messages one consumer works on at once. Setting it says
	// that consumers acknowledge a message only after its job, so running jobs can be counted.
	Concurrency int `yaml:"concurrency"`
	// InsecureSkipVerify accepts any TLS certificate.
	InsecureSkipVerify bool `yaml:"insecure_skip_verify"`
}

// New returns a source that is also an io.Closer. It does not connect yet.
func New(cfg Config) (exporter.Source, error) {
	if cfg.Concurrency < 0 || cfg.Concurrency > maxConcurrency {
		return nil, setting.Invalid("concurrency", cfg.Concurrency, "the number of messages that one consumer works on at once, from 1 to 65535")
	}
	return rabbitread.New(rabbitread.Options{
		URL: cfg.URL, ManagementURL: cfg.ManagementURL, InsecureSkipVerify: cfg.InsecureSkipVerify, Concurrency: cfg.Concurrency,
	})
}
