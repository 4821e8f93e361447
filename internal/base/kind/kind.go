// Package kind is how a kind of source or provider describes itself, so that
// nothing outside its folder has to know it by name. A description needs only the
// settings that it reads, and so works in a process that has no credentials.
package kind

import (
	"regexp"
	"time"

	"github.com/spillway/spillway/internal/base/setting"
)

// A Source describes a kind of source. The zero value suits most.
type Source struct {
	// Defaults, if set, adds defaults from the environment to its settings.
	Defaults func(setting.Section, setting.Env) (setting.Section, error)
	// InRedis says that its settings url and insecure_skip_verify name a Redis.
	InRedis bool
	// RedisURL is for a kind that is in a Redis only with some settings. It returns that
	// Redis's URL as the state store takes it, or "". Where there is one, InRedis holds.
	RedisURL func(setting.Section) string
	// Limiters says that it reports limiters, and no queues.
	Limiters bool
	// SlotsPerQueue says that a worker has slots of its own for each queue.
	SlotsPerQueue bool
	// Coarse says that what it shows of the workers does not tell how much more they could do.
	// That goes without saying if its queues have no times, or counters of their own.
	Coarse bool
	// BlindToRunningJobs, if set, says why a source with these settings cannot show
	// whether a worker is idle, or returns "" if it may.
	BlindToRunningJobs func(setting.Section) string
	// WebhookDBPrefix is set if WebhookDB's autoscaler reads this kind too. It returns
	// the prefix of that autoscaler's keys.
	WebhookDBPrefix func(setting.Section) string
	// Search is the zero value for a kind that the environment cannot show.
	Search Search
}

// A Provider describes a kind of provider. The zero value suits most.
type Provider struct {
	// Defaults, if set, adds defaults to the settings of the named target's provider.
	Defaults func(s setting.Section, target string, env setting.Env) setting.Section
	// Pool, if set, describes the pool that the settings name. It leaves it to the
	// provider's constructor to report wrong ones.
	Pool func(setting.Section) Pool
	// LogsOnly says that there is no provider, and that decisions are only logged.
	LogsOnly bool
	// Search is the zero value for a kind that cannot list its pools.
	Search PoolSearch
}

// A Pool describes the workers that one provider acts on.
type Pool struct {
	// Name follows the kind in the key of the target's stored state, so its form must
	// never change. It may be empty.
	Name string
	// Local says that the workers live and die with this process.
	Local bool
	// Unconfigured says that a required setting is missing. That is no error while
	// scaling is disabled.
	Unconfigured bool
	// NeverEmpty says that the platform has no count of 0.
	NeverEmpty bool

	// OwnNames matches the names of its workers, and PlatformNames those of any pool on
	// the same platform. Both are nil if its workers cannot be told by name.
	OwnNames, PlatformNames *regexp.Regexp
	// RateLimits space out the reads of its count.
	RateLimits []RateLimit
	// HealthLimit, if set, spaces out the questions about which of its workers are alive.
	HealthLimit RateLimit
	// WebhookDBKey is set if WebhookDB's autoscaler could have scaled it. It is the key,
	// after the source's prefix, of the count from before an event.
	WebhookDBKey string
}

// A RateLimit is shared by the pools that name the same Scope. Together they are read
// at most once in each Interval.
type RateLimit struct {
	Scope    string
	Interval time.Duration
}

// Text returns a setting for a description, or "" if it cannot be read.
func Text(s setting.Section, key string) string {
	text, _ := s.Text(key) // The kind's constructor reports the error.
	return text
}

// A WorkerRunner is a provider that knows its workers' processes.
type WorkerRunner interface {
	RunsWorker(name string, pid int) bool
}
