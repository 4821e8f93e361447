// Deploy writes the rule file as a PrometheusRule, for the Prometheus Operator.
package main

import (
	"log"
	"os"
	"regexp"

	"github.com/spillway/spillway/rules"
)

//go:generate go run .

const header = `# Code generated from rules/spillway.rules.yml by "go generate"; DO NOT EDIT.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: spillway
  labels:
    app.kubernetes.io/name: spillway
spec:
`

func main() {
	if err := os.WriteFile("kubernetes/operator/prometheusrule.yaml", []byte(prometheusRule(rules.File())), 0o644); err != nil {
		log.Fatal(err)
	}
}

// prometheusRule works on the text, to keep its comments. Each group gets the
// ServiceMonitor's interval, since the operator's default is 30 seconds.
func prometheusRule(file string) string {
	file = regexp.MustCompile(`(?m)^  - name: .*`).ReplaceAllString(file, "$0\n    interval: 2s")
	return header + regexp.MustCompile(`(?m)^.+`).ReplaceAllString(file, "  $0")
}
