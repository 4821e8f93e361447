package model

import (
	"math"
	"math/rand/v2"
	"testing"
)

const (
	hour = 3600.0
	// origin is a Monday, at 09:00 UTC.
	origin = 1_704_099_600.0
)

// A diary gives bursts of 50 slots and a minute to rhythms that are watched without a break.
type diary struct{ rhythms }

// ready says whether workers are asked for 20 seconds before a time.
func (d *diary) ready(at float64) bool {
	d.rhythms = d.pass(origin+at-100, 0)
	slots, _, _ := d.expect(origin+at-20, 30, 0)
	return slots >= 50
}

// come returns whether the burst found its workers.
func (d *diary) come(at float64) bool {
	ready := d.ready(at)
	d.rhythms, _ = d.add(burst{At: origin + at, Seconds: 60, Slots: 50})
	return ready
}

func TestARhythmIsLearnedAndForgotten(t *testing.T) {
	for name, tc := range map[string]struct {
		period float64
		learns int
	}{
		"a quarter of an hour": {900, 3}, "an hour": {hour, 3}, "six hours": {6 * hour, 3},
		"seven minutes, which is not cron's": {420, 4}, "a little over five minutes": {320, 4},
		"a day": {daySeconds, 2}, "a week": {weekSeconds, 2},
	} {
		t.Run(name, func(t *testing.T) {
			var d diary
			for i := range 12 {
				if ready := d.come(float64(i) * tc.period); ready != (i >= tc.learns) && (i != 3 || tc.period != 320) {
					t.Errorf("burst %d found its workers: %v", i+1, ready)
				}
				if d.ready((float64(i) + 0.5) * tc.period) {
					t.Errorf("workers were kept halfway after burst %d", i+1)
				}
			}
			for i := range 5 {
				if ready := d.ready(float64(12+i) * tc.period); ready != (i < mostMisses) {
					t.Errorf("after %d bursts did not come, workers were asked for: %v", i, ready)
				}
			}
		})
	}
}

func TestABurstOnWeekdaysGetsNoWorkersOnTheSecondWeekend(t *testing.T) {
	var d diary
	for day := range 21 {
		at, weekday := float64(day)*daySeconds, day%7 < 5
		ready := d.ready(at)
		if weekday {
			d.come(at)
		}
		if want := day >= 2 && (weekday || day < 7); ready != want {
			t.Errorf("on day %d workers were asked for: %v", day+1, ready)
		}
	}
}

func TestTwoRhythmsAndALateScheduler(t *testing.T) {
	var d diary
	rng := rand.New(rand.NewPCG(1, 1))
	var missed int
	for i := range 24 {
		for _, minute := range []float64{0, 17} {
			if !d.come(float64(i)*hour+minute*60+30*rng.Float64()) && i >= 8 {
				missed++
			}
		}
	}
	// Only a burst that is over 10 seconds earlier than the last four is missed.
	if missed > 2 || len(d.Known) != 2 {
		t.Errorf("%d of 32 bursts were missed, with the rhythms %+v", missed, d.Known)
	}
}

func TestAForetoldBurstThatIsLateGetsMore(t *testing.T) {
	var d diary
	for i := range 3 {
		d.come(float64(i) * 600)
	}
	d.rhythms, _ = d.add(burst{At: origin + 1800, Seconds: 60, Slots: 50, Late: true})
	if _, _, slots := d.expect(origin+2000, 30, 0); slots != 65 {
		t.Errorf("the next burst gets %v slots, want 65", slots)
	}
}

func TestTimeThatWasNotWatchedIsNoMiss(t *testing.T) {
	var d diary
	for i := range 4 {
		d.come(float64(i) * 600)
	}
	d.rhythms = d.pass(origin+50*600+100, origin+50*600+100)
	if !d.come(51 * 600) {
		t.Errorf("the rhythm was lost: %+v", d.Known)
	}
}

func TestRandomBurstsAreSeldomForetoldAndTakeBoundedMemory(t *testing.T) {
	for _, gap := range []float64{60, 300, 1800, 4 * hour} {
		rng := rand.New(rand.NewPCG(2, 1))
		var rs rhythms
		var foretold int
		const bursts = 1000
		for i, at := 0, origin; i < bursts; i++ {
			at += 30 + gap*rng.ExpFloat64()
			var last []burst
			if rs, last = rs.pass(at, 0).add(burst{At: at, Seconds: 20, Slots: 50 * math.Exp(rng.NormFloat64()/2)}); last != nil {
				foretold++
			}
			if len(rs.Bursts) > mostBursts || len(rs.Known) > mostRhythms {
				t.Fatalf("%d bursts and %d rhythms are kept", len(rs.Bursts), len(rs.Known))
			}
		}
		if foretold > bursts/50 {
			t.Errorf("of %d random bursts %v seconds apart, %d were taken for a rhythm's", bursts, gap, foretold)
		}
	}
}
