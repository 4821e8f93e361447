package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	"github.com/alecthomas/kingpin/v2"

	"github.com/spillway/spillway/internal/base/secret"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/journal"
	"github.com/spillway/spillway/internal/service/status"
)

func defineReport(cmd *kingpin.CmdClause, p *program) func(context.Context) error {
	c := defineClient(cmd, p)
	since := cmd.Flag("since", "Start, within the last 30 days: a time ago, such as 24h or 7d, or a date, in UTC unless it names a zone. By default, a day before the end.").PlaceHolder("24h").String()
	until := cmd.Flag("until", "End, in the same forms. By default, now.").PlaceHolder("TIME").String()
	output := cmd.Flag("output", "Format of the report: table or json.").Default("table").String()
	name := cmd.Arg("target", "Report on this target alone.").String()
	return func(ctx context.Context) error {
		format := setting.Word(*output)
		if format != "table" && format != "json" {
			return setting.Invalid("--output", *output, "table or json")
		}
		query := url.Values{"since": {*since}, "until": {*until}, "target": {*name}}
		body, err := c.call(ctx, http.MethodGet, "/api/v1/report", query, p.Env.Get("SPILLWAY_READ_TOKEN"))
		if err != nil {
			return err
		}
		var report journal.Report
		if json.Unmarshal(body, &report) != nil || report.StepSeconds == 0 {
			return fmt.Errorf("what answers at %s is not Spillway; give its address with --url", secret.URL(c.base))
		}
		if format == "json" {
			encoder := json.NewEncoder(p.Stdout)
			encoder.SetIndent("", "  ")
			return encoder.Encode(report)
		}
		_, err = fmt.Fprint(p.Stdout, status.JournalText(report))
		return err
	}
}
