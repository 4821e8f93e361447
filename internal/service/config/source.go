package config

import (
	"errors"
	"time"

	"github.com/spillway/spillway/internal/base/setting"
)

// externalSource is the source of a target whose latency is already in Prometheus.
const externalSource = "external"

// longestRead bounds read_interval and read_timeout. The rules shrink no pool on a
// reading that is over 65 seconds old.
const longestRead = time.Minute

// readSettings are the keys that every kind of source takes.
type readSettings struct {
	// ReadInterval is the least time between two reads, at most 1m. By default there is none.
	ReadInterval time.Duration `yaml:"read_interval"`
	// ReadTimeout is the longest that a read may take, at most 1m. The default is 20s.
	ReadTimeout time.Duration `yaml:"read_timeout"`
}

func (c *Config) parseSource(e setting.Entry) (Source, error) {
	if e.Key == externalSource {
		return Source{}, e.Wrap(errors.New("this name is taken: it means a latency that is already in Prometheus"))
	}
	name, err := e.Text("kind")
	if err != nil {
		return Source{}, err
	}
	s, err := c.source(e.Key, Part{setting.Word(name), e.Without("read_interval", "read_timeout")})
	if err != nil {
		return s, err
	}
	if s.ReadInterval, err = readTime(e.Section, "read_interval"); err != nil {
		return s, err
	}
	s.ReadTimeout, err = readTime(e.Section, "read_timeout")
	return s, err
}

// source adds its kind's description and defaults. Making it reports an unknown kind.
func (c *Config) source(name string, p Part) (s Source, err error) {
	s = Source{Name: name, Part: p, Source: c.kinds.Sources[p.Kind].Source}
	if s.Defaults != nil {
		s.Settings, err = s.Defaults(s.Settings, c.env)
	}
	if s.RedisURL != nil {
		s.InRedis = s.RedisURL(s.Settings) != ""
	}
	if s.InRedis {
		s.Settings = redisDefaults(s.Settings, c.env)
	}
	return s, err
}

func readTime(s setting.Section, key string) (time.Duration, error) {
	text, err := s.Text(key)
	if err != nil || text == "" {
		return 0, err
	}
	d, err := setting.Duration(key, text)
	if err == nil && (d <= 0 || d > longestRead) {
		err = setting.Invalid(key, text, "more than 0 seconds, and at most 1m, since nothing shrinks on an older reading")
	}
	return d, s.Wrap(err)
}
