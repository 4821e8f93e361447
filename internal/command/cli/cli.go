// Package cli defines Spillway's commands and flags.
package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/promslog"
	promslogflag "github.com/prometheus/common/promslog/flag"
	"github.com/prometheus/common/version"

	"github.com/spillway/spillway/internal/base/redisconn"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/kinds"
)

// A Process is what a command sees of the world.
type Process struct {
	Args           []string
	Env            setting.Env
	Hostname       string
	Stdout, Stderr io.Writer
	// Hangup delivers SIGHUP, and may be nil.
	Hangup <-chan os.Signal
	Kinds  kinds.Set
}

// A program is a Process with the flags that all commands share.
type program struct {
	Process
	configFile string
	// logger is set once the flags are parsed.
	logger *slog.Logger
}

// A command declares its flags, and returns what to run once they are parsed.
type command struct {
	name, help string
	define     func(*kingpin.CmdClause, *program) func(context.Context) error
}

func commands() []command {
	return []command{
		{"run", "Run the exporter and the scaler in one process.", defineRun},
		{"exporter", "Run the exporter alone. It needs no provider credentials.", defineExporter},
		{"scaler", "Run the scaler alone, for Alertmanager's webhooks.", defineScaler},
		{"rules", "Print the rule file, or an Alertmanager configuration.", defineRules},
		{"simulate", "Replay a load through the real rules and scaler.", defineSimulate},
		{"proxy", "Shed load in front of any HTTP app, to hold a latency target.", defineProxy},
		{"init", "Print a configuration for the job system and the pools that the environment names.", defineInit},
		{"check", "Test the configuration and every connection, and change nothing.", defineCheck},
		{"schema", "Print a JSON Schema of the configuration file, for editors.", defineSchema},
		{"test-notifications", "Send a test message to each receiver of notifications.", defineTestNotifications},
		{"status", "Show what a running Spillway sees and does.", defineStatus},
		{"report", "Show what each target did and cost, from a running Spillway's journal.", defineReport},
		{"pause", "Stop all changes to a target.", definePause},
		{"resume", "End a target's pause.", defineResume},
		{"pin", "Set a target's count, and hold it against the policy.", definePin},
		{"unpin", "End a target's pin.", defineUnpin},
		{"forget", "Stop reporting a target that was removed in mid-event.", defineForget},
	}
}

// Run runs a command until it is done or ctx ends, and returns the exit status.
func Run(ctx context.Context, process Process) int {
	p := &program{Process: process}
	app := kingpin.New("spillway", "Spillway scales workers to keep queue latency down, and sheds load to keep response times down.")
	// kingpin would end the process after --help or --version.
	helped := false
	app.Terminate(func(int) {
		helped = true
		app.UsageWriter(io.Discard)
	})
	app.UsageWriter(p.Stdout).ErrorWriter(p.Stderr).Version(version.Print("spillway")).HelpFlag.Short('h')
	app.Flag("config.file", "YAML configuration. Without one, WebhookDB's AUTOSCALER_ variables describe one target. ($SPILLWAY_CONFIG_FILE)").
		PlaceHolder("FILE").Default(p.Env.Get("SPILLWAY_CONFIG_FILE")).StringVar(&p.configFile)
	logging := &promslog.Config{Writer: p.Stderr}
	promslogflag.AddFlags(app, logging)

	actions := map[string]func(context.Context) error{}
	for _, c := range commands() {
		actions[c.name] = c.define(app.Command(c.name, c.help), p)
	}
	name, err := app.Parse(p.Args)
	switch {
	case helped:
		return 0
	case err != nil:
		fmt.Fprintf(p.Stderr, "spillway: %v; try --help\n", err)
		return 2
	}

	p.logger = promslog.New(logging)
	redisconn.LogTo(p.logger)
	if err := actions[name](ctx); err != nil {
		fmt.Fprintf(p.Stderr, "spillway: %v\n", err)
		return 1
	}
	return 0
}
