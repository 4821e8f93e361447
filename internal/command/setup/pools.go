package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/internal/service/status"
)

// poolPlaceholder stands for each pool's name in a provider's setting.
const poolPlaceholder = "{pool}"

// A pool is something that a platform can scale, and what is known of its workers.
type pool struct {
	kind.FoundPool
	provider    string
	description kind.Pool
	// asked says that a flag names it.
	asked bool

	// source is nil unless the pool becomes a target.
	source  *source
	workers []exporter.Worker
	// queues and excluded are globs. No queues means all.
	queues, excluded []string
	queueNote        string
}

func (s *survey) findPools(ctx context.Context) error {
	if !slices.ContainsFunc(s.providerSettings, func(s kind.Setting) bool { return strings.Contains(s.Value, poolPlaceholder) }) {
		s.listPlatforms(ctx)
	}
	listed := len(s.pools) > 0
	for _, asked := range s.asked {
		i := slices.IndexFunc(s.pools, func(p *pool) bool { return p.Name == asked.name })
		if i < 0 && listed {
			return fmt.Errorf("--pool: the platform has no %q: want one of %s", asked.name, status.Some(names(s.pools)))
		} else if i < 0 {
			p, err := s.poolFromFlags(ctx, asked.name)
			if err != nil {
				return fmt.Errorf("--provider %s: %w; give its settings with --provider-setting", s.Provider, withoutPlace(err))
			}
			i, s.pools = len(s.pools), append(s.pools, p)
		}
		s.pools[i].asked, s.pools[i].queues = true, asked.queues
	}
	if len(s.pools) == 0 && s.Provider != "" && !s.Kinds.Providers[s.Provider].LogsOnly {
		return errors.New(strings.Join(append(s.Gaps, "--provider "+s.Provider+" lists no pools: name each with --pool, and give its settings with --provider-setting"), " "))
	}
	return nil
}

// listPlatforms takes the pools of the first platform that the environment names.
func (s *survey) listPlatforms(ctx context.Context) {
	for _, ambient := range []bool{false, true} {
		for _, name := range slices.Sorted(maps.Keys(s.Kinds.Providers)) {
			search := s.Kinds.Providers[name].Search
			if search.List == nil || search.Ambient != ambient || s.Provider != "" && s.Provider != name {
				continue
			}
			if err := s.listPlatform(ctx, name, search); err != nil {
				s.gap("Could not list the pools of %s: %v.", name, withoutPlace(err))
			}
			if len(s.pools) > 0 {
				return
			}
		}
	}
}

func (s *survey) listPlatform(ctx context.Context, name string, search kind.PoolSearch) error {
	platform, err := s.providerOf(draftName, name, s.providerSettings)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	found, listErr := search.List(ctx, platform.Settings, s.Env)
	for _, f := range found {
		f.Settings = override(f.Settings, s.providerSettings...)
		described, err := s.providerOf(draftName, name, f.Settings)
		if err != nil {
			return err
		}
		s.pools = append(s.pools, &pool{FoundPool: f, provider: name, description: described.Pool})
	}
	return listErr
}

// providerOf gives a provider the defaults that it would have in the target of that name.
func (s *survey) providerOf(target, name string, settings []kind.Setting) (config.Provider, error) {
	cfg, err := s.load("targets", target, mapping{{key: "provider", value: part(name, settings)}})
	if err != nil {
		return config.Provider{}, err
	}
	return cfg.Targets[0].Provider, nil
}

// poolFromFlags asks the provider for its count.
func (s *survey) poolFromFlags(ctx context.Context, name string) (*pool, error) {
	p := &pool{FoundPool: kind.FoundPool{Name: name, Workers: 1}, provider: s.Provider}
	if s.Kinds.Providers[s.Provider].LogsOnly || s.Provider == "" {
		p.provider = ""
		return p, nil
	}
	for _, given := range s.providerSettings {
		p.Settings = append(p.Settings, kind.Setting{Key: given.Key, Value: strings.ReplaceAll(given.Value, poolPlaceholder, name)})
	}
	described, err := s.providerOf(targetName(name), s.Provider, p.Settings)
	if err != nil {
		return nil, err
	}
	p.description = described.Pool
	same := func(other *pool) bool {
		return other.description.Name == p.description.Name && !p.description.Local && slices.Equal(other.Settings, p.Settings)
	}
	if slices.ContainsFunc(s.pools, same) {
		return nil, errors.New("the pools would be one and the same: put " + poolPlaceholder + " in the setting that names a pool")
	}
	provider, err := s.Kinds.NewProvider(s.Provider, described.Settings, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	if closer, ok := provider.(io.Closer); ok {
		defer func() { _ = closer.Close() }()
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if p.Workers, err = provider.Workers(ctx); err != nil {
		p.Workers = 1
		s.gap("Could not read the count of %s, so it is taken to be 1: %v.", name, err)
	}
	return p, nil
}

func names(pools []*pool) []string {
	all := make([]string, len(pools))
	for i, p := range pools {
		all[i] = p.Name
	}
	return all
}

var notInName = regexp.MustCompile(`[^\w.-]+`)

// targetName makes a name that a target may have.
func targetName(name string) string {
	const longest = 120
	name = strings.Trim(notInName.ReplaceAllString(name, "_"), "._-")
	return cmp.Or(name[:min(len(name), longest)], "worker")
}
