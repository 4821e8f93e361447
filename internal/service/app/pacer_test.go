package app

import (
	"log/slog"
	"testing"

	"github.com/spillway/spillway/internal/base/pace"
	"github.com/spillway/spillway/internal/service/kinds"
	"github.com/spillway/spillway/scaler"
)

type pacedProvider struct {
	scaler.Provider
	pacer *pace.Pacer
}

func (p *pacedProvider) SharePacer(pacer *pace.Pacer) { p.pacer = pacer }

func TestProvidersShareOnePacer(t *testing.T) {
	a := &App{opts: Options{Kinds: kinds.Builtin(), Logger: slog.New(slog.DiscardHandler)}}
	kinds.AddProvider(a.opts.Kinds, "paced", func(struct{}, *slog.Logger) (scaler.Provider, error) { return &pacedProvider{}, nil })
	for _, target := range parseTargets(t, "a: {provider: {kind: paced}}, b: {provider: {kind: paced}}") {
		p, err := a.newProvider(target)
		if err != nil {
			t.Fatal(err)
		}
		if p.(*pacedProvider).pacer != &a.pacer {
			t.Errorf("the target %s was not given the process's pacer", target.Name)
		}
	}
}
