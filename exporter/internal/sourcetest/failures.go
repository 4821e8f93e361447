package sourcetest

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/testenv"
)

func failureCases() []testCase {
	hasServer := func(h Harness) bool { return h.At != nil }
	return []testCase{
		{"an unreachable server is an error", hasServer, func(c check) {
			Fails(c.t, Closing(c.t, c.At(testenv.FreeAddr(c.t))), "refused")
		}},
		{"a read ends at its deadline", hasServer, func(c check) {
			ctx, cancel := context.WithTimeout(c.t.Context(), 100*time.Millisecond)
			defer cancel()
			c.readSilentServer(ctx)
		}},
		{"a read ends when it is cancelled", hasServer, func(c check) {
			ctx, cancel := context.WithCancel(c.t.Context())
			defer time.AfterFunc(100*time.Millisecond, cancel).Stop()
			defer cancel()
			c.readSilentServer(ctx)
		}},
		{"a denied permission is an error", func(h Harness) bool { return h.Denied != nil }, func(c check) {
			c.Ready("mail", time.Minute)
			src, cause := c.Denied()
			Fails(c.t, Closing(c.t, src), cause)
		}},
		{"another system's data is an error", func(h Harness) bool { return h.WrongKind != nil }, func(c check) {
			src, cause := c.WrongKind()
			Fails(c.t, Closing(c.t, src), cause)
		}},
		{"too many queues are refused", func(h Harness) bool { return h.ManyQueues != nil }, func(c check) {
			c.ManyQueues(exporter.MaxQueues + 1)
			if _, err := c.Source.Read(c.t.Context()); !errors.Is(err, exporter.ErrTooManyQueues) {
				c.t.Errorf("got the error %v, want ErrTooManyQueues", err)
			}
		}},
	}
}

// readSilentServer reads from a server that takes connections and never answers.
// The read must end with ctx, and not by the driver's own timeout of 5 s or more.
func (c check) readSilentServer(ctx context.Context) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		c.t.Fatal(err)
	}
	src := Closing(c.t, c.At(listener.Addr().String()))
	defer func() { _ = listener.Close() }()

	var snap exporter.Snapshot
	done := make(chan error, 1)
	go func() {
		var err error
		snap, err = src.Read(ctx)
		done <- err
	}()
	<-ctx.Done()
	select {
	case err := <-done:
		requireError(c.t, snap, err, "")
	case <-time.After(4 * time.Second):
		c.t.Error("Read went on after its context had ended")
	}
}
