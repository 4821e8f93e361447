package demo_test

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/command/demo"
	"github.com/spillway/spillway/internal/testenv"
)

func TestTour(t *testing.T) {
	binary := testenv.Build(t, "./cmd/spillway-demo")

	t.Run("tells the whole story, and ends at Ctrl-C", func(t *testing.T) {
		t.Parallel()
		// This stands for the user's own Redis and Heroku, and takes the page's port.
		own, calls := countCalls(t)
		_, port, _ := net.SplitHostPort(own)
		cmd := exec.Command(binary, "--port", port)
		cmd.Dir = t.TempDir()
		cmd.Env = []string{
			"TMPDIR=" + cmd.Dir, "REDIS_URL=redis://" + own, "SPILLWAY_STATE_URL=redis://" + own, "HEROKU_API_URL=http://" + own,
			"AUTOSCALER_ENABLED=false", "AUTOSCALER_HOSTNAME_REGEX=(", "SPILLWAY_CONFIG_FILE=none.yml", "SPILLWAY_READ_TOKEN=secret",
		}
		tour := testenv.Start(t, cmd)

		await := storyOf(t, tour)
		page := await(`Status page: +(http://127\.0\.0\.1:\d+/)`)
		token := await(`Token to pause: +(\w+)`)
		await(`(A burst of jobs)`)
		await(`(Spillway adds workers), from 1 to`)
		await(`(│█+) +\d+  [234] ●●`)
		testenv.Eventually(t, time.Minute, "more worker processes", func() bool { return len(workers(t, tour)) > 1 })
		await(`(Spillway removes workers), from [234] to 1`)
		await(`(A burst of web traffic)`)
		await(`(The limiter answers the excess)`)
		await(`/s +([3-9]\d)%`)

		if status, body := testenv.Get(t, page); status != http.StatusOK {
			t.Errorf("the page answers %d %s", status, body)
		}
		if status, body := testenv.Request(t, http.MethodPost, page+"api/v1/targets/worker/pause", token, ""); status != http.StatusOK {
			t.Errorf("a pause got %d %s", status, body)
		}
		running := workers(t, tour)
		tour.Signal(os.Interrupt)
		endsCleanly(t, cmd, tour)
		for _, line := range processes(t) {
			for _, pid := range running {
				if strings.Fields(line)[0] == pid {
					t.Errorf("a worker is left: %s", line)
				}
			}
		}
		if calls.Load() > 0 {
			t.Error("the demo used an address from the environment")
		}
		if files, err := os.ReadDir(cmd.Dir); err != nil || len(files) > 0 {
			t.Errorf("the demo left %v (%v)", files, err)
		}
	})

	t.Run("ends by itself", func(t *testing.T) {
		t.Parallel()
		cmd := exec.Command(binary, "--port=0", "--duration=2")
		endsCleanly(t, cmd, testenv.Start(t, cmd))
	})
}

func TestBadFlags(t *testing.T) {
	for args, want := range map[string]string{
		"--duration=soon": "--duration",
		"--duration=0":    "--duration",
		"--port=99999":    "99999",
		"worker":          "--redis-url",
		"workload --redis-url=http://:hunter2@127.0.0.1:1": "--redis-url",
	} {
		var out strings.Builder
		if status := demo.Run(t.Context(), strings.Fields(args), &out, &out); status == 0 || !strings.Contains(out.String(), want) || strings.Contains(out.String(), "hunter2") {
			t.Errorf("%s: status %d: %s", args, status, &out)
		}
	}
}

// storyOf returns a function that waits for a pattern to be printed after the
// last one, and returns its group.
func storyOf(t *testing.T, p *testenv.Process) func(pattern string) string {
	read := 0
	return func(pattern string) (group string) {
		t.Helper()
		re := regexp.MustCompile(pattern)
		testenv.Eventually(t, 2*time.Minute, pattern, func() bool {
			rest := p.Output()[read:]
			match := re.FindStringSubmatchIndex(rest)
			if match != nil {
				group, read = rest[match[2]:match[3]], read+match[1]
			}
			return match != nil
		})
		return group
	}
}

func endsCleanly(t *testing.T, cmd *exec.Cmd, p *testenv.Process) {
	t.Helper()
	select {
	case <-p.Done():
	case <-time.After(time.Minute):
		t.Fatal("the demo did not end")
	}
	_, after, found := strings.Cut(p.Output(), "The demo is over")
	if !cmd.ProcessState.Success() || !found || strings.Contains(after, "level=") {
		t.Errorf("the demo ended with %s", cmd.ProcessState)
	}
}

// processes returns the id, parent and command of each process.
func processes(t *testing.T) []string {
	t.Helper()
	out, err := exec.Command(testenv.Need(t, "ps"), "-A", "-ww", "-o", "pid=,ppid=,args=").Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

// workers returns the ids of a tour's worker processes.
func workers(t *testing.T, tour *testenv.Process) (pids []string) {
	t.Helper()
	for _, line := range processes(t) {
		if fields := strings.Fields(line); fields[1] == strconv.Itoa(tour.Pid()) && strings.Contains(line, " worker --redis-url ") {
			pids = append(pids, fields[0])
		}
	}
	if len(pids) == 0 {
		t.Fatal("no worker process is running")
	}
	return pids
}

func countCalls(t *testing.T) (addr string, calls *atomic.Int64) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	calls = new(atomic.Int64)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			calls.Add(1)
			_ = conn.Close()
		}
	}()
	return listener.Addr().String(), calls
}
