// Code generated from the release by test/release. DO NOT EDIT.

package exporter

import context "context"
import prometheus "github.com/prometheus/client_golang/prometheus"
import slog "log/slog"
import time "time"

var ErrTooManyQueues error

type Exporter struct {
	_ func()
}

func (*Exporter) Read(ctx context.Context) (prometheus.Collector, map[string]error)

const MaxQueues = 10000

func New(sources map[string]Source, targets []Target, logger *slog.Logger, now func() time.Time) *Exporter

type Queue struct {
	Name           string
	Jobs           int64
	Latency        time.Duration
	LatencyUnknown bool
	OverdueJobs    int64
	Overdue        time.Duration
	RunningJobs    int64
	LongestRunning time.Duration
	Paused         bool
}

type Snapshot struct {
	Queues         []Queue
	Workers        []Worker
	WorkersKnown   bool
	Processed      int64
	ProcessedKnown bool
	Metrics        []prometheus.Metric
}

type Source interface {
	Read(ctx context.Context) (Snapshot, error)
}

type Target struct {
	Name          string
	Source        string
	Queues        []string
	ExcludeQueues []string
}

type Worker struct {
	Queues []string
	Slots  int
	Busy   int
	Quiet  bool
}
