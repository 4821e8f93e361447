// Package kinds turns the "kind" of a source or provider into the thing itself.
package kinds

import (
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/scaler"
)

// A Set holds the kinds that a program knows, by name.
type Set struct {
	Sources   map[string]Source
	Providers map[string]Provider
}

// A Source is a kind of source: its description, and how to make one.
type Source struct {
	kind.Source
	// Settings is the type that its section is decoded into.
	Settings reflect.Type
	open     func(setting.Section) (exporter.Source, error)
}

// A Provider is a kind of provider: its description, and how to make one.
type Provider struct {
	kind.Provider
	// Settings is the type that its section is decoded into.
	Settings reflect.Type
	open     func(setting.Section, *slog.Logger) (scaler.Provider, error)
}

// AddSource adds a kind of source, whose settings are a C. One that replaces a kind
// of the same name keeps its description.
func AddSource[C any](k Set, name string, open func(C) (exporter.Source, error)) {
	k.Sources[name] = source(open, k.Sources[name].Source)
}

// AddProvider is AddSource for a kind of provider.
func AddProvider[C any](k Set, name string, open func(C, *slog.Logger) (scaler.Provider, error)) {
	k.Providers[name] = provider(open, k.Providers[name].Provider)
}

func source[C any](open func(C) (exporter.Source, error), description kind.Source) Source {
	return Source{description, reflect.TypeFor[C](), func(s setting.Section) (exporter.Source, error) { return build(s, open) }}
}

func provider[C any](open func(C, *slog.Logger) (scaler.Provider, error), description kind.Provider) Provider {
	return Provider{description, reflect.TypeFor[C](), func(s setting.Section, logger *slog.Logger) (scaler.Provider, error) {
		return build(s, func(cfg C) (scaler.Provider, error) { return open(cfg, logger) })
	}}
}

func build[C, T any](s setting.Section, open func(C) (T, error)) (made T, err error) {
	var cfg C
	if err := setting.Decode(s, &cfg); err != nil {
		return made, err
	}
	made, err = open(cfg)
	return made, s.Wrap(err)
}

// NewSource makes a source of the named kind.
func (k Set) NewSource(name string, s setting.Section) (exporter.Source, error) {
	if open := k.Sources[name].open; open != nil {
		return open(s)
	}
	return nil, unknownKind(name, s, slices.Sorted(maps.Keys(k.Sources)))
}

// NewProvider makes a provider of the named kind. One that only logs has none.
func (k Set) NewProvider(name string, s setting.Section, logger *slog.Logger) (scaler.Provider, error) {
	if open := k.Providers[name].open; open != nil {
		return open(s, logger)
	}
	return nil, unknownKind(name, s, slices.Sorted(maps.Keys(k.Providers)))
}

func unknownKind(name string, s setting.Section, known []string) error {
	return s.Wrap(setting.Invalid("kind", name, "one of "+strings.Join(known, ", ")))
}
