package human_test

import (
	"testing"

	"github.com/spillway/spillway/internal/base/human"
)

func TestRespell(t *testing.T) {
	for text, want := range map[string]string{
		"paused for 1h30m0s":                 "paused for 1 h 30 min",
		"paused for 48h0m0s":                 "paused for 2 d",
		"has waited 1m 3s, and more":         "has waited 1 min 3 s, and more",
		"due for 2d 3h 4m 5s.":               "due for 2 d 3 h.",
		"waited 12.54s of 250ms":             "waited 12.5 s of 250 ms",
		"waited 14 s of 10 s":                "waited 14 s of 10 s",
		`jobs wait in "5m" and in 5min_jobs`: `jobs wait in "5m" and in 5min_jobs`,
		"the target 30s is late for 1.2.3s":  "the target 30s is late for 1.2.3s",
	} {
		if got := human.Respell(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
