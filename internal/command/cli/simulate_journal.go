package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/spillway/spillway/internal/base/secret"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/base/sizing"
	"github.com/spillway/spillway/internal/command/sim"
	"github.com/spillway/spillway/internal/command/sim/load"
	"github.com/spillway/spillway/internal/command/sim/recorded"
	"github.com/spillway/spillway/internal/command/sim/world"
	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/internal/service/journal"
)

type journalFlags struct{ url, since, until, scale string }

func (j *journalFlags) define(cmd *kingpin.CmdClause) {
	cmd.Flag("journal.url", "Running Spillway whose journal to replay instead. It is sent SPILLWAY_READ_TOKEN, if that is set.").PlaceHolder("URL").StringVar(&j.url)
	cmd.Flag("journal.since", "Start of the part to replay: a time ago, such as 7d, or a date. By default a day before its end.").PlaceHolder("24h").StringVar(&j.since)
	cmd.Flag("journal.until", "End of that part, written in the same way. By default now.").PlaceHolder("TIME").StringVar(&j.until)
	cmd.Flag("journal.scale", "Factor for the number of jobs, such as 2.").PlaceHolder("1").StringVar(&j.scale)
}

// fromJournal returns the load that a running Spillway has seen, and takes over what it knows of the workers.
func (s *simulation) fromJournal(ctx context.Context) (load.Load, error) {
	o := &s.report.Options
	scale, err := setting.Float("--journal.scale", cmp.Or(s.journal.scale, "1"))
	switch {
	case err != nil || scale <= 0:
		return load.Load{}, setting.Invalid("--journal.scale", s.journal.scale, "a number above 0")
	case o.Web:
		return load.Load{}, errors.New("--journal.url: the journal keeps the load of queues, not of a web pool; use --prometheus.url or --trace")
	}
	traffic, err := s.journal.fetch(ctx, s.Env.Get("SPILLWAY_READ_TOKEN"))
	if err != nil {
		return load.Load{}, err
	}
	if traffic.Sources, err = s.simulatedSources(traffic.Sources); err != nil {
		return load.Load{}, err
	}
	l, notes, err := recorded.Load(traffic, scale)
	if err != nil {
		return l, fmt.Errorf("--journal.url: %w", err)
	}
	s.report.Notes = append(s.report.Notes, notes...)
	// The real pools were running when the journal began, whereas the simulated ones start at their minimum.
	if l.Length() >= time.Hour && !slices.Contains(s.typed, "--warm-up") {
		o.WarmUp = world.StartUp
	}

	for _, source := range traffic.Sources {
		s.traits = append(s.traits, source.Pools...)
	}
	if err := s.settlePools(); err != nil {
		return l, err
	}
	s.noteMissingTraits()
	return l, o.Validate()
}

// fetch joins the parts in which Spillway answers.
func (j *journalFlags) fetch(ctx context.Context, token string) (all journal.Traffic, err error) {
	c := client{base: j.url, flag: "--journal.url"}
	query := url.Values{"since": {j.since}, "until": {j.until}}
	// A month comes in 240 parts.
	for range 1000 {
		body, err := c.call(ctx, http.MethodGet, "/api/v1/load", query, token)
		if err != nil {
			return all, err
		}
		var part journal.Traffic
		if json.Unmarshal(body, &part) != nil || part.Sources == nil {
			break
		}
		all.From, all.To = cmp.Or(all.From, part.From), part.To
		for _, source := range part.Sources {
			if i := slices.IndexFunc(all.Sources, func(s journal.SourceTraffic) bool { return s.Name == source.Name }); i >= 0 {
				all.Sources[i].Steps = append(all.Sources[i].Steps, source.Steps...)
			} else {
				all.Sources = append(all.Sources, source)
			}
		}
		if part.Next == nil {
			return all, nil
		}
		query = url.Values{"since": {part.Next.Format(time.RFC3339Nano)}, "until": {part.To.Format(time.RFC3339Nano)}}
	}
	return all, fmt.Errorf("what answers at %s is not Spillway; give its address with --journal.url", secret.URL(j.url))
}

// simulatedSources picks those of the targets. A target whose source is missing would seem to have no load.
func (s *simulation) simulatedSources(all []journal.SourceTraffic) ([]journal.SourceTraffic, error) {
	var known []string
	for _, source := range all {
		known = append(known, source.Name)
	}
	for _, t := range s.targets {
		if !slices.Contains(known, t.Source) {
			return nil, fmt.Errorf("--journal.url: that Spillway does not measure the source %q of the target %s; it has %.200q", t.Source, t.Name, known)
		}
	}
	if len(s.targets) == 0 && len(all) > 1 {
		return nil, errors.New("--journal.url: that Spillway has several sources, so give its --config.file too")
	}
	return slices.DeleteFunc(all, func(source journal.SourceTraffic) bool {
		return len(s.targets) > 0 && !slices.ContainsFunc(s.targets, func(t config.Target) bool { return t.Source == source.Name })
	}), nil
}

func traitsOf(target string, all []sizing.PoolTraits) sizing.PoolTraits {
	if i := slices.IndexFunc(all, func(t sizing.PoolTraits) bool { return t.Target == target }); i >= 0 {
		return all[i]
	}
	return sizing.PoolTraits{}
}

func takeTraits(p *sim.Pool, all []sizing.PoolTraits) {
	t := traitsOf(p.Name, all)
	if t.SlotsPerWorker > 0 {
		p.Concurrency = max(int(math.Round(t.SlotsPerWorker)), 1)
	}
	if t.BootSeconds > 0 {
		p.Boot = time.Duration(math.Round(t.BootSeconds)) * time.Second
	}
}

// noteMissingTraits says which numbers of a pool are mere defaults.
func (s *simulation) noteMissingTraits() {
	var noSlots, noBoot []string
	all := s.poolNames()
	for _, name := range all {
		t := traitsOf(name, s.traits)
		if t.SlotsPerWorker == 0 && !s.givenFor("--concurrency", name, all) {
			noSlots = append(noSlots, name)
		}
		if t.BootSeconds == 0 && !s.givenFor("--boot", name, all) {
			noBoot = append(noBoot, name)
		}
	}
	if noSlots != nil {
		s.note("The threads of a worker were not measured for %s, so give them with --concurrency.", strings.Join(noSlots, ", "))
	}
	if noBoot != nil {
		s.note("The boot time was not measured for %s, so give it with --boot. A dry run starts no worker, and cannot measure it.", strings.Join(noBoot, ", "))
	}
}

func (s *simulation) givenFor(flag, pool string, all []string) bool {
	return slices.ContainsFunc(s.poolFlags, func(f poolFlag) bool {
		text, _ := f.valueFor(pool, all) // settlePools has reported any error.
		return f.name == flag && text != ""
	})
}
