package demo

import (
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/alicebob/miniredis/v2"
	"golang.org/x/sync/errgroup"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/app"
	"github.com/spillway/spillway/internal/service/kinds"
)

//go:embed spillway.yml
var configuration []byte

// tour runs Spillway and the workload over a Redis in this process, and prints
// what Spillway's metrics say each second.
func tour(ctx context.Context, duration time.Duration, port uint16, out io.Writer, log *slog.Logger) error {
	redis, err := miniredis.Run()
	if err != nil {
		return err
	}
	defer redis.Close()
	redisURL, token := "redis://"+redis.Addr(), rand.Text()

	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		if listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return err
		}
	}
	defer func() { _ = listener.Close() }()
	page := "http://" + listener.Addr().String() + "/"

	spillway, err := newSpillway(redisURL, token, log)
	if err != nil {
		return err
	}
	defer spillway.Close()
	ctx, cancel := context.WithTimeout(ctx, duration)
	defer cancel()
	if err := spillway.Start(ctx); err != nil {
		return err
	}
	defer serve(listener, spillway.Handler())()

	s := newScreen(out, page, token, duration)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return runWorkload(ctx, redisURL, s.caption, log) })
	group.Go(func() error {
		watch(ctx, page+"metrics", s.show, log)
		return nil
	})
	defer s.end()
	return group.Wait()
}

// newSpillway is "spillway run", with an environment of the demo's own making.
func newSpillway(redisURL, token string, log *slog.Logger) (*app.App, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "spillway-demo")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	file := filepath.Join(dir, "spillway.yml")
	if err := os.WriteFile(file, configuration, 0o600); err != nil {
		return nil, err
	}
	return app.New(app.Options{
		ConfigFile: file, Kinds: kinds.Builtin(), Logger: log, Now: time.Now,
		Env:      setting.Env{"REDIS_URL": redisURL, "DEMO_PROGRAM": self, "SPILLWAY_WEBHOOK_TOKEN": token},
		Exporter: true, Scaler: true, Evaluator: app.Embedded,
	})
}

// serve answers requests until stop is called.
func serve(listener net.Listener, handler http.Handler) (stop func()) {
	server := &http.Server{Handler: handler, ReadTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // Its clients report a failure.
	return func() { _ = server.Close() }
}
