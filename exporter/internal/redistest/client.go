package redistest

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/internal/testenv"
)

// A Client is a script around a job system's real library. It reads one JSON
// request a line, and answers each with "ok" or with what went wrong.
type Client struct {
	mu       sync.Mutex // One request at a time.
	requests *json.Encoder
	replies  *bufio.Scanner
	stderr   testenv.Buffer
}

// StartClient runs the script until the test ends. One serves many cases, since
// an interpreter is slow to start.
func StartClient(t *testing.T, cmd *exec.Cmd) *Client {
	t.Helper()
	c := &Client{}
	cmd.Stderr = &c.stderr
	stdin, stdout := Converse(t, cmd)
	c.requests, c.replies = json.NewEncoder(stdin), bufio.NewScanner(stdout)
	return c
}

// Converse runs cmd until the test ends, and returns its input and output.
func Converse(t testing.TB, cmd *exec.Cmd) (io.Writer, io.Reader) {
	t.Helper()
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return stdin, stdout
}

// A Request has the script do something to a queue, as if it were Ago earlier.
type Request struct {
	Action string
	Queue  string
	Ago    time.Duration
	// Delay is how long after that the job is due.
	Delay time.Duration
	// Options is a JSON object of the library's own options for the job.
	Options string
}

// Do has the script carry out a request on r.
func (c *Client) Do(t *testing.T, r *testenv.Redis, req Request) {
	t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	if req.Options == "" {
		req.Options = "{}"
	}
	err := c.requests.Encode(map[string]any{
		"url": r.URL, "action": req.Action, "queue": req.Queue, "payload": sourcetest.Payload,
		"ago": req.Ago.Seconds(), "delay": req.Delay.Seconds(), "options": json.RawMessage(req.Options),
	})
	if err != nil || !c.replies.Scan() || c.replies.Text() != "ok" {
		t.Fatalf("%+v: %v %s\n%s", req, err, c.replies.Text(), &c.stderr)
	}
}

// Harness returns the functions for the actions that every script has.
func (c *Client) Harness(t *testing.T, r *testenv.Redis) sourcetest.Harness {
	do := func(action, queue string, ago, delay time.Duration) {
		c.Do(t, r, Request{Action: action, Queue: queue, Ago: ago, Delay: delay})
	}
	return sourcetest.Harness{
		Ready:     func(queue string, age time.Duration) { do("add", queue, age, 0) },
		Overdue:   func(queue string, late time.Duration) { do("add", queue, late+time.Hour, time.Hour) },
		Future:    func(queue string, wait time.Duration) { do("add", queue, 0, wait) },
		Promoted:  func(queue string, created, age time.Duration) { do("promote", queue, created, created-age) },
		Retry:     func(queue string, wait time.Duration) { do("retry", queue, time.Hour, time.Hour+wait) },
		Running:   func(queue string, age time.Duration) { do("run", queue, age, 0) },
		Finished:  func(queue string) { do("finish", queue, time.Hour, 0) },
		Discarded: func(queue string) { do("discard", queue, time.Hour, 0) },
		Pause:     func(queue string) { do("pause", queue, 0, 0) },
		Schedule: func(queue string, n int, first time.Time, over time.Duration) {
			options := fmt.Sprintf(`{"jobs":%d,"first_ms":%d,"over_ms":%d}`, n, first.UnixMilli(), over.Milliseconds())
			c.Do(t, r, Request{Action: "schedule", Queue: queue, Options: options})
		},
	}
}
