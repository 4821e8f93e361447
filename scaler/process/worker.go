package process

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// Each worker leads a process group, so that signals reach its children too.
//
// A killed Spillway can signal nobody, and Linux's parent-death signal reaches
// no grandchild. So each worker has a watchdog, which reads a pipe that only
// Spillway holds open, and stops the group when the kernel closes that pipe.
// The launcher names the group on the pipe before it becomes the worker, which
// leaves no instant at which a worker runs unwatched. The worker's arguments
// pass through "$@", and are never parsed by the shell.
const (
	shell    = "/bin/sh"
	launcher = `echo $$ >&3 && exec "$@" 3>&-`
	watchdog = `trap '' HUP INT TERM
read -r group || exit
read -r _
kill -s TERM -- "-$group"
left=$1
while kill -s 0 -- "-$group"; do
	[ $((left -= 1)) -lt 0 ] && kill -s KILL -- "-$group" && exit
	sleep 1
done`
)

// A spec says how to run one worker.
type spec struct {
	name      string
	args, env []string
	dir       string
	grace     time.Duration
	groups    *processGroups
}

// run runs one worker until it exits or ctx ends, and returns why it ended once
// its whole process group has gone.
func (s spec) run(ctx context.Context, log *slog.Logger) error {
	lifeline, dismiss, err := s.startWatchdog()
	if err != nil {
		return fmt.Errorf("start its watchdog: %w", err)
	}
	defer dismiss()

	cmd := exec.Command(shell, append([]string{"-c", launcher, "spillway-worker"}, s.args...)...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = s.env, s.dir, os.Stdout, os.Stderr
	cmd.ExtraFiles = []*os.File{lifeline}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	defer s.groups.add(cmd.Process.Pid, s.name)()
	log = log.With("pid", cmd.Process.Pid)
	log.Info("Started a worker")

	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome.
		close(exited)
	}()
	select {
	case <-ctx.Done():
		log.Info("Stopping a worker")
	case <-exited:
	}
	if !s.terminate(cmd.Process.Pid, exited) {
		log.Warn("Killing a worker that outlasted its grace period", "grace_period", s.grace)
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		<-exited
		awaitGroup(cmd.Process.Pid, time.Now().Add(time.Second))
	}
	return errors.New(cmd.ProcessState.String())
}

// startWatchdog returns the end of the pipe that keeps a new watchdog quiet.
func (s spec) startWatchdog() (lifeline *os.File, dismiss func(), err error) {
	read, lifeline, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = read.Close() }()
	cmd := exec.Command(shell, "-c", watchdog, "spillway-watchdog", strconv.Itoa(int(math.Ceil(s.grace.Seconds()))))
	cmd.Stdin, cmd.Env = read, []string{"PATH=" + os.Getenv("PATH") + ":/usr/bin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // To survive a kill of Spillway's group.
	if err := cmd.Start(); err != nil {
		_ = lifeline.Close()
		return nil, nil, err
	}
	return lifeline, func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		_ = lifeline.Close()
	}, nil
}

// terminate sends SIGTERM to a group, and reports whether it emptied in time.
// The grace is the whole group's: a wrapper script often dies at once, while
// the worker under it finishes a job.
func (s spec) terminate(group int, leaderExited <-chan struct{}) bool {
	deadline := time.Now().Add(s.grace)
	_ = syscall.Kill(-group, syscall.SIGTERM)
	select {
	case <-leaderExited:
		return awaitGroup(group, deadline)
	case <-time.After(s.grace):
		return false
	}
}

// awaitGroup reports whether a group whose leader has gone empties by the deadline.
func awaitGroup(group int, deadline time.Time) bool {
	for {
		// As process 1 of a container, Spillway inherits the members and must reap them.
		if reaped, _ := syscall.Wait4(-group, nil, syscall.WNOHANG, nil); reaped > 0 {
			continue
		}
		if syscall.Kill(-group, 0) != nil {
			return true
		}
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(25 * time.Millisecond)
	}
}
