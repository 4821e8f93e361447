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

func (s situation) pinText() string {
	pin := s.status.Pin
	if pin.Until.IsZero() {
		return fmt.Sprintf("pinned at %d until someone unpins it", pin.Workers)
	}
	return fmt.Sprintf("pinned at %d for another %s", pin.Workers, span(pin.Until.Sub(s.Now)))
}

func (s situation) pinned(load verdict) verdict {
	st, pin, text := s.status, s.status.Pin, s.pinText()
	if st.Workers == pin.Workers {
		return verdict{load.health, Pinned, text + ": " + load.sentence}
	}
	text += fmt.Sprintf(", but at %d: ", st.Workers)
	if st.BudgetHold != nil {
		text += st.BudgetHold.Reason + "; "
	} else if st.MaxWorkers != pin.Workers {
		text += fmt.Sprintf("its bounds now allow %d; ", st.MaxWorkers)
	}
	return verdict{s.healthUnderLimits(load), Pinned, text + load.sentence + s.waitForLongJob()}
}
