package exporter

import (
	"strconv"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/spillway/spillway/internal/base/metric"
)

type families struct {
	up, slow, upcomingFailing, readDuration, processed metric.Family

	queue struct {
		latency, jobs, overdueJobs, overdue, paused, processes, estimated metric.Family
	}
	target struct {
		info, latency, unknown, jobs, overdueJobs, overdue metric.Family
		slots, busy, processes, longestJob, processed      metric.Family
		alive, estimated, maxConsumers                     metric.Family
		age, ratio, queueLatency, queueThreshold, stranded metric.Family
	}
	estimate estimateFamilies
}

func newFamilies() families {
	var f families
	f.up = metric.Gauge("spillway_source_up", "Whether the last read of the source worked.", "source")
	f.slow = metric.Gauge("spillway_source_slow", "Whether a read takes longer than its caller can wait, so that an earlier one is published.", "source")
	f.upcomingFailing = metric.Gauge("spillway_source_upcoming_failing", "1 while the source's upcoming jobs cannot be counted.", "source")
	f.readDuration = metric.Gauge("spillway_source_read_duration_seconds", "How long the last read took.", "source")
	f.processed = metric.Counter("spillway_source_processed_jobs_total", "Jobs run, by the source's own counter.", "source")

	queue := func(name, help string) metric.Family { return metric.Gauge(name, help, "source", "queue") }
	f.queue.latency = queue("spillway_queue_latency_seconds", "Age of the oldest ready job; 0 if empty, absent if unknown.")
	f.queue.estimated = queue("spillway_queue_latency_estimated", "1 while the latency is an estimate, since the jobs have no time; otherwise absent.")
	f.queue.jobs = queue("spillway_queue_jobs", "Ready jobs.")
	f.queue.overdueJobs = queue("spillway_queue_overdue_jobs", "Scheduled or retry jobs that are due but not yet moved to the queue.")
	f.queue.overdue = queue("spillway_queue_overdue_seconds", "Lateness of the oldest overdue job.")
	f.queue.paused = queue("spillway_queue_paused", "Whether the queue is paused.")
	f.queue.processes = queue("spillway_queue_processes", "Live worker processes that take jobs from the queue.")

	target := func(name, help string) metric.Family { return metric.Gauge(name, help, "target") }
	f.target.info = metric.Gauge("spillway_target_source_info", "The source that the target's queues are in.", "target", "source")
	f.target.latency = target("spillway_target_latency_seconds", "Highest latency of the watched queues that its workers serve; absent if unknown.")
	f.target.estimated = target("spillway_target_latency_estimated", "1 while the latency of a watched queue is an estimate; otherwise absent.")
	f.target.maxConsumers = target("spillway_target_max_useful_workers", "The most workers that the watched queues can keep busy; absent if any number.")
	f.target.unknown = target("spillway_target_unknown_queues", "Watched queues that hold jobs of unknown age.")
	f.target.jobs = target("spillway_target_jobs", "Ready jobs in the watched queues.")
	f.target.overdueJobs = target("spillway_target_overdue_jobs", "Overdue jobs of the watched queues.")
	f.target.overdue = target("spillway_target_overdue_seconds", "Lateness of the oldest overdue job of the watched queues.")
	f.target.slots = target("spillway_target_slots", "Threads of the target's own live workers.")
	f.target.busy = target("spillway_target_busy_slots", "Threads at work.")
	f.target.processes = target("spillway_target_processes", "Live worker processes of the target's own that take jobs.")
	f.target.alive = target("spillway_target_alive_workers", "Workers that the job system lists, quiet ones included; processes, where names do not tell them apart.")
	f.target.longestJob = target("spillway_target_longest_job_seconds", "How long the oldest running job has run.")
	f.target.processed = metric.Counter("spillway_target_processed_jobs_total", "Jobs run; present only if the target watches all queues of its source.", "target")
	f.target.age = target("spillway_target_reading_age_seconds", "Age of the read that the target's gauges are from; absent if it was made for this scrape.")
	f.target.ratio = target("spillway_target_latency_ratio", "The worst queue's wait over its threshold; absent if unknown.")

	targetQueue := func(name, help string) metric.Family { return metric.Gauge(name, help, "target", "queue") }
	f.target.queueLatency = targetQueue("spillway_target_queue_latency_seconds", "Latency of each queue of a target that has queue_thresholds.")
	f.target.queueThreshold = targetQueue("spillway_target_queue_threshold_seconds", "Threshold of each queue of a target that has queue_thresholds.")
	f.target.stranded = targetQueue("spillway_target_unserved_jobs", "Jobs in a watched queue that is late, and that the target's workers do not serve.")

	f.estimate = newEstimateFamilies()
	return f
}

// A reading is the metrics of one Read.
type reading struct {
	*families
	models  *models
	results []result
}

