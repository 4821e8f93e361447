package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/units"
)

// perProcess keeps one series for each process. A process is an instance that is
// scraped, or else a replica that reports to Redis, which every exporter repeats.
func perProcess(by, expr string) string {
	const name = `label_replace(%s, "process", "$1", %q, "(.+)")`
	return "max by (" + by + ", process) (" + fmt.Sprintf(name, fmt.Sprintf(name, expr, "instance"), "replica") + ")"
}

// total adds a gauge up over each limiter's processes.
func total(name string) string {
	return "sum by (limiter) (" + perProcess("limiter", "spillway_overload_"+name+"{@limiter}") + ")"
}

// highest is a gauge's highest value among each limiter's processes.
func highest(name string) string {
	return "max by (limiter) (spillway_overload_" + name + "{@limiter})"
}

// requests is the rate of the requests that the matchers pick.
func requests(by, matchers string) string {
	rate := "rate(spillway_overload_requests_total{@limiter" + matchers + "}[$__rate_interval])"
	return "sum by (" + by + ") (" + perProcess("limiter, priority, outcome", rate) + ")"
}

func overload() board {
	const admitted, rejected = `, outcome="admitted"`, `, outcome="rejected"`
	p90, target := highest("latency_p90_seconds"), highest("latency_target_seconds")
	capacity, inFlight := total("capacity_requests_per_second"), total("in_flight_requests")
	return board{
		uid: "spillway-overload", title: "Spillway overload",
		description: "Is the latency target held, what is shed to hold it, and what is the token bucket doing?",
		subject:     "limiter", subjects: "spillway_overload_tokens", scraped: "spillway_overload_tokens",
		rows: []row{
			{"Is the target held?", []panel{
				trouble("Limiters over target", "Limiters whose slowest process has a p90 above the target.", units.Short, "sum("+p90+" > bool "+target+")"),
				figure("Slowest p90", "90th-percentile latency of admitted requests, in the slowest process.", units.Seconds, "max("+p90+")"),
				trouble("Shed", "The share of requests that get a 503.", units.PercentUnit,
					"sum("+requests("limiter", rejected)+") / sum("+requests("limiter", "")+")").NoValue("No traffic"),
				figure("Offered", "Requests that arrive, admitted or not.", units.RequestsPerSecond, "sum("+requests("limiter", "")+")"),
				figure("Known capacity", "Traffic that is known to be served within the target. A lower bound until there has been shedding.", units.RequestsPerSecond, "sum("+capacity+")"),
				figure("In flight", "Admitted requests that have no answer yet.", units.Short, "sum("+inFlight+")"),

				chart("p90 against its target", "Of admitted requests, in the slowest process. A limiter at work keeps this low, so read it beside what is shed.", units.Seconds, 12,
					line{legend: "{{limiter}}", expr: p90},
					line{legend: "{{limiter}} target", expr: target, color: "red", limit: true}),
				chart("Traffic against capacity", "Under overload, what is admitted should stay level near the capacity.", units.RequestsPerSecond, 12,
					line{legend: "{{limiter}} admitted", expr: requests("limiter", admitted), color: "green"},
					line{legend: "{{limiter}} rejected", expr: requests("limiter", rejected), color: "red"},
					line{legend: "{{limiter}} capacity", expr: capacity, color: "blue", limit: true}),
			}},
			{"What is shed?", []panel{
				chart("Share shed, by priority", "The lowest priority is shed first.", units.PercentUnit, 12,
					line{legend: "{{limiter}} {{priority}}", expr: requests("limiter, priority", rejected) + " / " + requests("limiter, priority", "")}).Max(1),
				chart("Admitted, by priority", "Exempt requests, such as health checks, are not counted.", units.RequestsPerSecond, 12,
					line{legend: "{{limiter}} {{priority}}", expr: requests("limiter, priority", admitted)}),
			}},
			{"What is the bucket doing?", []panel{
				chart("Tokens", "A request takes a token, and is refused when there is none.", units.Short, 8,
					line{legend: "{{limiter}}", expr: total("tokens")},
					line{legend: "{{limiter}} bucket size", expr: total("bucket_size_tokens"), limit: true}),
				chart("Refill rate", "Tokens a second, which the controller steers to hold the target.", units.OpsPerSecond, 8,
					line{legend: "{{limiter}}", expr: total("refill_tokens_per_second")}),
				chart("Requests in flight", "A rise without more throughput is a queue forming inside the app.", units.Short, 8,
					line{legend: "{{limiter}}", expr: inFlight}),
			}},
		},
	}
}
