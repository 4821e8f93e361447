package status

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"

	"github.com/spillway/spillway/internal/model"
)

// A Promise says how a target of the rate policy stands with its on_time.
type Promise struct {
	Summary         string   `json:"summary"`
	OnTimeRatio     *float64 `json:"on_time_ratio"`
	ObjectiveRatio  *float64 `json:"objective_ratio"`
	HeadroomWorkers float64  `json:"headroom_workers"`
	BootSeconds     *float64 `json:"boot_seconds"`

	NextBurstAt      *time.Time `json:"next_burst_at"`
	NextBurstWorkers *float64   `json:"next_burst_workers"`

	// Limit is empty unless the promise is broken, and the pool's own measures will not mend it.
	Limit        string   `json:"limit"`
	NeedsWorkers *float64 `json:"needs_workers"`
}

// takePromise takes a series, if it is about the promise.
func (r *Reading) takePromise(name string, m *dto.Metric, v float64) {
	p := func() *Promise { return &entry(r.targets, label(m, "target")).promise }
	switch name {
	case "spillway_target_on_time_ratio":
		p().OnTimeRatio = new(v)
	case "spillway_target_on_time_objective_ratio":
		p().ObjectiveRatio = new(v)
	case "spillway_target_headroom_workers":
		p().HeadroomWorkers = v
	case "spillway_target_boot_seconds":
		p().BootSeconds = new(v)
	case "spillway_target_next_burst_timestamp_seconds":
		p().NextBurstAt = instant(time.Unix(int64(v), 0))
	case "spillway_target_next_burst_workers":
		p().NextBurstWorkers = new(v)
	case "spillway_target_promise_needs_workers":
		p().Limit, p().NeedsWorkers = label(m, "limit"), new(v)
	}
}

// promise returns nil unless the model sizes the target.
func (s situation) promise() *Promise {
	if s.config.Policy.Kind != "rate" || s.measured.basis == "" {
		return nil
	}
	p := s.measured.promise
	var sentences []string
	if p.OnTimeRatio != nil && p.ObjectiveRatio != nil {
		kept := "jobs started"
		if s.config.Limiter != "" {
			kept = "requests were answered"
		}
		sentences = append(sentences, fmt.Sprintf("About %s of the last hour's %s on time, and the promise is %s.",
			percent(*p.OnTimeRatio, 1), kept, percent(*p.ObjectiveRatio, 4)))
	}
	if p.NextBurstAt != nil {
		when := "A recurring burst is due now"
		if wait := p.NextBurstAt.Sub(s.Now); wait >= time.Second {
			when = "The next recurring burst is expected in " + span(wait)
		}
		sentences = append(sentences, fmt.Sprintf("%s, and needs %s.", when, Count(int(value(p.NextBurstWorkers)), "worker")))
	}
	if p.BootSeconds != nil {
		sentences = append(sentences, "A new worker takes "+seconds(math.Round(*p.BootSeconds))+" to boot.")
	}
	p.Summary = strings.Join(sentences, " ")
	return &p
}

// percent rounds down, so that a share never looks better than it is.
func percent(share float64, decimals int) string {
	scale := math.Pow10(decimals)
	return strconv.FormatFloat(math.Floor(100*share*scale+1e-6)/scale, 'f', -1, 64) + "%"
}

// broken says why the promise is not kept, and what would help. It is empty if there is no Limit.
func (p Promise) broken() string {
	workers := int(value(p.NeedsWorkers))
	why, known := map[model.Limit]string{
		model.MaxWorkers: fmt.Sprintf("that takes %s: raise max_workers", Count(workers, "worker")),
		model.BootTime:   fmt.Sprintf("a burst came sooner than workers could boot: make them boot quicker, set min_workers to %d", workers),
		model.MinWorkers: fmt.Sprintf("jobs wait for the first worker to boot: set min_workers to %d", workers),
	}[model.Limit(p.Limit)]
	if !known {
		return ""
	}
	return fmt.Sprintf("the promise of %s on time is not kept, since %s, or lower on_time", percent(value(p.ObjectiveRatio), 4), why)
}

// headroom completes "it needs so many workers", if some are kept for jobs that have not come.
func (p Promise) headroom(basis model.Basis) string {
	why, known := map[model.Basis]string{
		model.Headroom:  "as headroom, since bursts have come without warning",
		model.Rhythm:    "for a burst that recurs",
		model.Scheduled: "for scheduled jobs that are about to fall due",
	}[basis]
	if !known {
		return ""
	}
	return fmt.Sprintf(", %.0f of them %s", p.HeadroomWorkers, why)
}
