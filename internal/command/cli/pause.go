package cli

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/alecthomas/kingpin/v2"
)

func definePause(cmd *kingpin.CmdClause, p *program) func(context.Context) error {
	query := url.Values{"for": {""}}
	cmd.Flag("for", "Resume by itself after this long, such as 2h.").PlaceHolder("DURATION").StringVar(&query["for"][0])
	return defineChange(cmd, p, query, "paused")
}

func defineResume(cmd *kingpin.CmdClause, p *program) func(context.Context) error {
	return defineChange(cmd, p, nil, "resumed")
}

func defineForget(cmd *kingpin.CmdClause, p *program) func(context.Context) error {
	return defineChange(cmd, p, nil, "forgotten")
}

// defineChange defines a command that posts to the target's route of its own name.
func defineChange(cmd *kingpin.CmdClause, p *program, query url.Values, done string) func(context.Context) error {
	c := defineClient(cmd, p)
	target := cmd.Arg("target", "The target's name.").Required().String()
	return func(ctx context.Context) error {
		path := "/api/v1/targets/" + url.PathEscape(*target) + "/" + cmd.FullCommand()
		if _, err := c.call(ctx, http.MethodPost, path, query, p.Env.Get("SPILLWAY_WEBHOOK_TOKEN")); err != nil {
			return err
		}
		_, err := fmt.Fprintf(p.Stdout, "%s is %s.\n", *target, done)
		return err
	}
}
