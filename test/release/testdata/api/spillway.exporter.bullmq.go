// Code generated from the release by test/release. DO NOT EDIT.

package bullmq

import exporter "github.com/spillway/spillway/exporter"

type Config struct {
	URL                string
	Prefix             string
	Queues             []string
	InsecureSkipVerify bool
}

func New(cfg Config) (exporter.Source, error)
