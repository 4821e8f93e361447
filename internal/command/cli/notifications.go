package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/internal/service/notify"
)

func defineTestNotifications(cmd *kingpin.CmdClause, p *program) func(context.Context) error {
	name := cmd.Arg("receiver", "A name under notifications. The default is all of them.").String()
	return func(ctx context.Context) error {
		receivers, err := p.receivers(*name)
		if err != nil {
			return err
		}
		var failed []string
		for _, r := range receivers {
			if err := r.Test(ctx, nil, time.Now()); err != nil {
				failed = append(failed, r.Name)
				fmt.Fprintf(p.Stdout, "FAIL  %s (%s): %v\n", r.Name, r.Kind, err)
			} else {
				fmt.Fprintf(p.Stdout, "ok    %s (%s) took the test message\n", r.Name, r.Kind)
			}
		}
		if failed != nil {
			return errors.New("the test message did not reach " + strings.Join(failed, ", "))
		}
		return nil
	}
}

// receivers returns the one of that name, or all if name is empty.
func (p *program) receivers(name string) ([]*notify.Receiver, error) {
	cfg, err := config.Load(p.configFile, p.Env, p.Kinds)
	if err != nil {
		return nil, err
	}
	for _, warning := range cfg.Warnings {
		p.logger.Warn(warning)
	}
	all, err := cfg.Receivers()
	var names []string
	for _, r := range all {
		names = append(names, r.Name)
	}
	switch i := slices.Index(names, name); {
	case err != nil:
		return nil, err
	case len(all) == 0:
		return nil, errors.New("there is no receiver: give --config.file with notifications, or set SENTRY_DSN and put sentry in AUTOSCALER_HANDLERS")
	case i >= 0:
		return all[i : i+1], nil
	case name != "":
		return nil, fmt.Errorf("no receiver has that name: want one of %s", strings.Join(names, ", "))
	}
	return all, nil
}
