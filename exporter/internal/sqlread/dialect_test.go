package sqlread

import (
	"testing"
	"time"
)

func TestAgeAcrossAChangeOfTheClocks(t *testing.T) {
	berlin, err := loadZone("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		now        string
		onTheClock time.Duration
		want       time.Duration
	}{
		{"2026-03-29T01:05:00Z", 70 * time.Minute, 10 * time.Minute}, // From 01:55 to 03:05.
		{"2026-03-29T01:05:00Z", 2 * time.Minute, 2 * time.Minute},
		{"2026-10-25T03:00:00Z", 4 * time.Hour, 5 * time.Hour}, // From 00:00 to 04:00.
	} {
		now, _ := time.Parse(time.RFC3339, c.now)
		if got := (Dialect{}).at(now.In(berlin), "%s").age(c.onTheClock.Seconds()); got != c.want {
			t.Errorf("at %s, %s on the clock is %s; want %s", c.now, c.onTheClock, got, c.want)
		}
	}
}
