package scaler

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// parseDecision reads a firing alert that has the label spillway_action.
func parseDecision(labels, annotations map[string]string) (decision, error) {
	d := decision{
		target: strings.TrimSpace(labels["target"]),
		action: direction(strings.ToLower(strings.TrimSpace(labels["spillway_action"]))),
		reason: describe(labels),
	}
	if d.action != scaleUp && d.action != scaleDown {
		return d, fmt.Errorf("the label spillway_action is %s: want scale_up or scale_down", quote(labels["spillway_action"]))
	}
	if d.target == "" {
		return d, fmt.Errorf("the %s alert has no label target", d.action)
	}
	if text := labels["revision"]; text != "" {
		n, ok := parseNumber(text)
		if !ok || n != math.Trunc(n) || n > 1<<53 {
			return d, fmt.Errorf("the label revision is %s: want a whole number", quote(text))
		}
		d.revision = new(int64(n))
	}
	if text := annotations["workers"]; text != "" {
		n, ok := parseNumber(text)
		if !ok {
			return d, fmt.Errorf("the annotation workers is %s: want a count of 0 or more", quote(text))
		}
		d.workers = new(int(math.Ceil(min(n, math.MaxInt32))))
	}
	if text := annotations["measured_at"]; text != "" {
		n, ok := parseNumber(text)
		if !ok || n > 1<<40 {
			return d, fmt.Errorf("the annotation measured_at is %s: want Unix seconds", quote(text))
		}
		d.measuredAt = time.UnixMilli(int64(n * 1000))
	}
	return d, nil
}

// parseNumber reads a finite number of 0 or more, in any form that a template prints.
func parseNumber(text string) (float64, bool) {
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return n, err == nil && n >= 0 && !math.IsInf(n, 0)
}

// describe says in words why an alert fired.
func describe(labels map[string]string) string {
	name := cmp.Or(labels["alertname"], "without a name")
	switch name + "/" + labels["policy"] {
	case "SpillwayScaleUp/step":
		return "latency is above the threshold"
	case "SpillwayScaleDown/step":
		return "latency is at or below the restored threshold"
	case "SpillwayScaleUp/rate":
		return "the load, or the minimum, calls for more workers"
	case "SpillwayScaleDown/rate":
		return "the load, or the maximum, calls for fewer workers"
	case "SpillwayScaleUp/limiter":
		return "the traffic, its latency or its queue time calls for more processes"
	case "SpillwayScaleDown/limiter":
		return "the traffic fits in fewer processes"
	case "SpillwayScaleToFloor/":
		return "there is no data, so the floor applies"
	}
	return "the alert " + quote(name) + " fired"
}

// quote bounds and escapes a sender's text, for a log line or a reply.
func quote(text string) string { return fmt.Sprintf("%.64q", text) }

// isGrafanaNotice recognises the alerts that Grafana sends when a rule could not
// be evaluated. They carry that rule's labels, but say nothing about load.
func isGrafanaNotice(labels, annotations map[string]string) bool {
	name, why := labels["alertname"], annotations["grafana_state_reason"]
	return name == "DatasourceNoData" || name == "DatasourceError" || name == "TestAlert" ||
		strings.Contains(why, "NoData") || strings.Contains(why, "Error")
}
