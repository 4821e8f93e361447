package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/alecthomas/kingpin/v2"

	"github.com/spillway/spillway/internal/base/secret"
	"github.com/spillway/spillway/internal/service/status"
)

func defineStatus(cmd *kingpin.CmdClause, p *program) func(context.Context) error {
	c := defineClient(cmd, p)
	asJSON := cmd.Flag("json", "Print the JSON of GET /api/v1/targets.").Bool()
	name := cmd.Arg("target", "Show this target alone, with its queues and recent decisions.").String()
	return func(ctx context.Context) error {
		body, err := c.call(ctx, http.MethodGet, "/api/v1/targets", nil, p.Env.Get("SPILLWAY_READ_TOKEN"))
		if err != nil {
			return err
		}
		var report status.Report
		if json.Unmarshal(body, &report) != nil || report.Mode == "" {
			return fmt.Errorf("what answers at %s is not Spillway; give its address with --url", secret.URL(c.base))
		}
		if *name != "" {
			report.Targets = slices.DeleteFunc(report.Targets, func(t status.Target) bool { return t.Name != *name })
			if len(report.Targets) == 0 {
				return fmt.Errorf("no target is named %q; leave the name out to list them", *name)
			}
		}
		if *asJSON {
			encoder := json.NewEncoder(p.Stdout)
			encoder.SetIndent("", "  ")
			return encoder.Encode(report)
		}
		_, err = fmt.Fprint(p.Stdout, report.Text(len(report.Targets) == 1))
		return err
	}
}
