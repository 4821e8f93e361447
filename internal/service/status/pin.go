package status

import (
	"fmt"
	"time"

	"github.com/spillway/spillway/scaler"
)

// A Pin holds a target at a count.
type Pin struct {
	Workers int        `json:"workers"`
	Until   *time.Time `json:"until"`
}

func pinOf(st *scaler.Status) *Pin {
	if st.Pin == nil {
		return nil
	}
	return &Pin{st.Pin.Workers, instant(st.Pin.Until)}
}

// pinned warns for as long as the pool has another count than a person asked for.
func (s situation) pinned(load verdict) verdict {
	st, pin := s.status, s.status.Pin
	text := fmt.Sprintf("pinned at %d until someone unpins it", pin.Workers)
	if !pin.Until.IsZero() {
		text = fmt.Sprintf("pinned at %d for another %s", pin.Workers, span(pin.Until.Sub(s.Now)))
	}
	if st.Workers == pin.Workers {
		return verdict{load.health, Pinned, text + ": " + load.sentence}
	}
	text += fmt.Sprintf(", but at %d: ", st.Workers)
	if st.BudgetHold != nil {
		text += st.BudgetHold.Reason + "; "
	} else if st.MaxWorkers != pin.Workers {
		text += fmt.Sprintf("its bounds now allow %d; ", st.MaxWorkers)
	}
	if load.health != Critical {
		load.health = Warning
	}
	return verdict{load.health, Pinned, text + load.sentence + s.waitForLongJob()}
}
