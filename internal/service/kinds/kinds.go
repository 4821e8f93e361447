// Package kinds turns the "kind" of a source or provider into the thing itself.
package kinds

import (
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/scaler"
)

// A Set holds the kinds that a program knows.
type Set struct {
	Sources   map[string]func(setting.Section) (exporter.Source, error)
	Providers map[string]func(setting.Section, *slog.Logger) (scaler.Provider, error)
}

// Source adapts the constructor of a source, whose settings are a C.
func Source[C any](open func(C) (exporter.Source, error)) func(setting.Section) (exporter.Source, error) {
	return func(s setting.Section) (exporter.Source, error) { return build(s, open) }
}

// Provider adapts the constructor of a provider, whose settings are a C.
func Provider[C any](open func(C, *slog.Logger) (scaler.Provider, error)) func(setting.Section, *slog.Logger) (scaler.Provider, error) {
	return func(s setting.Section, logger *slog.Logger) (scaler.Provider, error) {
		return build(s, func(cfg C) (scaler.Provider, error) { return open(cfg, logger) })
	}
}

func build[C, T any](s setting.Section, open func(C) (T, error)) (made T, err error) {
	var cfg C
	if err := setting.Decode(s, &cfg); err != nil {
		return made, err
	}
	made, err = open(cfg)
	return made, s.Wrap(err)
}

// NewSource makes a configured source.
func (k Set) NewSource(p config.Part) (exporter.Source, error) {
	if open := k.Sources[p.Kind]; open != nil {
		return open(p.Settings)
	}
	return nil, unknownKind(p, slices.Collect(maps.Keys(k.Sources)))
}

// NewProvider makes a configured provider. The kind "log" has none.
func (k Set) NewProvider(p config.Part, logger *slog.Logger) (scaler.Provider, error) {
	if open := k.Providers[p.Kind]; open != nil {
		return open(p.Settings, logger)
	}
	return nil, unknownKind(p, append(slices.Collect(maps.Keys(k.Providers)), "log"))
}

func unknownKind(p config.Part, known []string) error {
	slices.Sort(known)
	return p.Settings.Wrap(setting.Invalid("kind", p.Kind, "one of "+strings.Join(known, ", ")))
}
