package status

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"

	"github.com/spillway/spillway/internal/model"
	"github.com/spillway/spillway/internal/service/config"
)

// A Reading is what the status needs of one scrape.
type Reading struct {
	at         time.Time
	sourceErrs map[string]error
	// readSeconds has an entry for each source that was read.
	readSeconds map[string]*float64
	slow        map[string]bool
	// upcomingFailing holds the sources whose upcoming jobs cannot be counted.
	upcomingFailing map[string]bool
	queues          map[string]map[string]*Queue // By source and name.
	targets         map[string]*measured
	limiters        map[string]*Limiter
	requests        map[requestSeries]float64
	// queueTimes holds each replica's, by limiter.
	queueTimes map[string][]float64
}

type measured struct {
	// age is how long before the reading its source was read, in seconds.
	age float64

	latency, jobs, slots, busy *float64
	unknownQueues, longestJob  float64
	overdueJobs, overdue       float64
	platform                   platformHealth
	// estimated says so of the latency. maxUseful is the most workers that the queues can keep busy.
	estimated bool
	maxUseful *float64

	// These are the model's.
	ratio, needed, jobSeconds, arrivals *float64
	requests, requestsPerWorker         *float64
	basis                               model.Basis
	promise                             Promise
	// objectives is empty unless queues have thresholds of their own. unserved holds jobs.
	objectives map[string]*objective
	unserved   map[string]float64
}

type objective struct{ latency, threshold float64 }

func (m *measured) objective(queue string) *objective {
	if m.objectives == nil {
		m.objectives = map[string]*objective{}
	}
	return entry(m.objectives, queue)
}

// NewReading takes the product's metrics at one moment, and the error of each
// source that failed.
func NewReading(at time.Time, families []*dto.MetricFamily, sourceErrs map[string]error) *Reading {
	r := &Reading{
		at: at, sourceErrs: sourceErrs, readSeconds: map[string]*float64{}, slow: map[string]bool{}, upcomingFailing: map[string]bool{},
		queues: map[string]map[string]*Queue{}, targets: map[string]*measured{}, limiters: map[string]*Limiter{},
		requests: map[requestSeries]float64{}, queueTimes: map[string][]float64{},
	}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			// JSON has no word for NaN or infinity.
			if v := m.GetGauge().GetValue() + m.GetCounter().GetValue(); !math.IsNaN(v) && !math.IsInf(v, 0) {
				r.take(family.GetName(), m, v)
			}
		}
	}
	return r
}

