// Package process runs workers as child processes of Spillway.
package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"strconv"
	"sync"
	"time"

	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/internal/child"
)

// Config holds the settings of the kind "process".
type Config struct {
	// Command is one worker's program and arguments.
	Command []string `yaml:"command"`
	// Env is added to Spillway's environment, less Spillway's own tokens.
	Env map[string]string `yaml:"env"`
	// Dir is the working directory. The default is Spillway's.
	Dir string `yaml:"dir"`
	// Workers is the count to start with. The default is 1.
	Workers *int `yaml:"workers"`
	// GracePeriod is the time from SIGTERM to SIGKILL. The default is 30s.
	GracePeriod time.Duration `yaml:"grace_period"`
}

const (
	maxWorkers   = 1000
	defaultGrace = 30 * time.Second
)

type pool struct {
	spec    spec
	initial int
	log     *slog.Logger
	exits   exitLog

	mu              sync.Mutex
	started, closed bool
	wanted          []wantedWorker // Oldest first.
	added           int            // How many have ever been wanted, to number them.
	supervisors     sync.WaitGroup
}

type wantedWorker struct {
	name string
	stop context.CancelFunc
}

// New checks cfg and returns its provider. Nothing runs until the provider's
// method Start() error is called, and its Close stops every worker.
func New(cfg Config, log *slog.Logger) (scaler.Provider, error) {
	args, err := child.Resolve("command", cfg.Command, cfg.Dir)
	if err != nil {
		return nil, err
	}
	env, err := child.Env(cfg.Env)
	if err != nil {
		return nil, err
	}
	initial := 1
	if cfg.Workers != nil {
		initial = *cfg.Workers
	}
	if initial < 0 || initial > maxWorkers {
		return nil, fmt.Errorf("workers is %d: want 0 to %d", initial, maxWorkers)
	}
	if cfg.GracePeriod < 0 {
		return nil, fmt.Errorf("grace_period is %s: want a positive duration", cfg.GracePeriod)
	}
	if _, err := exec.LookPath(shell); err != nil {
		return nil, fmt.Errorf("the process provider needs a shell, to stop workers that outlive Spillway: %w", err)
	}
	return &pool{
		spec:    spec{args: args, env: env, dir: cfg.Dir, grace: cmp.Or(cfg.GracePeriod, defaultGrace), groups: &processGroups{}},
		initial: initial,
		log:     log,
	}, nil
}

// Start runs the first workers.
func (p *pool) Start() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.started || p.closed {
		return errors.New("a pool of processes starts only once")
	}
	p.started = true
	p.resize(p.initial)
	return nil
}

// Close stops all workers, and waits until they have gone.
func (p *pool) Close() error {
	p.mu.Lock()
	p.closed = true
	p.resize(0)
	p.mu.Unlock()
	p.supervisors.Wait()
	return nil
}

// Workers counts those that wait to be restarted, and not those told to stop.
func (p *pool) Workers(ctx context.Context) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return 0, ctx.Err()
	case p.closed:
		return 0, errors.New("the pool of processes is closed")
	case !p.started:
		return p.initial, nil
	}
	return len(p.wanted), nil
}

func (p *pool) ScaleUp(ctx context.Context, change scaler.Change) error {
	return p.scale(ctx, change.Workers, nil)
}

func (p *pool) ScaleDown(ctx context.Context, change scaler.Change) error {
	return p.scale(ctx, change.Workers, nil)
}

func (p *pool) scale(ctx context.Context, workers int, remove []string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !p.started || p.closed:
		return fmt.Errorf("%w: the pool of processes is not running", scaler.ErrRejected)
	case workers > maxWorkers:
		return &scaler.LimitError{Workers: maxWorkers}
	}
	p.moveToEnd(remove)
	p.resize(max(0, workers))
	return nil
}

// resize needs p.mu held.
func (p *pool) resize(workers int) {
	for len(p.wanted) < workers {
		ctx, stop := context.WithCancel(context.Background())
		p.added++
		spec := p.spec
		spec.name = "worker." + strconv.Itoa(p.added)
		p.wanted = append(p.wanted, wantedWorker{spec.name, stop})
		log := p.log.With("worker", p.added)
		run := p.exits.follow(ctx, spec.run)
		p.supervisors.Go(func() { supervise(ctx, log, run) })
	}
	for _, w := range p.wanted[workers:] {
		w.stop()
	}
	p.wanted = p.wanted[:workers]
}
