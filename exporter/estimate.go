package exporter

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/spillway/spillway/internal/base/metric"
	"github.com/spillway/spillway/internal/base/sizing"
	"github.com/spillway/spillway/internal/model"
)

// estimateFamilies publish what the model makes of a pool.
type estimateFamilies struct {
	info, needed, jobTime, arrivals, workerSlots, load, backlog, boot metric.Family
	onTime, objective, headroom, limit, nextBurst, burstWorkers       metric.Family
	jobTimeGuess, requests, workerRequests                            metric.Family
}

func newEstimateFamilies() (f estimateFamilies) {
	target := func(name, help string) metric.Family { return metric.Gauge(name, help, "target") }
	f.info = metric.Gauge("spillway_target_sizing_info", "What the model's estimate rests on.", "target", "basis")
	f.needed = target("spillway_target_needed_workers", "Workers that the pool needs, before its bounds; absent if unknown.")
	f.jobTime = target("spillway_target_job_duration_seconds", "Estimate of how long a job takes.")
	f.jobTimeGuess = target("spillway_target_job_duration_guess_seconds", "A guess at how long a job takes, while too few have been timed for an estimate.")
	f.arrivals = target("spillway_target_arriving_jobs_per_second", "Estimate of the rate at which the pool's jobs arrive.")
	f.workerSlots = target("spillway_target_slots_per_worker", "Estimate of the jobs that one worker runs at once.")
	f.load = target("spillway_target_load_slots", "Estimate of the slots that arriving jobs keep busy.")
	f.backlog = target("spillway_target_backlog_slots", "Estimate of the further slots that waiting jobs need.")
	f.boot = target("spillway_target_boot_seconds", "Time from a rise of the count to a new worker's first sign of life.")
	f.requests = target("spillway_target_arriving_requests_per_second", "Requests that reach a limiter's target, refused ones included.")
	f.workerRequests = target("spillway_target_worker_capacity_requests_per_second", "Requests that one worker of a limiter's target is known to serve.")

	f.onTime = target("spillway_target_on_time_ratio", "Estimate of the share of the last hour's jobs that started within their threshold.")
	f.objective = target("spillway_target_on_time_objective_ratio", "The share that is promised, by on_time.")
	f.headroom = target("spillway_target_headroom_workers", "Needed workers that are kept for jobs that have not come yet; absent if none.")
	f.limit = metric.Gauge("spillway_target_promise_needs_workers", "The constant pool that would have kept a broken promise.", "target", "limit")
	f.nextBurst = target("spillway_target_next_burst_timestamp_seconds", "When the next recurring burst is expected to begin.")
	f.burstWorkers = target("spillway_target_next_burst_workers", "Workers that will be ready for that burst.")
	return f
}

func (f *estimateFamilies) collect(ch chan<- prometheus.Metric, name string, t sizing.Target, e model.Estimate) {
	ch <- f.info.Of(1, name, string(e.Basis))
	if e.BootSeconds > 0 {
		ch <- f.boot.Of(e.BootSeconds, name)
	}
	if !t.SizedByModel {
		return
	}
	if e.Known {
		ch <- f.needed.Of(float64(e.Workers), name)
	}
	if e.JobSeconds > 0 && e.JobSecondsGuessed {
		ch <- f.jobTimeGuess.Of(e.JobSeconds, name)
	} else if e.JobSeconds > 0 {
		ch <- f.jobTime.Of(e.JobSeconds, name)
	}
	if rate, known := e.ArrivalRate(); known {
		ch <- f.arrivals.Of(rate, name)
	}
	if e.SlotsPerWorker > 0 {
		ch <- f.workerSlots.Of(e.SlotsPerWorker, name)
	}
	if e.LoadKnown {
		ch <- f.load.Of(e.LoadSlots, name)
		ch <- f.backlog.Of(e.BacklogSlots, name)
	}
	if e.RequestsPerWorker > 0 {
		ch <- f.requests.Of(e.RequestsPerSecond, name)
		ch <- f.workerRequests.Of(e.RequestsPerWorker, name)
	}
	f.collectPromise(ch, name, t, e)
}

func (f *estimateFamilies) collectPromise(ch chan<- prometheus.Metric, name string, t sizing.Target, e model.Estimate) {
	if e.HeadroomWorkers > 0 {
		ch <- f.headroom.Of(float64(e.HeadroomWorkers), name)
	}
	if e.OnTimeKnown {
		ch <- f.onTime.Of(e.OnTime, name)
		ch <- f.objective.Of(t.OnTime, name)
	}
	if e.Limit != "" {
		ch <- f.limit.Of(float64(e.LimitWorkers), name, string(e.Limit))
	}
	if e.NextBurst > 0 {
		ch <- f.nextBurst.Of(e.NextBurst, name)
		ch <- f.burstWorkers.Of(float64(e.BurstWorkers), name)
	}
}
