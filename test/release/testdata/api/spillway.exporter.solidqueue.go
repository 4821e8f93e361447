// Code generated from the release by test/release. DO NOT EDIT.

package solidqueue

import exporter "github.com/spillway/spillway/exporter"
import time "time"

type Config struct {
	URL                   string
	Schema                string
	ProcessAliveThreshold time.Duration
	TimeZone              string
	StatementTimeout      time.Duration
}

func New(cfg Config) (exporter.Source, error)
