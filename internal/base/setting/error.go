// Package setting reads settings as people write them, and says what is wrong
// with those it cannot read.
package setting

import (
	"fmt"
	"strings"

	"github.com/spillway/spillway/internal/base/secret"
)

const (
	// maxEchoBytes is the most of a value or a key that an error repeats.
	maxEchoBytes = 160
	ellipsis     = "…"
)

// An Error is a value that is not allowed.
type Error struct {
	Key   string
	Value string
	Want  string
}

func (e *Error) Error() string {
	value := e.Value
	if strings.Contains(value, "://") && strings.Contains(value, "@") {
		value = secret.URL(value) // It may have been written under the wrong key.
	}
	return fmt.Sprintf("%s: %q is not allowed: want %s", e.Key, clip(value, maxEchoBytes), e.Want)
}

// Invalid returns an *Error.
func Invalid[T any](key string, value T, want string) error {
	return &Error{Key: key, Value: fmt.Sprint(value), Want: want}
}

// clip cuts text to a number of bytes, and marks the cut.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + ellipsis
}
