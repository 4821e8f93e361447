package setting

import (
	"math"
	"testing"
)

func TestSharesAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]Share{
		"99%": 0.99, "0.99": 0.99, "99": 0.99, "99.9 %": 0.999, "99,5%": 0.995, "0,95": 0.95, ".9": 0.9, "0.5%": 0.005,
		"100%": 0, "1": 0, "100": 0, "0": 0, "-5%": 0, "150": 0, "%": 0, "p99": 0, "NaN": 0, "99%%": 0,
	} {
		got, err := ParseShare("on_time", text)
		if math.Abs(float64(got-want)) > 1e-12 || (err != nil) != (want == 0) {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	if got := Share(0.999).String(); got != "99.9%" {
		t.Errorf("got %s", got)
	}
}
