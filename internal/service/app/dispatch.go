package app

import (
	"sync"

	"github.com/spillway/spillway/scaler"
)

// A dispatcher is what the App remembers of the embedded evaluator's decisions.
type dispatcher struct {
	// tookOver says that they count under failover, because the pipeline is silent.
	tookOver bool
	// busy holds the targets whose last decisions are still being carried out.
	busy sync.Map
	// rehearsed holds them by target in a rehearsal, which carries them out later.
	rehearsed map[string]func() []scaler.Result
}

// dispatch carries one target's decisions out, beside those of the other targets.
func (a *App) dispatch(target string, handle func() []scaler.Result) {
	d := &a.decisions
	switch {
	case a.opts.Rehearsal:
		d.rehearsed[target] = handle
	case a.opts.Evaluator == Failover && !d.tookOver:
	default:
		if _, busy := d.busy.LoadOrStore(target, true); !busy {
			a.work.Go(func() {
				defer d.busy.Delete(target)
				handle()
			})
		}
	}
}

// followPipeline lets the embedded evaluator decide while there is no heartbeat.
// Should both decide for a moment, the revision lets only one through.
func (a *App) followPipeline() {
	_, alive := a.scaler.Heartbeat()
	if !alive && !a.decisions.tookOver {
		a.opts.Logger.Warn("The embedded evaluator takes over, as there is no heartbeat")
	} else if alive && a.decisions.tookOver {
		a.opts.Logger.Info("The embedded evaluator hands back to the alert pipeline")
	}
	a.decisions.tookOver = !alive
}
