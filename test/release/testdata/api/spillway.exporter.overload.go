// Code generated from the release by test/release. DO NOT EDIT.

package overload

import context "context"
import prometheus "github.com/prometheus/client_golang/prometheus"
import http "net/http"
import time "time"

const Abandoned Outcome = 2

type Adaptive struct {
	Interval      time.Duration
	MinSamples    int
	Aim           float64
	InitialTokens float64
	MinBucketSize float64
	MaxBucketSize float64
	MaxRate       float64
}

func (Adaptive) isController()

type Config struct {
	TargetLatency time.Duration
	Name          string
	Controller    Controller
	Paths         map[string]Priority
	Priority      func(*http.Request) Priority
	RetryAfter    time.Duration
	Now           func() time.Time
}

type Controller interface {
	isController()
}

func DefaultAdaptive() Adaptive

func DefaultWelshCuller() WelshCuller

func Degraded(ctx context.Context) bool

const Done Outcome = 0

const Exempt Priority = 2

const High Priority = 1

type Limiter struct {
	_ func()
}

func (*Limiter) Admit(p Priority) (Ticket, bool)
func (*Limiter) Describe(ch chan<- *prometheus.Desc)
func (*Limiter) Collect(ch chan<- prometheus.Metric)
func (*Limiter) Middleware(next http.Handler) http.Handler

const Low Priority = -1

func New(c Config) (*Limiter, error)

const Normal Priority = 0

type Outcome int8

const Overloaded Outcome = 1

type Priority int8

func (Priority) String() string

type Ticket struct {
}

func (*Ticket) Degraded() bool
func (*Ticket) Record(o Outcome)

type WelshCuller struct {
	Requests          int
	Timeout           time.Duration
	Alpha             float64
	DecreaseThreshold float64
	DecreaseFactor    float64
	IncreaseThreshold float64
	IncreaseFactor    float64
	IncreaseWeight    float64
	InitialRate       float64
	MinRate           float64
	MaxRate           float64
	BucketSize        float64
	InitialTokens     float64
}

func (WelshCuller) isController()
