package report

import (
	"strings"
	"testing"
	"time"
)

func TestProgressShowsOnlyOnLongRuns(t *testing.T) {
	for terminal, want := range map[bool]string{
		false: "Simulating rate: 25%, about 3s left\n",
		true:  "\r\x1b[KSimulating rate: 25%, about 3s left\r\x1b[KSimulating rate: 50%, about 2s left\r\x1b[K",
	} {
		var out strings.Builder
		var now time.Time
		p := &Progress{Out: &out, Terminal: terminal, Now: func() time.Time { return now }}
		for _, done := range []float64{0, 0.25, 0.5} {
			p.Update("rate", done)
			now = now.Add(time.Second)
		}
		p.Clear()
		p.Update("hpa", 0.5)
		p.Clear()
		if out.String() != want {
			t.Errorf("got %q, want %q", out.String(), want)
		}
	}
}
