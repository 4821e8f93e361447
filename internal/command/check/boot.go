package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/spillway/spillway/internal/base/glob"
	"github.com/spillway/spillway/internal/base/human"
	"github.com/spillway/spillway/internal/base/sizing"
	"github.com/spillway/spillway/internal/model"
	"github.com/spillway/spillway/internal/service/status"
)

// farShorter is how many times a threshold must fit into a boot for the step policy, or the default
// of one worker, to be worth a warning. The default threshold and boot time are well within it.
const farShorter = 4

// bootTimes compares each target's shortest threshold with the time that a worker takes to boot.
func (c *checker) bootTimes() {
	for _, p := range c.pools {
		var promise status.Promise
		if i := slices.IndexFunc(c.report.Targets, func(t status.Target) bool { return t.Name == p.Name && t.Promise != nil }); i >= 0 {
			promise = *c.report.Targets[i].Promise
		}
		c.compareWithBoot(p, promise)
	}
}

func (c *checker) compareWithBoot(p *pool, promise status.Promise) {
	boot, known := c.bootTime, ""
	if boot == 0 && promise.BootSeconds != nil {
		boot, known = time.Duration(*promise.BootSeconds*float64(time.Second)), " (measured)"
	} else if boot == 0 {
		boot, known = model.AssumedBootSeconds*time.Second, " (assumed, until it is measured or given with --boot-time)"
	}
	shortest := p.shortestThreshold()
	subject, threshold, takes := "target "+p.Name, "a threshold of "+human.Seconds(shortest.Seconds()), human.Span(boot)+known
	policy := c.where("targets."+p.Name+".policy", "a configuration file")
	orRaise := fmt.Sprintf(", or raise the threshold above %s, in %s", human.Span(boot), policy)
	report, shorter := c.note, "no longer"
	if shortest*farShorter < boot && (p.Policy.Kind == "step" || p.Policy.MinWorkers == 1) {
		report, shorter = c.warn, "far shorter"
	}
	tooShort := fmt.Sprintf("%s is %s than a boot, which takes %s", threshold, shorter, takes)
	switch {
	case shortest > boot:
	case p.Policy.Kind == "step": // A higher threshold would only make it begin later.
		report(subject, fmt.Sprintf("%s, so jobs will have waited %s when the first added worker starts", tooShort, human.Span(shortest+boot)),
			"use the rate policy, which keeps workers ready, in "+policy+"; or keep the usual count high enough for a burst")
	case p.Policy.MinWorkers == p.Policy.MaxWorkers:
	case p.Policy.MinWorkers == 0:
		c.warn(subject, fmt.Sprintf("%s cannot be met from 0 workers, as a boot takes %s", threshold, takes), "set min_workers to 1"+orRaise)
	case promise.Limit == "boot_time" && promise.NeedsWorkers != nil && *promise.NeedsWorkers > float64(p.Policy.MinWorkers):
		c.warn(subject, fmt.Sprintf("%s has not been met in bursts, as a boot takes %s", threshold, takes), fmt.Sprintf("set min_workers to %.0f%s", *promise.NeedsWorkers, orRaise))
	default:
		report(subject, tooShort+", so a burst unlike any that Spillway has seen may be late", "raise min_workers to what a burst needs"+orRaise)
	}
}

func (p *pool) shortestThreshold() time.Duration {
	thresholds := sizing.NewThresholds(p.Policy.LatencyThreshold, p.Policy.QueueThresholds)
	var all []time.Duration
	for _, queue := range append(p.watched.sorted(), slices.DeleteFunc(slices.Clone(p.Queues), glob.IsPattern)...) {
		all = append(all, thresholds.Of(queue))
	}
	if len(all) == 0 {
		return p.Policy.LatencyThreshold
	}
	return slices.Min(all)
}
