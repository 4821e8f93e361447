package testenv

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A Sidekiq is a real Sidekiq application, whose one job sleeps.
type Sidekiq struct {
	// URL is that of its Redis.
	URL string
	// Namespace is for redis-namespace. It may be empty.
	Namespace string
	// Queue gets the jobs, and is served by the workers. Empty means "default".
	Queue string
	// WaitLog, if set, is a file in which workers note how long each job waited.
	WaitLog string
}

// Push enqueues n jobs through Sidekiq's client. Each will run for d.
func (s Sidekiq) Push(t testing.TB, n int, d time.Duration) {
	t.Helper()
	s.Schedule(t, n, d, 0)
}

// Schedule is Push for jobs that are due after delay.
func (s Sidekiq) Schedule(t testing.TB, n int, d, delay time.Duration) {
	t.Helper()
	Output(t, s.Ruby(t, sidekiqApp(), s.queue(), strconv.Itoa(n), fmt.Sprint(d.Seconds()), fmt.Sprint(delay.Seconds())))
}

// Ruby returns a command that runs Ruby with the application's environment.
func (s Sidekiq) Ruby(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	Need(t, "sidekiq")
	cmd := exec.Command(Need(t, "ruby"), args...)
	cmd.Env = append(os.Environ(), s.env()...)
	return cmd
}

// Worker returns the arguments of a worker process with that many threads, and
// the NAME=value pairs to add to its environment. On SIGTERM it gives its jobs
// five seconds, then puts them back.
func (s Sidekiq) Worker(t testing.TB, concurrency int) (argv, env []string) {
	t.Helper()
	return []string{Need(t, "sidekiq"), "-r", sidekiqApp(), "-q", s.queue(), "-c", strconv.Itoa(concurrency), "-t", "5"}, s.env()
}

// StartWorker runs a worker until the test ends.
func (s Sidekiq) StartWorker(t testing.TB, concurrency int) *Process {
	t.Helper()
	argv, env := s.Worker(t, concurrency)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), env...)
	return Start(t, cmd)
}

// Waits returns how long each job that has started so far waited, from WaitLog.
func (s Sidekiq) Waits(t testing.TB) []time.Duration {
	t.Helper()
	log, err := os.ReadFile(s.WaitLog)
	if err != nil && !os.IsNotExist(err) {
		t.Fatal(err)
	}
	var waits []time.Duration
	for line := range strings.FieldsSeq(string(log)) {
		seconds, err := strconv.ParseFloat(line, 64)
		if err != nil {
			t.Fatal(err)
		}
		waits = append(waits, time.Duration(seconds*float64(time.Second)))
	}
	return waits
}

func (s Sidekiq) queue() string { return cmp.Or(s.Queue, "default") }

func (s Sidekiq) env() []string {
	return []string{"REDIS_URL=" + s.URL, "SIDEKIQ_NAMESPACE=" + s.Namespace, "SIDEKIQ_WAIT_LOG=" + s.WaitLog}
}

func sidekiqApp() string {
	return filepath.Join(Root(), "internal", "testenv", "testdata", "sidekiq", "app.rb")
}

// Output runs cmd to its end and returns what it wrote to standard output. It
// fails the test if cmd fails.
func Output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", filepath.Base(cmd.Path), err, out, &stderr)
	}
	return string(out)
}
