// Code generated from the release by test/release. DO NOT EDIT.

package rq

import exporter "github.com/spillway/spillway/exporter"

type Config struct {
	URL                string
	InsecureSkipVerify bool
}

func New(cfg Config) (exporter.Source, error)
