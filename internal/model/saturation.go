package model

const (
	// Growth is judged once the slots at work have risen by leastGrowth, below which
	// chance could hide its gain, and have run for
	// judgeSeconds and for judgeJobs jobs each.
	leastGrowth  = 0.5
	judgeSeconds = 40
	judgeJobs    = 4
	// A wrong verdict would cut off jobs that are slower than this, so it needs more evidence.
	slowJobSeconds = 30
	// It is ineffective if it brought less than this share of the throughput that it should have.
	leastGain = 0.25
	// The throughput before growth is measured over leastBaseSeconds to baseSeconds.
	leastBaseSeconds = 8
	baseSeconds      = 20
	// More workers are tried again after firstRetry, and then at twice the wait, up to lastRetry.
	firstRetry = 300
	lastRetry  = 1200
	// episodeSeconds without a backlog end all this.
	episodeSeconds = 60
)

// A saturation notices that growth buys no throughput, as when all jobs wait for
// one database. It then limits the group to the slots that are of use.
//
// Throughput is measured in useful slots: those that would do the same work if jobs
// took as long as when the backlog began. So queues of quick and slow jobs add up.
type saturation struct {
	// Base is the level that growth is compared with, and Level the present one.
	Base  level       `json:"base,omitzero"`
	Level measurement `json:"level,omitzero"`
	// BaseMeasured is false while Base rests on only a few jobs, or on what their times predict.
	BaseMeasured bool `json:"base_measured,omitzero"`
	// Calm is the time since there was a backlog.
	Calm float64 `json:"calm,omitzero"`

	// Limit is the most slots that the group may have, or 0. Peak is the level that was ineffective.
	Limit float64 `json:"limit,omitzero"`
	Peak  level   `json:"peak,omitzero"`
	// RetryIn is the time until more are tried, out of RetryAfter.
	RetryIn    float64 `json:"retry_in,omitzero"`
	RetryAfter float64 `json:"retry_after,omitzero"`
}

// A level is a group's slots, those that worked on a backlog, and those that were of use.
type level struct {
	Slots   float64 `json:"slots"`
	Working float64 `json:"working"`
	Useful  float64 `json:"useful"`
}

// slotsFor returns the slots that would give another level's throughput, if each did as much as here.
func (l level) slotsFor(other level) float64 {
	return other.Slots - other.Working + other.Useful*l.Working/max(l.Useful, 1e-9)
}

// A measurement adds up slot-seconds for as long as the slots stay the same. The
// useful ones are known both from the queues and from the counter. Each can be too
// low, so the higher counts.
type measurement struct {
	Slots     float64 `json:"slots"`
	Seconds   float64 `json:"seconds"`
	Working   float64 `json:"working"`
	ByQueue   float64 `json:"by_queue"`
	ByCounter float64 `json:"by_counter"`
}

func (m measurement) plus(next measurement) measurement {
	if next.Slots > 1.1*m.Slots || next.Slots < 0.9*m.Slots {
		return next
	}
	return measurement{m.Slots, m.Seconds + next.Seconds, m.Working + next.Working, m.ByQueue + next.ByQueue, m.ByCounter + next.ByCounter}
}

func (m measurement) level() level {
	if m.Seconds == 0 {
		return level{Slots: m.Slots}
	}
	return level{m.Slots, m.Working / m.Seconds, max(m.ByQueue, m.ByCounter) / m.Seconds}
}

// begun says that there is a backlog whose job times must stay as they were, to measure by.
func (s saturation) begun() bool { return s.Base.Slots > 0 }

