// Package command scales a pool through the user's own programs.
package command

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/internal/child"
	"github.com/spillway/spillway/scaler/internal/remote"
)

// Config holds the settings of the kind "command". Each of the three commands
// is a program and its arguments, run with no shell.
type Config struct {
	// Workers prints the count.
	Workers []string `yaml:"workers"`
	// ScaleUp raises the count to $SPILLWAY_WORKERS.
	ScaleUp []string `yaml:"scale_up"`
	// ScaleDown lowers the count to $SPILLWAY_WORKERS.
	ScaleDown []string `yaml:"scale_down"`
	// Env is added to Spillway's environment, less Spillway's own tokens.
	Env map[string]string `yaml:"env"`
	// Dir is the working directory. The default is Spillway's.
	Dir string `yaml:"dir"`
	// Timeout bounds each run. The default is 10s.
	Timeout time.Duration `yaml:"timeout"`
	// RemoveBy says that ScaleDown removes the workers in $SPILLWAY_REMOVE, and how they
	// are to be named there: "host", or "process" for host:pid.
	RemoveBy string `yaml:"remove_by"`
}

// secretVariable matches a variable whose value is masked in a command's
// output. Masking a short value, such as "1", would only garble it.
var secretVariable = regexp.MustCompile(`(?is)^\w*(?:TOKEN|SECRET|PASS|KEY|CREDENTIAL|AUTH|URL|DSN)\w*=(.{6,})$`)

type provider struct {
	workers, scaleUp, scaleDown []string
	env, secrets                []string
	dir, identity               string
	timeout                     remote.Timeout
	removeBy                    remote.RemoveBy
	log                         *slog.Logger
}

// New checks cfg and returns its provider. It runs nothing.
func New(cfg Config, log *slog.Logger) (scaler.Provider, error) {
	p := &provider{dir: cfg.Dir, identity: identity(cfg), log: log}
	var errs [6]error
	p.workers, errs[0] = child.Resolve("workers", cfg.Workers, cfg.Dir)
	p.scaleUp, errs[1] = child.Resolve("scale_up", cfg.ScaleUp, cfg.Dir)
	p.scaleDown, errs[2] = child.Resolve("scale_down", cfg.ScaleDown, cfg.Dir)
	p.env, errs[3] = child.Env(cfg.Env)
	p.timeout, errs[4] = remote.NewTimeout(cfg.Timeout)
	p.removeBy, errs[5] = remote.NewRemoveBy(cfg.RemoveBy)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	for _, variable := range p.env {
		if match := secretVariable.FindStringSubmatch(variable); match != nil {
			p.secrets = append(p.secrets, strings.TrimSpace(match[1]))
		}
	}
	// Longest first, since one secret may hold another.
	slices.SortFunc(p.secrets, func(a, b string) int { return len(b) - len(a) })
	return p, nil
}

// Timeout tells the scaler how long a call may take.
func (p *provider) Timeout() time.Duration { return p.timeout.Timeout() }

func (p *provider) Workers(ctx context.Context) (int, error) {
	stdout, err := p.run(ctx, p.workers, nil)
	workers := 0
	switch {
	case err != nil:
	case stdout.overflowed:
		err = fmt.Errorf("printed more than %d bytes: want a count", remote.MaxReply)
	default:
		workers, err = remote.Count(stdout.kept.Bytes(), p.secrets...)
	}
	if err != nil {
		return 0, fmt.Errorf("the workers command: %w", err)
	}
	return workers, nil
}

func (p *provider) ScaleUp(ctx context.Context, change scaler.Change) error {
	return p.scale(ctx, "scale_up", p.scaleUp, change, nil)
}

func (p *provider) ScaleDown(ctx context.Context, change scaler.Change) error {
	return p.RemoveWorkers(ctx, change, nil)
}

func (p *provider) WorkerOf(host string, pid int) string { return p.removeBy.WorkerOf(host, pid) }

func (p *provider) RemoveWorkers(ctx context.Context, change scaler.Change, workers []string) error {
	return p.scale(ctx, "scale_down", p.scaleDown, change, workers)
}

func (p *provider) scale(ctx context.Context, action string, args []string, change scaler.Change, remove []string) error {
	stdout, err := p.run(ctx, args, []string{
		"SPILLWAY_ACTION=" + action,
		"SPILLWAY_TARGET=" + change.Target,
		"SPILLWAY_WORKERS=" + strconv.Itoa(change.Workers),
		"SPILLWAY_PREVIOUS_WORKERS=" + strconv.Itoa(change.Previous),
		"SPILLWAY_BASELINE=" + strconv.Itoa(change.Baseline),
		"SPILLWAY_DEPTH=" + strconv.Itoa(change.Depth),
		"SPILLWAY_POLICY=" + change.Policy,
		"SPILLWAY_REMOVE=" + strings.Join(remove, " "),
	})
	if err != nil {
		return fmt.Errorf("the %s command: %w", action, err)
	}
	p.log.Debug("Ran the command", "action", action, "output", remote.Excerpt(stdout.kept.String(), p.secrets...))
	return nil
}

func (p *provider) run(ctx context.Context, args, variables []string) (*output, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(p.timeout))
	defer cancel()
	var stdout, stderr output
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = slices.Concat(p.env, variables), p.dir, &stdout, &stderr
	// A child that survived the timeout could change the count long afterwards.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	// A command may leave a worker in the background, holding its output open.
	cmd.WaitDelay = time.Second

	err := cmd.Run()
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return &stdout, nil
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("stopped before it finished (timeout is %s): %w", time.Duration(p.timeout), ctx.Err())
	} else if refusal := remote.Refusal(stdout.kept.Bytes()); refusal != nil {
		err = refusal
	}
	if printed := remote.Excerpt(stderr.kept.String()+"\n"+stdout.kept.String(), p.secrets...); printed != "" {
		err = fmt.Errorf("%w: %s", err, printed)
	}
	return nil, err
}

// output keeps the start of a stream. It discards the rest, so that a command
// with much output neither blocks nor dies half way through a change.
type output struct {
	kept       bytes.Buffer
	overflowed bool
}

func (o *output) Write(p []byte) (int, error) {
	room := remote.MaxReply - o.kept.Len()
	o.overflowed = o.overflowed || len(p) > room
	o.kept.Write(p[:min(len(p), room)])
	return len(p), nil
}
