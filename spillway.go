// Package spillway runs the spillway command from a program of your own, so that
// it can bring its own kinds of source and provider.
package spillway

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/prometheus/common/version"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/command/cli"
	"github.com/spillway/spillway/internal/service/kinds"
	"github.com/spillway/spillway/scaler"
)

// An Option adds a kind to those that Spillway ships.
type Option struct {
	add func(kinds.Set)
}

// WithSource adds a kind of source. C is a struct whose fields have yaml tags,
// and is filled from the source's section of the configuration file.
func WithSource[C any](kind string, open func(C) (exporter.Source, error)) Option {
	return Option{func(k kinds.Set) { kinds.AddSource(k, setting.Word(kind), open) }}
}

// WithProvider adds a kind of provider. C is as for WithSource.
func WithProvider[C any](kind string, open func(C, *slog.Logger) (scaler.Provider, error)) Option {
	return Option{func(k kinds.Set) { kinds.AddProvider(k, setting.Word(kind), open) }}
}

// Main runs the command that os.Args names, and returns its exit status.
func Main(options ...Option) int {
	known := kinds.Builtin()
	for _, o := range options {
		o.add(known)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	hangup := make(chan os.Signal, 1)
	signal.Notify(hangup, syscall.SIGHUP)
	defer signal.Stop(hangup)
	if build, ok := debug.ReadBuildInfo(); ok && version.Version == "" { // A release has it stamped.
		version.Version = versionOf(build)
	}
	hostname, _ := os.Hostname() // Without one, only a regex that allows any host matches.

	return cli.Run(ctx, cli.Process{
		Args: os.Args[1:], Env: setting.ParseEnv(os.Environ()), Hostname: hostname,
		Stdout: os.Stdout, Stderr: os.Stderr, Hangup: hangup, Kinds: known,
	})
}
