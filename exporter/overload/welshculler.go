package overload

import (
	"errors"
	"slices"
	"time"
)

// WelshCuller is the controller of Welsh and Culler's "Adaptive Overload
// Control for Busy Internet Servers" (USITS 2003): it divides the bucket's
// refill rate while the 90th percentile is over the target, and adds to it
// while it is under. Start from DefaultWelshCuller: every field counts as written.
type WelshCuller struct {
	// The controller runs after Requests answers (the paper's nreq) or after
	// Timeout, whichever is first.
	Requests int
	Timeout  time.Duration
	// Alpha is the weight of the old estimate against the newest 90th percentile.
	Alpha float64

	// With error = (estimate - target) / target, an error above
	// DecreaseThreshold divides the rate by DecreaseFactor.
	DecreaseThreshold, DecreaseFactor float64
	// An error below IncreaseThreshold adds (IncreaseWeight - error) × IncreaseFactor.
	IncreaseThreshold, IncreaseFactor, IncreaseWeight float64

	// The refill rate, in tokens a second, starts at InitialRate and stays
	// between MinRate and MaxRate.
	InitialRate, MinRate, MaxRate float64
	// The bucket holds up to BucketSize tokens, and starts with InitialTokens.
	BucketSize, InitialTokens float64
}

// DefaultWelshCuller returns the defaults of the Clojure library overload-middleware.
func DefaultWelshCuller() WelshCuller {
	return WelshCuller{
		Requests: 100, Timeout: time.Second, Alpha: 0.7,
		DecreaseThreshold: 0, DecreaseFactor: 1.2,
		IncreaseThreshold: -0.005, IncreaseFactor: 2, IncreaseWeight: -0.1,
		InitialRate: 10, MinRate: 0.05, MaxRate: 5000,
		BucketSize: 5000, InitialTokens: 100,
	}
}

func (w WelshCuller) validate() error {
	return errors.Join(
		check(w.Requests >= 1 && w.Requests <= 100_000, "WelshCuller.Requests", w.Requests, "1 to 100000"),
		checkDuration("WelshCuller.Timeout", w.Timeout),
		check(w.Alpha >= 0 && w.Alpha < 1, "WelshCuller.Alpha", w.Alpha, "at least 0, and below 1"),
		checkAtLeast("WelshCuller.DecreaseThreshold", w.DecreaseThreshold, -1),
		checkAtLeast("WelshCuller.DecreaseFactor", w.DecreaseFactor, 1),
		checkBetween("WelshCuller.IncreaseThreshold", w.IncreaseThreshold, -1, w.DecreaseThreshold),
		checkAtLeast("WelshCuller.IncreaseFactor", w.IncreaseFactor, 0),
		checkAtLeast("WelshCuller.IncreaseWeight", w.IncreaseWeight, -1),
		check(w.MinRate > 0, "WelshCuller.MinRate", w.MinRate, "more than 0"),
		checkAtLeast("WelshCuller.MaxRate", w.MaxRate, w.MinRate),
		checkBetween("WelshCuller.InitialRate", w.InitialRate, w.MinRate, w.MaxRate),
		checkAtLeast("WelshCuller.BucketSize", w.BucketSize, 1),
		checkBetween("WelshCuller.InitialTokens", w.InitialTokens, 0, w.BucketSize),
	)
}

func (w WelshCuller) start(target time.Duration) control {
	return &welshCuller{
		WelshCuller: w,
		target:      target,
		bucket:      bucket{tokens: w.InitialTokens, size: w.BucketSize, rate: w.InitialRate},
		window:      make([]time.Duration, 0, w.Requests),
	}
}

type welshCuller struct {
	WelshCuller
	target time.Duration
	bucket bucket

	window   []time.Duration
	opened   time.Duration
	estimate float64 // nanoseconds; 0 before the first run
}

func (w *welshCuller) admit(now time.Duration, p Priority) (admission, bool) {
	w.advance(now)
	return admission{at: now, degraded: w.degraded()}, w.bucket.take(now, p)
}

func (w *welshCuller) record(now time.Duration, a admission, o Outcome) {
	w.advance(now)
	if o == Abandoned {
		return
	}
	w.window = append(w.window, sample(now-a.at, w.target, o))
	if len(w.window) == w.Requests {
		w.run(now)
	}
}

// The bucket limits a rate, so a request that waits for its client holds nothing.
func (*welshCuller) pause(time.Duration, admission)                  {}
func (*welshCuller) resume(time.Duration, time.Duration, *admission) {}

// advance does what a timer would have done since the last call.
func (w *welshCuller) advance(now time.Duration) {
	if now-w.opened < w.Timeout {
		return
	}
	if len(w.window) > 0 {
		w.run(w.opened + w.Timeout)
	}
	w.opened = now - (now-w.opened)%w.Timeout
}

func (w *welshCuller) run(now time.Duration) {
	slices.Sort(w.window)
	p90 := float64(w.window[rank(90, len(w.window))-1])
	w.window, w.opened = w.window[:0], now
	if w.estimate == 0 {
		w.estimate = p90
	}
	w.estimate = w.Alpha*w.estimate + (1-w.Alpha)*p90

	w.bucket.refill(now)
	rate := w.bucket.rate
	switch miss := (w.estimate - float64(w.target)) / float64(w.target); {
	case miss > w.DecreaseThreshold:
		rate /= w.DecreaseFactor
	case miss < w.IncreaseThreshold:
		rate += (w.IncreaseWeight - miss) * w.IncreaseFactor
	}
	w.bucket.rate = min(max(rate, w.MinRate), w.MaxRate)
}

func (w *welshCuller) degraded() bool { return w.estimate > float64(w.target) }

func (w *welshCuller) state(now time.Duration) state {
	w.advance(now)
	w.bucket.refill(now)
	s := state{tokens: w.bucket.tokens, size: w.bucket.size, rate: w.bucket.rate, degraded: w.degraded()}
	s.p90 = time.Duration(w.estimate)
	return s
}
