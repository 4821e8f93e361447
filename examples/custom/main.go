// This program is Spillway with a source and a provider of its own. Each file in
// a spool directory is a job, and the worker count is a number in a file.
//
//	mkdir spool && echo 1 >workers && touch spool/job
//	go run . run --config.file=spillway.yml
package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spillway/spillway"
	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/scaler"
)

func main() {
	os.Exit(spillway.Main(spillway.WithSource("spool", newSpool), spillway.WithProvider("file", newCountFile)))
}

// A spool is its own settings.
type spool struct {
	Dir string `yaml:"dir"`
}

func newSpool(s spool) (exporter.Source, error) {
	if s.Dir == "" {
		return nil, errors.New("dir is empty: want the spool directory")
	}
	return s, nil
}

func (s spool) Read(context.Context) (exporter.Snapshot, error) {
	files, err := os.ReadDir(s.Dir)
	if err != nil {
		return exporter.Snapshot{}, err // Not an empty queue, which would remove workers.
	}
	q := exporter.Queue{Name: "spool"}
	for _, file := range files {
		if info, err := file.Info(); err == nil { // Otherwise a worker has just taken it.
			q.Jobs++
			q.Latency = max(q.Latency, time.Since(info.ModTime()))
		}
	}
	return exporter.Snapshot{Queues: []exporter.Queue{q}}, nil
}

type countFile struct {
	Path string `yaml:"path"`
}

func newCountFile(f countFile, _ *slog.Logger) (scaler.Provider, error) {
	if f.Path == "" {
		return nil, errors.New("path is empty: want the file that holds the count")
	}
	return f, nil
}

func (f countFile) Workers(context.Context) (int, error) {
	text, err := os.ReadFile(f.Path)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}

func (f countFile) ScaleUp(_ context.Context, change scaler.Change) error {
	return os.WriteFile(f.Path, []byte(strconv.Itoa(change.Workers)+"\n"), 0o600)
}

func (f countFile) ScaleDown(ctx context.Context, change scaler.Change) error {
	return f.ScaleUp(ctx, change)
}
