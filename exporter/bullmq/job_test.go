package bullmq

import (
	"testing"

	"github.com/tidwall/gjson"
)

func TestBackoff(t *testing.T) {
	for _, tc := range []struct {
		option         string
		attempts, want float64
	}{
		{`{"type":"fixed","delay":1000}`, 3, 1000},
		{`{"type":"exponential","delay":1000}`, 1, 1000},
		{`{"type":"exponential","delay":1000}`, 4, 8000},
		{`{"type":"exponential","delay":1000,"jitter":0.25}`, 2, 1500},
		{`{"type":"fixed","delay":1000}`, 0, 0}, // It stalled, and never failed.
		{`{"type":"custom","delay":1000}`, 3, 0},
		{``, 3, 0},
	} {
		if got := backoff(gjson.Parse(tc.option), tc.attempts); got != tc.want {
			t.Errorf("%s after %v attempts: got %v, want %v", tc.option, tc.attempts, got, tc.want)
		}
	}
}
