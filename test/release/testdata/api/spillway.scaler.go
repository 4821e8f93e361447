// Code generated from the release by test/release. DO NOT EDIT.

package scaler

import context "context"
import prometheus "github.com/prometheus/client_golang/prometheus"
import slog "log/slog"
import http "net/http"
import time "time"

const Active Mode = "active"

type Change struct {
	Target   string
	Workers  int
	Previous int
	Baseline int
	Depth    int
	Policy   string
}

func DefaultPolicy(kind string) Policy

const Disabled Mode = "disabled"

const DryRun Mode = "dry_run"

var ErrMaintenance error

var ErrNotApplied error

var ErrRejected error

var ErrUnknownTarget error

var ErrUnreadable error

type Event struct {
	At     time.Time
	Kind   string
	From   int
	To     int
	Reason string
}

type Inherited struct {
	Baseline    int
	Depth       int
	LastScaleUp time.Time
}

type LimitError struct {
	Workers int
}

func (*LimitError) Error() string

type Mode string

func New(opts Options) *Scaler

type Options struct {
	Store            Store
	Logger           *slog.Logger
	Now              func() time.Time
	Mode             Mode
	HeartbeatTimeout time.Duration
	NoOtherEvaluator bool
}

type Outcome string

type Policy struct {
	Kind                 string
	LatencyThreshold     time.Duration
	AlertInterval        time.Duration
	MaxWorkers           int
	NoDataWorkers        int
	LongJob              time.Duration
	LongJobMaxHold       time.Duration
	RestoredThreshold    time.Duration
	MaxAdditionalWorkers int
	MinWorkers           int
	ManualHold           time.Duration
	Schedules            []Schedule
}

func (Policy) Validate() error

type Provider interface {
	ScaleDown(ctx context.Context, change Change) error
	ScaleUp(ctx context.Context, change Change) error
	Workers(ctx context.Context) (int, error)
}

type Result struct {
	Target  string
	Outcome Outcome
	Reason  string
}

type Scaler struct {
	_ func()
}

func (*Scaler) Abandoned() map[string]int
func (*Scaler) Forget(ctx context.Context, name string) error
func (*Scaler) Heartbeat() (last time.Time, alive bool)
func (*Scaler) Describe(chan<- *prometheus.Desc)
func (*Scaler) Collect(ch chan<- prometheus.Metric)
func (*Scaler) Pause(ctx context.Context, name string, d time.Duration) error
func (*Scaler) Resume(ctx context.Context, name string) error
func (*Scaler) Receiver(token string) http.Handler
func (*Scaler) SetTargets(targets []Target) error
func (*Scaler) Sync(ctx context.Context)
func (*Scaler) Handle(ctx context.Context, labels map[string]string, annotations map[string]string) Result
func (*Scaler) Status() []Status

type Schedule struct {
	Days       []string
	From       string
	To         string
	TimeZone   string
	MinWorkers *int
	MaxWorkers *int
}

type Status struct {
	Name          string
	Pool          string
	Limiter       string
	Policy        Policy
	Known         bool
	Revision      int64
	Workers       int
	Baseline      int
	Depth         int
	MinWorkers    int
	MaxWorkers    int
	LastScaleUp   time.Time
	LastAction    time.Time
	Hold          *Result
	HoldUntil     time.Time
	ProviderError string
	StateError    string
	History       []Event
}

type Store interface {
	Load(ctx context.Context, key string) ([]byte, error)
	LoadAll(ctx context.Context) (map[string][]byte, error)
	Swap(ctx context.Context, key string, old []byte, next []byte) (swapped bool, err error)
}

type Target struct {
	Name           string
	Policy         Policy
	Limiter        string
	Provider       Provider
	PretendWorkers int
	Pool           string
	Local          bool
	Refresh        time.Duration
	Inherit        func(context.Context) (*Inherited, error)
}

const WrongHost Mode = "wrong_host"
