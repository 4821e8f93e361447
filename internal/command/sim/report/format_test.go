package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/command/sim/load"
)

func TestSmallFiguresKeepTheirDigits(t *testing.T) {
	for _, c := range [][2]string{
		{money(0.0071), "0.00710"}, {money(0.0134), "0.0134"}, {money(1234.567), "1234.57"}, {money(0), "0.00"},
		{hours(0.0042), "0.0042"}, {significant(0.25, 0, 2), "0.25"}, {significant(38.4, 0, 2), "38"},
		{lateShare(0), "0.0%"}, {lateShare(1e-7), "0.01%"}, {lateShare(0.01), "1.00%"}, {lateShare(0.01001), "1.01%"},
		{brief(3 * time.Millisecond), "3ms"}, {brief(90 * time.Minute), "1h30m"}, {brief(7 * day), "7d"}, {brief(58 * time.Hour), "2d10h"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

func TestTimeAxis(t *testing.T) {
	evening := time.Date(2024, time.March, 4, 22, 47, 13, 0, time.FixedZone("", 5*3600+1800))
	for want, l := range map[string]load.Load{
		"7.1 23:00 4 Mar, 40.4 00:00 5 Mar, 73.8 01:00": {Start: evening, Spans: []load.Span{{End: 3 * time.Hour}}},
		"15 6 Mar Wed, 43.6 8 Mar Fri, 72.2 10 Mar Sun": {Start: evening, Spans: []load.Span{{End: 7 * day}}},
		"0 0s, 25 30m, 50 1h, 75 1h30m, 100 2h":         {Spans: []load.Span{{End: 2 * time.Hour}}},
	} {
		var major []string
		for _, tick := range timeTicks(l) {
			if !tick.Minor {
				major = append(major, strings.TrimSpace(fmt.Sprint(tick.At, " ", tick.Label, " ", tick.Below)))
			}
		}
		if got := strings.Join(major, ", "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTheLogAxisHoldsItsThreshold(t *testing.T) {
	for _, limit := range []time.Duration{10 * time.Millisecond, 10 * time.Second, 5 * time.Minute, load.MaxLength} {
		for _, longest := range []time.Duration{time.Microsecond, load.MaxLength} {
			if a := logarithmic(limit, longest); a.y(limit.Seconds()) <= 0 || a.y(limit.Seconds()) >= 100 {
				t.Errorf("%s lies at %g%% of %v", limit, a.y(limit.Seconds()), a.Ticks)
			}
		}
	}
}
