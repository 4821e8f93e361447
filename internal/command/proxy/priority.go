package proxy

import (
	"net/http"
	"strings"

	"github.com/spillway/spillway/exporter/overload"
)

// PriorityFromHeader classifies requests by a header that says "low" or
// "high". Any other value is normal: no header can make a request exempt.
func PriorityFromHeader(name string) func(*http.Request) overload.Priority {
	name = http.CanonicalHeaderKey(name)
	return func(r *http.Request) overload.Priority {
		values := r.Header[name]
		if len(values) == 0 {
			return overload.Normal
		}
		// A router that appends its value puts it after the client's.
		switch strings.ToLower(values[len(values)-1]) {
		case "low":
			return overload.Low
		case "high":
			return overload.High
		default:
			return overload.Normal
		}
	}
}
