package model

import "math"

const (
	daySeconds  = 24 * 3600
	weekSeconds = 7 * daySeconds
	// A rhythm is forgotten after so many bursts in a row have not come.
	mostMisses = 3
	// lastBursts of a rhythm give the time and size of its next.
	lastBursts = 4
	mostMargin = 2
	// The workers stay between two bursts if they would be gone for less than shortestRest.
	shortestRest = 120
)

// A rhythm is a burst that recurs.
type rhythm struct {
	// Period is in seconds. Exact says that it is one of cron's, rather than measured.
	Period float64 `json:"period"`
	Exact  bool    `json:"exact,omitzero"`
	// Last are its latest bursts, oldest first.
	Last []burst `json:"last"`
	// Due is when the burst that is awaited should begin, and Turn counts the periods up to it.
	Due  float64 `json:"due"`
	Turn int     `json:"turn"`
	// Margin is the share by which its bursts have proved to need more than they seemed to.
	Margin float64 `json:"margin,omitzero"`
	// Misses counts the bursts in a row that have not come.
	Misses int `json:"misses,omitzero"`
	// DaysOff has a bit for each day of the week on which a daily burst last did not come.
	DaysOff uint8 `json:"days_off,omitzero"`
}

// tolerance returns how far from its time a burst may begin. Schedulers poll, and are late.
func tolerance(period float64) float64 { return min(max(period/12, 20), 90) }

func (r rhythm) dayBit() uint8 {
	if r.Period != daySeconds {
		return 0
	}
	return 1 << (r.Turn % 7)
}

func (r rhythm) next() rhythm {
	r.Due, r.Turn = r.Due+r.Period, r.Turn+1
	return r
}

func (r rhythm) awaits(at float64) bool { return math.Abs(at-r.Due) <= tolerance(r.Period) }

// hit takes the burst that was awaited. One that is far larger than usual has a second
// cause, and says only that this one came too.
func (r rhythm) hit(b burst) (next rhythm, explained bool) {
	r.Misses, r.DaysOff = 0, r.DaysOff&^r.dayBit()
	if b.Slots > 2*r.slots() {
		return r.next(), false
	}
	if r.Margin = max(0.98*r.Margin-0.002, 0); b.Late && b.Slots <= 1.1*r.slots() {
		r.Margin = min(1.3*r.Margin+0.3, mostMargin)
	}
	if first := r.Last[0]; !r.Exact {
		r.Period = (b.At - first.At) / max(math.Round((b.At-first.At)/r.Period), 1)
	}
	r.Last, r.Due = appendLast(r.Last, b, lastBursts), b.At
	return r.next(), true
}

// pass gives up on the bursts that should have begun by a time. They are misses only
// if the load was watched, as it has been since another time.
func (r rhythm) pass(until, watchedSince float64) rhythm {
	if turns := math.Floor((watchedSince - r.Due) / r.Period); turns > 0 {
		r.Due, r.Turn = r.Due+turns*r.Period, r.Turn+int(turns)
	}
	for r.Due+tolerance(r.Period) < until && r.Misses < mostMisses {
		if r.Due-tolerance(r.Period) >= watchedSince {
			if r.DaysOff&r.dayBit() == 0 {
				r.Misses++
			}
			r.DaysOff |= r.dayBit()
		}
		r = r.next()
	}
	return r
}

func (r rhythm) over() bool { return r.Misses >= mostMisses || r.DaysOff == 1<<7-1 }

func (r rhythm) slots() (slots float64) {
	for _, b := range r.Last {
		slots = max(slots, b.Slots)
	}
	return slots
}

// least returns the slots of the smallest of its last bursts.
func (r rhythm) least() float64 {
	slots := math.Inf(1)
	for _, b := range r.Last {
		slots = min(slots, b.Slots)
	}
	return slots
}

// expect returns when its next burst that is not over begins, at the earliest, and
// whether the workers are needed now, given how long they take to come.
func (r rhythm) expect(now, lead float64) (at float64, ready bool) {
	earliest, latest := math.Inf(1), math.Inf(-1)
	for _, b := range r.Last {
		offset := math.Remainder(b.At-r.Due, r.Period)
		earliest, latest = min(earliest, offset), max(latest, offset+b.Seconds)
	}
	for range 8 {
		if now <= r.Due+latest && r.DaysOff&r.dayBit() == 0 {
			break
		}
		r = r.next()
	}
	return r.Due + earliest, now >= r.Due+earliest-lead || r.Period-(latest-earliest)-lead < shortestRest
}