// step takes one interval's measurement, whose Working is 0 if there is no backlog.
// stopping says that removed workers may still be at work.
func (s saturation) step(m measurement, stopping bool, jobSeconds, slotsPerWorker float64) saturation {
	if m.Working == 0 {
		if s.Calm += m.Seconds; s.Calm >= episodeSeconds || s.Limit == 0 && m.Slots <= s.Base.Slots || !s.begun() {
			return saturation{}
		}
		s.Level = measurement{}
		return s
	}
	s.Calm, s.Level = 0, s.Level.plus(m)
	if s.Limit == 0 && (!s.begun() || s.Base.Useful == 0 || m.Slots <= 1.1*s.Base.Slots) {
		return s.measureBase(jobSeconds)
	}
	if s.RetryIn -= m.Seconds; s.Limit > 0 && s.RetryIn < -s.RetryAfter-judgeJobs*jobSeconds {
		return saturation{} // The try could not be judged, and a limit must not outlive its evidence.
	}
	if stopping {
		s.Level = measurement{}
	}
	if s.Level.Seconds < max(judgeSeconds-0.1, judgeJobs*jobSeconds) {
		return s
	}
	now := s.Level.level()
	s.Level = measurement{}
	if s.Limit == 0 && jobSeconds > slowJobSeconds && (!s.BaseMeasured || now.Useful < s.Base.Useful/2) {
		return saturation{Base: now, BaseMeasured: true} // A bottleneck would have kept its throughput: these are other jobs.
	}
	return s.judge(now, slotsPerWorker)
}

// measureBase follows the throughput until the group grows.
func (s saturation) measureBase(jobSeconds float64) saturation {
	now, seconds := s.Level.level(), s.Level.Seconds
	if now.Slots != s.Base.Slots {
		s.BaseMeasured = false
	}
	switch enough := seconds >= max(leastBaseSeconds, 3*jobSeconds) && now.Useful > 0; {
	case enough && seconds >= baseSeconds:
		return saturation{Base: now, BaseMeasured: true}
	case s.BaseMeasured:
	case seconds >= leastBaseSeconds:
		s.Base = now // If next to nothing has moved, no growth can be judged by it.
	default:
		s.Base = level{now.Slots, now.Working, now.Working}
	}
	return s
}

func (s saturation) judge(now level, slotsPerWorker float64) saturation {
	effective := saturation{Base: now, BaseMeasured: true} // Further growth is compared with this level.
	retrying := s.Limit == 0 || s.RetryIn <= 0
	switch gain, measurable := s.gain(now); {
	case now.Slots < s.Peak.Slots && now.Useful < 0.75*s.Peak.Useful:
		// Throughput fell with the workers, so too many have gone. If nearly all must come
		// back, there was no bottleneck: the jobs had merely become slower.
		if s.Base, s.Limit = now, now.slotsFor(s.Peak); s.Limit >= 0.7*s.Peak.Slots {
			return effective
		}
	case measurable && gain < leastGain:
		if retrying {
			s.RetryAfter = min(max(2*s.RetryAfter, firstRetry), lastRetry)
			s.RetryIn = s.RetryAfter
		}
		s.Limit, s.Peak = max(s.Base.Slots, s.Base.slotsFor(now)), now
	case measurable && (s.Limit == 0 || retrying && gain >= 2*leastGain):
		return effective
	case measurable && retrying:
		s.Base, s.RetryIn = now, s.RetryAfter // It may have been chance, so the limit only moves up.
	case s.Limit == 0:
	case retrying:
		s.Base, s.Limit = now, now.Slots+max(now.Slots/2, slotsPerWorker)
	default:
		s.Base = now
	}
	return s
}

// gain returns the share of the expected throughput that the growth since Base has brought.
func (s saturation) gain(now level) (gain float64, measurable bool) {
	growth := now.Working/s.Base.Working - 1
	if !(growth >= leastGrowth) || now.Slots < (1+leastGrowth)*s.Base.Slots || s.Base.Useful == 0 {
		return 0, false
	}
	return (now.Useful/s.Base.Useful - 1) / growth, true
}

// doubtful says that the last growth has not yet shown its worth, so that more must wait.
func (s saturation) doubtful() bool {
	gain, measurable := s.gain(s.Level.level())
	return measurable && gain < leastGain
}