func (r *Reading) take(name string, m *dto.Metric, v float64) {
	target := func() *measured { return entry(r.targets, label(m, "target")) }
	limiter := func() *Limiter { return entry(r.limiters, label(m, "limiter")) }
	switch name {
	default:
		r.takePromise(name, m, v)
	case "spillway_source_read_duration_seconds":
		r.readSeconds[label(m, "source")] = new(v)
	case "spillway_source_slow":
		r.slow[label(m, "source")] = v > 0
	case "spillway_source_upcoming_failing":
		r.upcomingFailing[label(m, "source")] = true

	case "spillway_queue_latency_seconds":
		r.queue(m).LatencySeconds = new(v)
	case "spillway_queue_latency_estimated":
		r.queue(m).LatencyEstimated = v > 0
	case "spillway_queue_jobs":
		r.queue(m).Jobs = v
	case "spillway_queue_processes":
		r.queue(m).Processes = new(v)
	case "spillway_queue_paused":
		r.queue(m).Paused = v > 0

	case "spillway_target_latency_seconds":
		target().latency = new(v)
	case "spillway_target_latency_estimated":
		target().estimated = v > 0
	case "spillway_target_max_useful_workers":
		target().maxUseful = new(v)
	case "spillway_target_jobs":
		target().jobs = new(v)
	case "spillway_target_slots":
		target().slots = new(v)
	case "spillway_target_busy_slots":
		target().busy = new(v)
	case "spillway_target_reading_age_seconds":
		target().age = v
	case "spillway_target_platform_failing_workers":
		target().platform.failing = v
	case "spillway_target_platform_reason_info":
		target().platform.reason = label(m, "reason")
	case "spillway_target_unknown_queues":
		target().unknownQueues = v
	case "spillway_target_longest_job_seconds":
		target().longestJob = v
	case "spillway_target_overdue_jobs":
		target().overdueJobs = v
	case "spillway_target_overdue_seconds":
		target().overdue = v
	case "spillway_target_latency_ratio":
		target().ratio = new(v)
	case "spillway_target_needed_workers":
		target().needed = new(v)
	case "spillway_target_job_duration_seconds":
		target().jobSeconds = new(v)
	case "spillway_target_arriving_jobs_per_second":
		target().arrivals = new(v)
	case "spillway_target_arriving_requests_per_second":
		target().requests = new(v)
	case "spillway_target_worker_capacity_requests_per_second":
		target().requestsPerWorker = new(v)
	case "spillway_target_sizing_info":
		target().basis = model.Basis(label(m, "basis"))
	case "spillway_target_queue_latency_seconds":
		target().objective(label(m, "queue")).latency = v
	case "spillway_target_queue_threshold_seconds":
		target().objective(label(m, "queue")).threshold = v
	case "spillway_target_unserved_jobs":
		t := target()
		if t.unserved == nil {
			t.unserved = map[string]float64{}
		}
		t.unserved[label(m, "queue")] = v

	case "spillway_overload_tokens":
		limiter().Tokens += v
	case "spillway_overload_refill_tokens_per_second":
		limiter().RefillTokensPerSecond += v
	case "spillway_overload_in_flight_requests":
		limiter().InFlightRequests += v
	case "spillway_overload_latency_p90_seconds":
		l := limiter()
		l.LatencyP90Seconds, l.p90s = new(max(v, value(l.LatencyP90Seconds))), append(l.p90s, v)
	case "spillway_overload_latency_target_seconds":
		l := limiter()
		l.LatencyTargetSeconds = max(v, l.LatencyTargetSeconds)
		l.Replicas++
	case "spillway_overload_queue_time_p90_seconds":
		r.queueTimes[label(m, "limiter")] = append(r.queueTimes[label(m, "limiter")], v)
	case "spillway_overload_requests_total":
		r.requests[requestSeries{label(m, "limiter"), label(m, "source"), label(m, "replica"), label(m, "priority"), label(m, "outcome")}] = v
	}
}

func (r *Reading) queue(m *dto.Metric) *Queue {
	source, name := label(m, "source"), label(m, "queue")
	if r.queues[source] == nil {
		r.queues[source] = map[string]*Queue{}
	}
	q := entry(r.queues[source], name)
	q.Name = name
	return q
}

// measuredAt returns when a target's source was read, or the zero time if that failed.
func (r *Reading) measuredAt(t config.Target) time.Time {
	if r.readSeconds[t.Source] == nil || r.sourceErrs[t.Source] != nil {
		return time.Time{}
	}
	return r.at.Add(-time.Duration(value(r.targets[t.Name]).age * float64(time.Second)))
}

// SourceErr returns why a source could not be read, or nil.
func (r *Reading) SourceErr(source string) error { return r.sourceErrs[source] }

// Queues returns a source's queues, those whose jobs have waited longest first.
// Paused ones come last, since their age is no cause for concern.
func (r *Reading) Queues(source string) []Queue {
	queues := make([]Queue, 0, len(r.queues[source]))
	for _, q := range r.queues[source] {
		queues = append(queues, *q)
	}
	slices.SortFunc(queues, func(a, b Queue) int {
		return cmp.Or(cmp.Compare(b.wait(), a.wait()), cmp.Compare(b.Jobs, a.Jobs), strings.Compare(a.Name, b.Name))
	})
	return queues
}

func (q Queue) wait() float64 {
	if q.Paused {
		return -1
	}
	return value(q.LatencySeconds)
}

func label(m *dto.Metric, name string) string {
	for _, l := range m.GetLabel() {
		if l.GetName() == name {
			return l.GetValue()
		}
	}
	return ""
}

// entry returns the map's entry for the key, which it adds if need be.
func entry[T any](m map[string]*T, key string) *T {
	if m[key] == nil {
		m[key] = new(T)
	}
	return m[key]
}

// value is the zero value for nil.
func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
