package exporter

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/spillway/spillway/internal/base/metric"
	"github.com/spillway/spillway/internal/model"
)

// estimateFamilies publish what the model makes of a pool.
type estimateFamilies struct {
	info, needed, jobTime, arrivals, workerSlots, load, backlog, boot metric.Family
	onTime, objective, headroom, limit, nextBurst, burstWorkers       metric.Family
}

func newEstimateFamilies() (f estimateFamilies) {
	target := func(name, help string) metric.Family { return metric.Gauge(name, help, "target") }
	f.info = metric.Gauge("spillway_target_sizing_info", "What the model's estimate rests on.", "target", "basis")
	f.needed = target("spillway_target_needed_workers", "Workers that the pool needs, before its bounds; absent if unknown.")
	f.jobTime = target("spillway_target_job_duration_seconds", "Estimate of how long a job takes.")
	f.arrivals = target("spillway_target_arriving_jobs_per_second", "Estimate of the rate at which the pool's jobs arrive.")
	f.workerSlots = target("spillway_target_slots_per_worker", "Estimate of the jobs that one worker runs at once.")
	f.load = target("spillway_target_load_slots", "Estimate of the slots that arriving jobs keep busy.")
	f.backlog = target("spillway_target_backlog_slots", "Estimate of the further slots that waiting jobs need.")
	f.boot = target("spillway_target_boot_seconds", "Time from a rise of the count to a new worker's first sign of life.")

	f.onTime = target("spillway_target_on_time_ratio", "Estimate of the share of the last hour's jobs that started within their threshold.")
	f.objective = target("spillway_target_on_time_objective_ratio", "The share that is promised, by on_time.")
	f.headroom = target("spillway_target_headroom_workers", "Needed workers that are kept for jobs that have not come yet; absent if none.")
	f.limit = metric.Gauge("spillway_target_promise_needs_workers", "The constant pool that would have kept a broken promise.", "target", "limit")
	f.nextBurst = target("spillway_target_next_burst_timestamp_seconds", "When the next recurring burst is expected to begin.")
	f.burstWorkers = target("spillway_target_next_burst_workers", "Workers that will be ready for that burst.")
	return f
}

func (f *estimateFamilies) collect(ch chan<- prometheus.Metric, t *poolView, e model.Estimate) {
	ch <- f.info.Of(1, t.Name, string(e.Basis))
	if e.BootSeconds > 0 {
		ch <- f.boot.Of(e.BootSeconds, t.Name)
	}
	if !t.sizing.SizedByModel {
		return
	}
	if e.Known {
		ch <- f.needed.Of(float64(e.Workers), t.Name)
	}
	if e.JobSeconds > 0 {
		ch <- f.jobTime.Of(e.JobSeconds, t.Name)
	}
	if rate, known := e.ArrivalRate(); known {
		ch <- f.arrivals.Of(rate, t.Name)
	}
	if e.SlotsPerWorker > 0 {
		ch <- f.workerSlots.Of(e.SlotsPerWorker, t.Name)
	}
	if e.LoadKnown {
		ch <- f.load.Of(e.LoadSlots, t.Name)
		ch <- f.backlog.Of(e.BacklogSlots, t.Name)
	}
	f.collectPromise(ch, t, e)
}

func (f *estimateFamilies) collectPromise(ch chan<- prometheus.Metric, t *poolView, e model.Estimate) {
	if e.HeadroomWorkers > 0 {
		ch <- f.headroom.Of(float64(e.HeadroomWorkers), t.Name)
	}
	if e.OnTimeKnown {
		ch <- f.onTime.Of(e.OnTime, t.Name)
		ch <- f.objective.Of(t.sizing.OnTime, t.Name)
	}
	if e.Limit != "" {
		ch <- f.limit.Of(float64(e.LimitWorkers), t.Name, string(e.Limit))
	}
	if e.NextBurst > 0 {
		ch <- f.nextBurst.Of(e.NextBurst, t.Name)
		ch <- f.burstWorkers.Of(float64(e.BurstWorkers), t.Name)
	}
}
