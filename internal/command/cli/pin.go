package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/alecthomas/kingpin/v2"

	"github.com/spillway/spillway/internal/service/status"
)

func definePin(cmd *kingpin.CmdClause, p *program) func(context.Context) error {
	c := defineClient(cmd, p)
	length := cmd.Flag("for", "Unpin by itself after this long, such as 2h.").PlaceHolder("DURATION").String()
	target := cmd.Arg("target", "The target's name.").Required().String()
	count := cmd.Arg("count", "The number of workers.").Required().String()
	return func(ctx context.Context) error {
		path, query := "/api/v1/targets/"+url.PathEscape(*target)+"/pin", url.Values{"workers": {*count}, "for": {*length}}
		body, err := c.call(ctx, http.MethodPost, path, query, p.Env.Get("SPILLWAY_WEBHOOK_TOKEN"))
		if err != nil {
			return err
		}
		var reply struct {
			Note string `json:"note"`
		}
		if err := json.Unmarshal(body, &reply); err != nil {
			return fmt.Errorf("the reply is not Spillway's: %w", err)
		}
		end := "until it is unpinned"
		if *length != "" {
			end = "for " + *length
		}
		_, err = fmt.Fprintln(p.Stdout, strings.TrimSpace(fmt.Sprintf("%s is pinned at %s %s. %s", *target, *count, end, status.Printable(reply.Note))))
		return err
	}
}

func defineUnpin(cmd *kingpin.CmdClause, p *program) func(context.Context) error {
	return defineChange(cmd, p, nil, "unpinned")
}
