package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/command/check"
	"github.com/spillway/spillway/internal/service/app"
)

func defineCheck(cmd *kingpin.CmdClause, p *program) func(context.Context) error {
	prometheusURL := cmd.Flag("prometheus-url", "Also check that this Prometheus scrapes the targets, and has the current rules.").PlaceHolder("URL").String()
	evaluator := cmd.Flag("evaluator", "As for run. The default is external with --prometheus-url, and else embedded. ($SPILLWAY_EVALUATOR)").
		PlaceHolder("NAME").Default(p.Env.Get("SPILLWAY_EVALUATOR")).String()
	bootText := cmd.Flag("boot-time", "How long a new worker takes to start its first job. The default is what Spillway has measured.").PlaceHolder("TIME").String()
	return func(ctx context.Context) error {
		bootTime, err := setting.Duration("--boot-time", cmp.Or(*bootText, "0"))
		if err != nil {
			return err
		}
		findings, err := p.check(ctx, *evaluator, *prometheusURL, bootTime)
		if err != nil {
			return err
		}
		_, err = fmt.Fprint(p.Stdout, findings.Text())
		return cmp.Or(err, findings.Err())
	}
}

func (p *program) check(ctx context.Context, evaluator, prometheusURL string, bootTime time.Duration) (check.Findings, error) {
	if prometheusURL != "" {
		evaluator = cmp.Or(evaluator, app.External)
	}
	if !p.logger.Enabled(ctx, slog.LevelDebug) {
		p.logger = slog.New(slog.DiscardHandler) // The log would repeat the findings.
	}
	a, err := p.newApp(app.Options{Exporter: true, Scaler: true, Rehearsal: true, Evaluator: cmp.Or(evaluator, app.Embedded)})
	if err != nil {
		return check.BadConfiguration(err), nil
	}
	defer a.Close()
	rehearsal, err := a.Rehearse(ctx)
	if err != nil {
		return nil, err
	}
	findings := check.Rehearsal(rehearsal, p.configFile, bootTime)
	if prometheusURL != "" {
		findings = append(findings, check.Prometheus(ctx, prometheusURL, rehearsal.Config.Targets)...)
	}
	return findings, nil
}
