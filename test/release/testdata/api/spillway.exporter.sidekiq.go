// Code generated from the release by test/release. DO NOT EDIT.

package sidekiq

import exporter "github.com/spillway/spillway/exporter"

type Config struct {
	URL                string
	Namespace          string
	InsecureSkipVerify bool
	SkipRunningJobs    bool
}

func New(cfg Config) (exporter.Source, error)
