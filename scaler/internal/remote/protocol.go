package remote

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/spillway/spillway/scaler"
)

// This file is the part of their protocol that the kinds "command" and "http" share.

const defaultTimeout = 10 * time.Second

// A Timeout is the time allowed for one call to the user's program.
type Timeout time.Duration

// NewTimeout checks the setting "timeout", and applies its default.
func NewTimeout(d time.Duration) (Timeout, error) {
	if d < 0 {
		return 0, fmt.Errorf("timeout is %s: want a positive duration", d)
	}
	return Timeout(cmp.Or(d, defaultTimeout)), nil
}

// Timeout tells the scaler how long a call may take, with time to clean up.
func (t Timeout) Timeout() time.Duration { return time.Duration(t) + 2*time.Second }

// Count reads a number of workers: bare, or as {"workers": N}.
func Count(reply []byte, secrets ...string) (int, error) {
	var body struct {
		Workers *int            `json:"workers"`
		Error   json.RawMessage `json:"error"`
	}
	err := json.Unmarshal(reply, &body)
	if err != nil {
		err = json.Unmarshal(reply, &body.Workers)
	}
	if err != nil || body.Workers == nil || *body.Workers < 0 || (body.Error != nil && string(body.Error) != "null") {
		return 0, fmt.Errorf(`the answer is %q: want a count, as 3 or {"workers": 3}`, Excerpt(string(reply), secrets...))
	}
	return *body.Workers, nil
}

// Refusal returns the scaler's error for a failed call's reply that promises
// that nothing changed, or else nil.
func Refusal(reply []byte) error {
	var body struct {
		Error string `json:"error"`
		Limit *int   `json:"limit"`
	}
	valid := json.Unmarshal(reply, &body) == nil
	switch {
	case valid && body.Error == "rejected":
		return scaler.ErrRejected
	case valid && body.Error == "maintenance":
		return scaler.ErrMaintenance
	case valid && body.Error == "limit" && body.Limit != nil && *body.Limit >= 0:
		return &scaler.LimitError{Workers: *body.Limit}
	}
	return nil
}
