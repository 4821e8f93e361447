package cli

import (
	"context"
	"fmt"

	"github.com/alecthomas/kingpin/v2"

	"github.com/spillway/spillway/internal/base/secret"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/manual"
	"github.com/spillway/spillway/rules"
)

func defineRules(cmd *kingpin.CmdClause, p *program) func(context.Context) error {
	alertmanager := cmd.Flag("alertmanager", "Print a whole Alertmanager configuration instead.").Bool()
	webhookURL := cmd.Flag("webhook-url", "Where Alertmanager reaches the scaler.").Default("http://localhost:" + defaultPort + "/webhook").String()
	tokenFile := cmd.Flag("token-file", "File from which Alertmanager reads SPILLWAY_WEBHOOK_TOKEN.").Default("/etc/alertmanager/spillway-token").String()
	runbookBase := cmd.Flag("runbook-base-url", "Where people reach Spillway, for the alerts' links to runbooks. ($"+manual.BaseVariable+")").
		Default(p.Env.First(manual.BaseVariable).Or(string(manual.DefaultBase)).Text).String()
	return func(context.Context) error {
		base, err := manual.ParseBase("--runbook-base-url or "+manual.BaseVariable, *runbookBase)
		if err != nil {
			return err
		}
		text := base.Rebase(rules.File())
		if *alertmanager {
			u, err := secret.ParseURL(*webhookURL)
			if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil {
				return setting.Invalid("--webhook-url", secret.URL(*webhookURL), "http://host:port/webhook, or https, with no password")
			}
			if u.Path == "" || u.Path == "/" {
				u.Path = "/webhook"
			}
			text = rules.AlertmanagerConfig(u.String(), *tokenFile)
		}
		_, err = fmt.Fprint(p.Stdout, text)
		return err
	}
}