// Describe sends nothing, since a source may add series of its own.
func (r *reading) Describe(chan<- *prometheus.Desc) {}

func (r *reading) Collect(ch chan<- prometheus.Metric) {
	for _, res := range r.results {
		ch <- r.up.Of(metric.Bool(res.err == nil), res.source)
		ch <- r.readDuration.Of(res.took.Seconds(), res.source)
		if res.err != nil {
			continue
		}
		ch <- r.slow.Of(metric.Bool(res.slow), res.source)
		if res.snapshot.UpcomingErr != nil {
			ch <- r.upcomingFailing.Of(1, res.source)
		}
		if res.snapshot.ProcessedKnown {
			ch <- r.processed.Of(float64(res.snapshot.Processed), res.source)
		}
		r.collectQueues(ch, res)
		r.collectTargets(ch, res)
		for _, p := range res.webPools {
			r.estimate.collect(ch, p.name, p.sizing, r.models.estimate(p.name, res.at))
		}
		for _, m := range res.snapshot.Metrics {
			ch <- m
		}
	}
}

func (r *reading) collectQueues(ch chan<- prometheus.Metric, res result) {
	f := &r.queue
	for _, q := range res.tally.queues {
		name := queueLabel(q.Name)
		if !q.LatencyUnknown {
			ch <- f.latency.Of(q.Latency.Seconds(), res.source, name)
		}
		if q.estimated() {
			ch <- f.estimated.Of(1, res.source, name)
		}
		ch <- f.jobs.Of(float64(q.Jobs), res.source, name)
		ch <- f.overdueJobs.Of(float64(q.OverdueJobs), res.source, name)
		ch <- f.overdue.Of(q.Overdue.Seconds(), res.source, name)
		ch <- f.paused.Of(metric.Bool(q.Paused), res.source, name)
		if res.snapshot.WorkersKnown {
			ch <- f.processes.Of(float64(res.tally.workers.processes(q.Name)), res.source, name)
		}
	}
}

func (r *reading) collectTargets(ch chan<- prometheus.Metric, res result) {
	f := &r.target
	for i := range res.tally.targets {
		t := &res.tally.targets[i]
		ch <- f.info.Of(1, t.Name, res.source)
		// Beside a queue of unknown age, a known wait is still a reason to grow,
		// but no wait is no evidence of health.
		if t.unknown == 0 || t.sum.Latency > 0 {
			ch <- f.latency.Of(t.sum.Latency.Seconds(), t.Name)
		}
		if t.sum.EstimateLatency {
			ch <- f.estimated.Of(1, t.Name)
		}
		if t.maxConsumers > 0 {
			ch <- f.maxConsumers.Of(float64(t.maxConsumers), t.Name)
		}
		ch <- f.unknown.Of(float64(t.unknown), t.Name)
		ch <- f.jobs.Of(float64(t.sum.Jobs), t.Name)
		ch <- f.overdueJobs.Of(float64(t.sum.OverdueJobs), t.Name)
		ch <- f.overdue.Of(t.sum.Overdue.Seconds(), t.Name)
		ch <- f.longestJob.Of(t.sum.LongestRunning.Seconds(), t.Name)
		if res.tally.busyKnown {
			ch <- f.busy.Of(float64(t.busy), t.Name)
		}
		if res.snapshot.WorkersKnown {
			ch <- f.slots.Of(float64(t.slots), t.Name)
			ch <- f.processes.Of(float64(t.processes), t.Name)
			ch <- f.alive.Of(float64(t.alive), t.Name)
		}
		if t.ownsCounter {
			ch <- f.processed.Of(float64(res.snapshot.Processed), t.Name)
		}
		if res.age > 0 {
			ch <- f.age.Of(res.age.Seconds(), t.Name)
		}
		for _, q := range t.stranded {
			ch <- f.stranded.Of(float64(q.Jobs), t.Name, queueLabel(q.Name))
		}
		if t.sized {
			r.collectObjectives(ch, t)
			r.estimate.collect(ch, t.Name, t.sizing, r.models.estimate(t.Name, res.at))
		}
	}
}

func (r *reading) collectObjectives(ch chan<- prometheus.Metric, t *poolView) {
	f := &r.target
	if t.unknown == 0 || t.ratio > 0 {
		ch <- f.ratio.Of(t.ratio, t.Name)
	}
	if !t.sizing.Thresholds.PerQueue() {
		return
	}
	for _, q := range t.served {
		name := queueLabel(q.Name)
		ch <- f.queueThreshold.Of(t.sizing.Thresholds.Of(q.Name).Seconds(), t.Name, name)
		if !q.Paused && !q.LatencyUnknown {
			ch <- f.queueLatency.Of(q.Latency.Seconds(), t.Name, name)
		}
	}
}

// queueLabel returns a queue's name as a label's value, which must be UTF-8.
func queueLabel(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	return strconv.Quote(name)
}
