// Package setting reads settings as people write them, and says what is wrong
// with those it cannot read.
package setting

import "fmt"

// An Error is a value that is not allowed.
type Error struct {
	Key   string
	Value string
	Want  string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s: %q is not allowed: want %s", e.Key, e.Value, e.Want)
}

// Invalid returns an *Error.
func Invalid[T any](key string, value T, want string) error {
	return &Error{Key: key, Value: fmt.Sprint(value), Want: want}
}
