package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/alecthomas/kingpin/v2"

	"github.com/spillway/spillway/internal/command/setup"
	"github.com/spillway/spillway/internal/service/status"
)

func defineInit(cmd *kingpin.CmdClause, p *program) func(context.Context) error {
	opts := setup.Options{Env: p.Env, Kinds: p.Kinds}
	cmd.Flag("url-variable", "Look for jobs at the URL in this variable, and not in the usual ones. Repeat it for more.").PlaceHolder("NAME").StringsVar(&opts.URLVariables)
	cmd.Flag("source", "The kind of job system. The default is whichever is found.").PlaceHolder("KIND").StringVar(&opts.Source)
	cmd.Flag("source-setting", "A setting of that source. Write a secret as '${NAME}'. Repeat it for more.").PlaceHolder("KEY=VALUE").StringsVar(&opts.SourceSettings)
	cmd.Flag("provider", "The kind of provider. The default is whichever the environment names.").PlaceHolder("KIND").StringVar(&opts.Provider)
	cmd.Flag("provider-setting", "A setting of that provider, in which {pool} is each pool's name. Repeat it for more.").PlaceHolder("KEY=VALUE").StringsVar(&opts.ProviderSettings)
	cmd.Flag("pool", "A pool of workers, and its queues if they cannot be found. Repeat it for more.").PlaceHolder("NAME[=QUEUE,...]").StringsVar(&opts.Pools)
	cmd.Flag("search", "Look at the app even though WebhookDB's AUTOSCALER_ variables are set.").BoolVar(&opts.Search)
	return func(ctx context.Context) error {
		result, err := setup.Write(ctx, opts)
		if err != nil {
			return err
		}
		_, err = fmt.Fprint(p.Stdout, result.File)
		for _, gap := range result.Gaps {
			fmt.Fprintf(p.Stderr, "spillway: %s\n", status.Printable(gap))
		}
		if result.Unreadable {
			err = cmp.Or(err, errors.New("no job system could be read, so the file is only an outline"))
		}
		return err
	}
}
