package cli

import (
	"context"

	"github.com/alecthomas/kingpin/v2"

	"github.com/spillway/spillway/internal/command/schema"
)

func defineSchema(_ *kingpin.CmdClause, p *program) func(context.Context) error {
	return func(context.Context) error {
		text, err := schema.JSON(p.Kinds)
		if err == nil {
			_, err = p.Stdout.Write(text)
		}
		return err
	}
}
