package cli

import (
	"context"
	"fmt"

	"github.com/alecthomas/kingpin/v2"

	"github.com/spillway/spillway/internal/base/secret"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/rules"
)

func defineRules(cmd *kingpin.CmdClause, p *program) func(context.Context) error {
	alertmanager := cmd.Flag("alertmanager", "Print a whole Alertmanager configuration instead.").Bool()
	webhookURL := cmd.Flag("webhook-url", "Where Alertmanager reaches the scaler.").Default("http://localhost:" + defaultPort + "/webhook").String()
	tokenFile := cmd.Flag("token-file", "File from which Alertmanager reads SPILLWAY_WEBHOOK_TOKEN.").Default("/etc/alertmanager/spillway-token").String()
	return func(context.Context) error {
		text := rules.File()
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
		_, err := fmt.Fprint(p.Stdout, text)
		return err
	}
}
