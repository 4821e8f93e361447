// Package testenv starts the real programs that tests run against. Everything
// listens on loopback, and ends with the test that started it.
package testenv

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"
)

// packageDir is where a test begins, before any t.Chdir. The paths of source files
// would not do, since -trimpath removes them.
var packageDir, _ = os.Getwd()

// Root returns the directory of the main go.mod.
func Root() string {
	for dir := packageDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "internal", "testenv")); err == nil {
			return dir
		}
	}
	panic("the test does not run within the repository")
}

// Eventually waits until ok holds, and fails the test after the timeout.
func Eventually(t testing.TB, timeout time.Duration, what string, ok func() bool) {
	t.Helper()
	deadline := time.Now().Add(timeout)
	for pause := 2 * time.Millisecond; !ok(); pause = min(2*pause, 20*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s", timeout, what)
		}
		time.Sleep(pause)
	}
}

// A Process is a program that a test started.
type Process struct {
	cmd  *exec.Cmd
	out  Buffer
	done chan struct{}
}

// Start runs cmd until the test ends, and logs the end of its output if the
// test failed.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.out, &p.out
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait()
		close(p.done)
	}()
	t.Cleanup(func() {
		p.Stop()
		if out := p.Output(); t.Failed() {
			t.Logf("%s printed:\n%s", filepath.Base(cmd.Path), out[max(0, len(out)-6000):])
		}
	})
	return p
}

// Pid returns the process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Output returns all that the process has printed.
func (p *Process) Output() string { return p.out.String() }

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Signal sends sig, unless the process has ended.
func (p *Process) Signal(sig os.Signal) { _ = p.cmd.Process.Signal(sig) }

// Kill ends the process at once, and waits for it.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.done
}

// Stop asks the process to end, and kills it after 15 seconds.
func (p *Process) Stop() {
	p.Signal(syscall.SIGTERM)
	select {
	case <-p.done:
	case <-time.After(15 * time.Second):
		p.Kill()
	}
}

// WaitListening waits until addr accepts connections.
func (p *Process) WaitListening(t testing.TB, addr string) {
	t.Helper()
	Eventually(t, time.Minute, filepath.Base(p.cmd.Path)+" to listen on "+addr, func() bool {
		select {
		case <-p.done:
			t.Fatalf("%s ended before it listened", p.cmd.Path)
		default:
		}
		conn, err := net.DialTimeout("tcp", addr, time.Second)
		return err == nil && conn.Close() == nil
	})
}

// A Buffer collects output from several goroutines.
type Buffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}
