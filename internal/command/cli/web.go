package cli

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/exporter-toolkit/web"

	"github.com/spillway/spillway/internal/service/manual"
)

const (
	defaultPort = "10763"
	// shutdownWait is within the 30 seconds that Heroku and Kubernetes give.
	shutdownWait = 20 * time.Second
)

// A webServer serves Spillway's own routes, which httpx.NewRouter begins.
type webServer struct {
	address, configFile string
	program             *program
	listener            net.Listener
}

// defineWeb declares the --web flags, with port as the default port.
func defineWeb(cmd *kingpin.CmdClause, p *program, port string) *webServer {
	w := &webServer{program: p}
	cmd.Flag("web.listen-address", "Address for Spillway's own routes, /metrics among them.").Default(":" + port).StringVar(&w.address)
	cmd.Flag("web.config.file", "File that turns on TLS, in the format of Prometheus's exporter toolkit.").PlaceHolder("FILE").StringVar(&w.configFile)
	return w
}

// localURL is where a browser on the same machine finds the server.
func (w *webServer) localURL() manual.Base {
	_, port, _ := net.SplitHostPort(w.address) // listen reports a wrong address.
	return manual.Base("http://localhost:" + port)
}

// listen takes the address. Do that before anything that has an effect.
func (w *webServer) listen() (err error) {
	if err := web.Validate(w.configFile); err != nil {
		return fmt.Errorf("--web.config.file: %w", err)
	}
	if w.listener, err = net.Listen("tcp", w.address); err != nil {
		return fmt.Errorf("--web.listen-address: %w", err)
	}
	return nil
}

// serve answers requests until ctx ends, then lets those under way finish.
func (w *webServer) serve(ctx context.Context, handler http.Handler) error {
	server := &http.Server{
		Handler: handler, MaxHeaderBytes: 64 << 10,
		ReadTimeout: 10 * time.Second, WriteTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute,
	}
	failed := make(chan error, 1)
	go func() {
		failed <- web.Serve(w.listener, server, &web.FlagConfig{WebConfigFile: &w.configFile}, w.program.logger)
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownWait)
	defer cancel()
	return server.Shutdown(ctx)
}
