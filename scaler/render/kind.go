package render

import (
	"regexp"
	"time"

	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/setting"
)

// Kind describes this kind of provider to Spillway's own commands.
func Kind() kind.Provider {
	return kind.Provider{Pool: describePool, Search: kind.PoolSearch{List: listWorkers}}
}

// An instance's name begins with the id of its service.
var instanceName = regexp.MustCompile(`^srv-[a-z0-9]{20}-`)

func describePool(s setting.Section) kind.Pool {
	id := kind.Text(s, "service")
	p := kind.Pool{
		Name:         id,
		Unconfigured: id == "" || kind.Text(s, "token") == "",
		NeverEmpty:   true,
		// At most 60 reads of a count in a minute, and 40 about health, of the 400 that a user is allowed.
		RateLimits:  []kind.RateLimit{{Scope: "render/" + id, Interval: 15 * time.Second}, {Scope: "render", Interval: time.Second}},
		HealthLimit: kind.RateLimit{Scope: "render", Interval: 3 * time.Second},
	}
	if serviceID.MatchString(id) {
		p.OwnNames, p.PlatformNames = regexp.MustCompile(`^`+id+`-`), instanceName
	}
	return p
}
