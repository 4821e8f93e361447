package overload

import "time"

// The cost of a request is a mean over the last period or, if that had fewer, about costAnswers
// answers. It takes leastCostAnswers to say anything.
const costAnswers, leastCostAnswers = 100, 20

// A meter measures latency and capacity for the gauges, over periods long
// enough to scale by. It steers nothing.
type meter struct {
	target, period time.Duration
	observe        bool

	start    time.Duration
	samples  samples
	waits    samples // queue times
	rejected int
	excused  int  // answers that count as served, but not for their latency
	waiting  bool // whether requests were in flight at the start
	// excusedTime is how long the excused answers took in all.
	excusedTime time.Duration

	// cost is the mean time of so many answers, in seconds. Those of slow routes count, as they hold a thread too.
	cost    float64
	answers int

	p90, queueP90 time.Duration
	// stalled says that requests waited through the last period, and none was answered.
	stalled bool
	// proven is the most answers a second that came within the target, unless
	// the server has since been full at a lower rate.
	proven float64
	// likely is what the last period's load and latency imply, at that cost.
	likely float64
}

func newMeter(target time.Duration, observe bool) meter {
	return meter{target: target, period: max(time.Second, 10*target), observe: observe}
}

func (m *meter) advance(now time.Duration, inFlight int) {
	if now-m.start >= m.period {
		m.closePeriod(now, inFlight)
	}
}

func (m *meter) closePeriod(now time.Duration, inFlight int) {
	s := &m.samples
	inTime := float64(s.count-s.late+m.excused) / m.period.Seconds()
	if full := m.rejected*20 > s.count || s.late >= 5 && overATenth(s.late, s.count); full {
		served := inTime
		if m.observe {
			// With nothing shed, a full server answers everything late, but as fast as it can.
			served = float64(s.count+m.excused) / m.period.Seconds()
		}
		// Gradually, as the server may have been full for only part of the period.
		m.proven += (served - m.proven) / 4
	}
	m.proven = max(m.proven, inTime)

	m.p90, m.likely = s.percentile(90), 0
	if s.late*10 <= s.count {
		m.p90 = min(m.p90, m.target) // Rounding up to a bucket must not look like a breach.
	}
	m.learnCost()
	if s.sum > 0 && m.answers >= leastCostAnswers && m.rejected == 0 && m.p90 < m.target {
		// At worst the server is a single queue (M/M/1), whose latency grows as
		// 1/(capacity - load). Without this, a process that has only seen light
		// traffic could never show that it has room for more.
		m.likely = inTime + (1-m.p90.Seconds()/m.target.Seconds())/m.cost
	}

	m.queueP90 = m.waits.percentile(90)

	elapsed := now - m.start
	if elapsed >= 2*m.period {
		m.p90, m.queueP90, m.waiting = 0, 0, inFlight > 0 // The last whole period had no answers.
	}
	m.stalled, m.waiting = m.p90 == 0 && m.excused == 0 && m.waiting && inFlight > 0, inFlight > 0
	m.start = now - elapsed%m.period
	m.rejected, m.excused, m.excusedTime = 0, 0, 0
	s.reset()
	m.waits.reset()
}

func (m *meter) learnCost() {
	fresh := m.samples.count + m.excused
	if fresh == 0 {
		return
	}
	kept := min(m.answers, max(costAnswers-fresh, 0))
	m.answers = kept + fresh
	m.cost = (m.cost*float64(kept) + (m.samples.sum + m.excusedTime).Seconds()) / float64(m.answers)
}

// latency returns the 90th percentile to publish. A controller's own estimate
// comes first, but it stands still while there are no answers.
func (m *meter) latency(estimate time.Duration) time.Duration {
	switch {
	case m.stalled:
		return m.period
	case m.p90 > 0 && estimate > 0:
		return estimate
	default:
		return m.p90
	}
}

func (m *meter) capacity() float64 { return max(m.proven, m.likely) }
