package status_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/service/app"
	"github.com/spillway/spillway/internal/service/status"
	"github.com/spillway/spillway/scaler"
)

func TestAMaximumThatThePlatformSetsSaysHowToLiftIt(t *testing.T) {
	scenario(t, "too few machines", func(_ *testing.T, w *world) {
		w.changeErr = fmt.Errorf("%w; create more", &scaler.LimitError{Workers: 1})
		w.setLatency(time.Minute)
		w.start(run(app.Embedded), oneTarget("kind: step"))
		pass(20)
		w.expect(status.Critical, status.AtMaximum, "At 1, which is the maximum: latency is 1 min, above the threshold of 10 s. "+
			"Spillway wanted 2, but can have only 1 (the platform allows at most 1 workers; create more).")
	})
}
