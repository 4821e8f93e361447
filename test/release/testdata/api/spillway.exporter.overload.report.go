// Code generated from the release by test/release. DO NOT EDIT.

package report

import context "context"
import exporter "github.com/spillway/spillway/exporter"
import overload "github.com/spillway/spillway/exporter/overload"
import slog "log/slog"

type Config struct {
	URL                string
	InsecureSkipVerify bool
}

func New(c Config) (exporter.Source, error)

func NewReporter(c ReporterConfig, limiters ...*overload.Limiter) (*Reporter, error)

type Reporter struct {
}

func (*Reporter) Run(ctx context.Context)

type ReporterConfig struct {
	URL                string
	InsecureSkipVerify bool
	Replica            string
	Logger             *slog.Logger
}
