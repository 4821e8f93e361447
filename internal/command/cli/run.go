package cli

import (
	"context"
	"slices"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/app"
)

func defineRun(cmd *kingpin.CmdClause, p *program) func(context.Context) error {
	opts := &app.Options{Exporter: true, Scaler: true}
	cmd.Flag("evaluator", "Who runs the rules: embedded, external (your Prometheus), or failover (embedded while your Prometheus is silent). ($SPILLWAY_EVALUATOR)").
		Default(p.Env.First("SPILLWAY_EVALUATOR").Or(app.Embedded).Text).StringVar(&opts.Evaluator)
	return defineServer(cmd, p, opts)
}

func defineExporter(cmd *kingpin.CmdClause, p *program) func(context.Context) error {
	return defineServer(cmd, p, &app.Options{Exporter: true, Evaluator: app.External})
}

func defineScaler(cmd *kingpin.CmdClause, p *program) func(context.Context) error {
	return defineServer(cmd, p, &app.Options{Scaler: true, Evaluator: app.External})
}

// newApp completes opts from the process, and loads the configuration.
func (p *program) newApp(opts app.Options) (*app.App, error) {
	evaluator := setting.Word(opts.Evaluator)
	if !slices.Contains([]string{app.Embedded, app.External, app.Failover}, evaluator) {
		return nil, setting.Invalid("--evaluator or SPILLWAY_EVALUATOR", opts.Evaluator, "embedded, external or failover")
	}
	opts.Evaluator, opts.ConfigFile, opts.Env, opts.Hostname = evaluator, p.configFile, p.Env, p.Hostname
	opts.Kinds, opts.Logger, opts.Now = p.Kinds, p.logger, time.Now
	return app.New(opts)
}

func defineServer(cmd *kingpin.CmdClause, p *program, opts *app.Options) func(context.Context) error {
	web := defineWeb(cmd, p, p.Env.First("PORT").Or(defaultPort).Text)
	if opts.Scaler {
		cmd.Flag("dry-run", "Decide and log, but write to no provider and no state.").BoolVar(&opts.DryRun)
	}
	return func(ctx context.Context) error {
		opts.LocalURL = web.localURL()
		a, err := p.newApp(*opts)
		if err != nil {
			return err
		}
		defer a.Close()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		if err := web.listen(); err != nil {
			return err
		}
		if err := a.Start(ctx); err != nil {
			return err
		}

		served := make(chan error, 1)
		go func() { served <- web.serve(ctx, a.Handler()) }()
		for {
			select {
			case <-p.Hangup:
				_ = a.Reload() // It logs the error.
			case err := <-served:
				return err
			}
		}
	}
}
