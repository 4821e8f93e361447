// Code generated from the release by test/release. DO NOT EDIT.

package sqlquery

import exporter "github.com/spillway/spillway/exporter"
import time "time"

type Config struct {
	URL              string
	Query            string
	StatementTimeout time.Duration
}

func New(cfg Config) (exporter.Source, error)
