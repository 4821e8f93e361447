package scaler_test

import (
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/scaler"
)

func TestSchedulesWithDates(t *testing.T) {
	f := newFixture(t, 1, ratePolicy(1, 20), func(f *fixture) {
		f.target.Policy.Schedules = []scaler.Schedule{
			{Dates: []string{"27 Nov 2026"}, From: "22:00", To: "02:00", TimeZone: "Asia/Tokyo", MinWorkers: new(9)},
			{Dates: []string{"2026-12-04..2026-12-07", "DECEMBER 24, 2026 to 2026/12/25"}, Days: []string{"mon-fri"}, MinWorkers: new(5)},
		}
	})
	for at, want := range map[string]int{
		"2026-11-26 16:00": 1, "2026-11-27 12:59": 1, "2026-11-27 13:00": 9, "2026-11-27 16:59": 9, "2026-11-27 17:00": 1, "2027-11-27 13:00": 1,
		"2026-12-03 23:59": 1, "2026-12-04 00:00": 5, "2026-12-05 12:00": 1, "2026-12-07 23:59": 5, "2026-12-08 00:00": 1, "2026-12-25 12:00": 5,
	} {
		if f.now, _ = time.Parse("2006-01-02 15:04", at); f.status().MinWorkers != want {
			t.Errorf("at %s UTC the minimum is %d, want %d", at, f.status().MinWorkers, want)
		}
	}
}

func TestDatesAsPeopleWriteThem(t *testing.T) {
	for _, text := range []string{
		"2027-11-26", " 2027/11/26 ", "2027.11.26", "20271126", "26.11.2027", "26/11/2027", "11/26/2027", "26-NOV-2027", "26th November 2027",
		"Nov. 26, 2027", "26\u00a0nov\u00a02027", "2027-11-26 – 2027-11-26", "2027-11-26 ... 26 Nov 2027",
	} {
		f := newFixture(t, 1, ratePolicy(1, 20), func(f *fixture) {
			f.target.Policy.Schedules = []scaler.Schedule{{Dates: []string{text}, MinWorkers: new(9)}}
		})
		for day, want := range map[int]int{25: 1, 26: 9, 27: 1} {
			if f.now = time.Date(2027, 11, day, 12, 0, 0, 0, time.UTC); f.status().MinWorkers != want {
				t.Errorf("with %q the minimum on day %d is %d", text, day, f.status().MinWorkers)
			}
		}
	}
}

func TestWrongDates(t *testing.T) {
	for want, dates := range map[string][]string{
		"this could be 2027-04-03 or 2027-03-04": {"03/04/2027"},
		`"2027-02-30" is not allowed`:            {"2027-02-30"},
		`"26/11/27" is not allowed`:              {"26/11/27"},
		`"Nov 27" is not allowed`:                {"Nov 27"},
		`"2027-11-26.." is not allowed`:          {"2027-11-26.."},
		"times of day go under from and to":      {"2027-11-26T08:00:00Z"},
		"earlier date comes first":               {"2027-03-02..2027-03-01"},
		"leave the key out":                      {},
	} {
		policy := scaler.DefaultPolicy("rate")
		policy.MaxWorkers, policy.Schedules = 9, []scaler.Schedule{{Dates: dates, MinWorkers: new(2)}}
		if err := policy.Validate(); err == nil || !strings.Contains(err.Error(), "schedules[0]: dates:") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", dates, err, want)
		}
	}
}
