// Code generated from the release by test/release. DO NOT EDIT.

package spillway

import exporter "github.com/spillway/spillway/exporter"
import scaler "github.com/spillway/spillway/scaler"
import slog "log/slog"

func Main(options ...Option) int

type Option struct {
	_ func()
}

func WithProvider[C any](kind string, open func(C, *slog.Logger) (scaler.Provider, error)) Option {}

func WithSource[C any](kind string, open func(C) (exporter.Source, error)) Option {}
