package config

import (
	"maps"
	"reflect"
	"slices"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/kinds"
	"github.com/spillway/spillway/internal/service/notify"
	"github.com/spillway/spillway/internal/service/store"
	"github.com/spillway/spillway/scaler"
)

// Schema describes the file for editors, from the types that it is decoded into. It knows
// keys and the types of their values. Only loading the file finds all that can be wrong.
func Schema(known kinds.Set, describe setting.Describer) *setting.Schema {
	of := func(t reflect.Type) *setting.Schema { return setting.SchemaOf(t, describe) }

	sources := map[string]*setting.Schema{}
	for name, k := range known.Sources {
		sources[name] = of(k.Settings)
		maps.Copy(sources[name].Properties, of(reflect.TypeFor[readSettings]()).Properties)
	}
	providers := map[string]*setting.Schema{}
	for name, k := range known.Providers {
		providers[name] = of(k.Settings)
	}
	source, provider := byKind("The kind of job system.", sources), byKind("The kind of platform. With log, decisions are only logged.", providers)
	source.Type, source.Required = []string{"object"}, []string{"kind"}
	provider.If, provider.Then = &setting.Schema{MinProperties: 1}, &setting.Schema{Required: []string{"kind"}}

	policy := of(reflect.TypeFor[scaler.Policy]())
	narrowKind(policy, "step", "rate")
	policy.If, policy.Then = hasKind("rate"), &setting.Schema{Required: []string{"max_workers"}}

	receiver, budget := of(reflect.TypeFor[notify.Settings]()), of(reflect.TypeFor[budgetSettings]())
	narrowKind(receiver, notify.Kinds()...)
	receiver.Required, budget.Required = []string{"kind"}, []string{"limit", "per_worker"}

	target := of(reflect.TypeFor[targetSettings]())
	fill(target, map[string]*setting.Schema{"provider": provider, "policy": policy})
	file := of(reflect.TypeFor[top]())
	fill(file, map[string]*setting.Schema{
		"state": of(reflect.TypeFor[store.Config]()), "sources": byName(source), "targets": byName(target),
		"notifications": byName(receiver), "budgets": byName(budget),
	})
	file.Dialect, file.Title = "http://json-schema.org/draft-07/schema#", "Spillway's configuration file"
	return file
}

// fill gives a struct's undecoded sections their schemas.
func fill(s *setting.Schema, sections map[string]*setting.Schema) {
	for key, section := range sections {
		section.Description = s.Properties[key].Description
		s.Properties[key] = section
	}
}

func byName(entry *setting.Schema) *setting.Schema {
	return &setting.Schema{Type: []string{"object", "null"}, PropertyNames: &setting.Schema{Pattern: validName.String()}, AdditionalProperties: entry}
}

// byKind is a section whose other keys depend on its kind.
func byKind(description string, settings map[string]*setting.Schema) *setting.Schema {
	names := slices.Sorted(maps.Keys(settings))
	s := &setting.Schema{Type: []string{"object", "null"}, Properties: map[string]*setting.Schema{"kind": setting.OneOf(description, names)}}
	for _, name := range names {
		if own := settings[name]; own.Properties != nil { // A type that decodes itself has none.
			own.Properties["kind"] = &setting.Schema{Description: description}
			s.AllOf = append(s.AllOf, &setting.Schema{If: hasKind(name), Then: own})
		}
	}
	return s
}

func hasKind(name string) *setting.Schema {
	return &setting.Schema{Type: []string{"object"}, Required: []string{"kind"}, Properties: map[string]*setting.Schema{"kind": {Enum: []string{name}}}}
}

func narrowKind(s *setting.Schema, names ...string) {
	s.Properties["kind"] = setting.OneOf(s.Properties["kind"].Description, names)
}
