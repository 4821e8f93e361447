// Package setup is the command init. It writes a configuration from what the environment
// names, and changes nothing. It knows no kind by name: each describes how it is found.
package setup

import (
	"context"
	"fmt"
	"time"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/internal/service/kinds"
)

const (
	// patience bounds each wait for a server.
	patience = 20 * time.Second
	// draftName is that of a source or a target which is only being tried.
	draftName = "draft"
)

// Options are the environment and the flags of init.
type Options struct {
	Env   setting.Env
	Kinds kinds.Set

	URLVariables     []string
	Source, Provider string
	// The settings are each KEY=VALUE, and the pools NAME or NAME=QUEUE,QUEUE.
	SourceSettings, ProviderSettings, Pools []string
	// Search ignores WebhookDB's variables, as any other flag does.
	Search bool
}

// A Result is a configuration file, and what it lacks.
type Result struct {
	File string
	// Gaps are what could not be found. The file's first comment has them too.
	Gaps []string
	// Unreadable says that no job system was found, and that a server did not answer.
	Unreadable bool
}

// A survey is what has been found so far.
type survey struct {
	Result
	request
	sources []*source
	// pools are all that the platform has. Those with a source become targets.
	pools []*pool
}

func (s *survey) gap(format string, args ...any) {
	s.Gaps = append(s.Gaps, fmt.Sprintf(format, args...))
}

// Write returns the configuration. Only a wrong flag or variable is an error.
func Write(ctx context.Context, opts Options) (Result, error) {
	r, err := parseFlags(opts)
	if err != nil {
		return Result{}, err
	}
	if !r.hasFlags() && hasWebhookDBVariables(opts.Env) {
		return fromWebhookDB(opts.Env, opts.Kinds)
	}
	s := &survey{request: r}
	if err := s.findPools(ctx); err != nil {
		return Result{}, err
	}
	if err := s.findSources(ctx); err != nil {
		return Result{}, err
	}
	s.matchPools()
	if s.File, err = s.render(ctx); err != nil {
		return Result{}, err
	}
	if _, err := config.Parse([]byte(s.File), s.Env, s.Kinds); err != nil {
		return Result{}, fmt.Errorf("the file would not load: %w", err)
	}
	return s.Result, ctx.Err()
}

// load reads a draft as Spillway would, so that its parts get their kinds' defaults and descriptions.
func (s *survey) load(section, name string, entry mapping) (*config.Config, error) {
	text, err := mapping{{key: section, value: mapping{{key: name, value: entry}}}}.document(nil)
	if err != nil {
		return nil, err
	}
	return config.Parse([]byte(text), s.Env, s.Kinds)
}
