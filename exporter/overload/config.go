package overload

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"time"
	"unicode/utf8"
)

// maxDuration bounds every duration setting, so that multiples of one cannot overflow.
const maxDuration = time.Hour

// Config holds the settings of a Limiter. Only TargetLatency is required.
type Config struct {
	// TargetLatency is the time within which 90% of admitted requests should
	// be answered: 1ms to 1h. Choose one that the idle app meets with ease.
	TargetLatency time.Duration

	// Name is the metrics' "limiter" label. The default is "default".
	Name string

	// Controller steers the bucket. The default is DefaultAdaptive().
	Controller Controller

	// Paths gives the middleware the priority of request paths, such as
	// {"/healthz": Exempt, "/reports/*": Low}. A key is one path or, if it ends
	// in "/*", a path and all below it. The most specific key wins.
	Paths map[string]Priority

	// Priority classifies the requests that Paths does not. By default they are Normal.
	Priority func(*http.Request) Priority

	// RetryAfter is what the middleware asks a refused client to wait, rounded
	// up to whole seconds. The default is 1s.
	RetryAfter time.Duration

	// Observe makes the limiter measure and report, but refuse and degrade
	// nothing. It counts the requests that it would have refused.
	Observe bool

	// Now is the clock. The default is the system's monotonic clock.
	Now func() time.Time
}

// A Controller is the algorithm that steers the bucket, with its parameters:
// an Adaptive or a WelshCuller.
type Controller interface {
	validate() error
	start(target time.Duration) control
}

func (c Config) withDefaults() Config {
	c.Name = cmp.Or(c.Name, "default")
	c.RetryAfter = cmp.Or(c.RetryAfter, time.Second)
	if c.Controller == nil {
		c.Controller = DefaultAdaptive()
	}
	return c
}

func (c Config) validate() error {
	return errors.Join(
		checkDuration("TargetLatency", c.TargetLatency),
		checkDuration("RetryAfter", c.RetryAfter),
		check(utf8.ValidString(c.Name), "Name", fmt.Sprintf("%q", c.Name), "UTF-8 text"),
		c.Controller.validate(),
	)
}

func check[T int | float64 | string | time.Duration](ok bool, name string, value T, want string) error {
	if ok {
		return nil
	}
	return fmt.Errorf("%s is %v: want %s", name, value, want)
}

func checkDuration(name string, d time.Duration) error {
	return check(d >= time.Millisecond && d <= maxDuration, name, d, "1ms to 1h")
}

// checkAtLeast also refuses NaN and infinity.
func checkAtLeast(name string, value, least float64) error {
	return check(value >= least && value <= math.MaxFloat64, name, value, fmt.Sprintf("a finite number, at least %v", least))
}

func checkBetween(name string, value, least, most float64) error {
	return check(value >= least && value <= most, name, value, fmt.Sprintf("%v to %v", least, most))
}
