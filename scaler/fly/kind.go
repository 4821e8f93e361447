package fly

import (
	"strings"
	"time"

	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/setting"
)

// Kind describes this kind of provider to Spillway's own commands.
func Kind() kind.Provider {
	return kind.Provider{Defaults: defaults, Pool: describePool, Search: kind.PoolSearch{List: listGroups}}
}

func defaults(s setting.Section, target string, _ setting.Env) setting.Section {
	return s.WithDefault("process_group", setting.Value{Text: target})
}

func describePool(s setting.Section) kind.Pool {
	app := strings.ToLower(kind.Text(s, "app"))
	return kind.Pool{
		Name:         strings.Trim(app+"/"+kind.Text(s, "process_group"), "/"),
		Unconfigured: app == "" || kind.Text(s, "token") == "",
		// Reads take at most a third of the app's one list a second, and each target reads every 10 s at most.
		RateLimits: []kind.RateLimit{
			{Scope: "fly/" + app, Interval: 3 * time.Second},
			{Scope: "fly/" + app + "/" + kind.Text(s, "process_group"), Interval: 10 * time.Second},
		},
		HealthLimit: kind.RateLimit{Scope: "fly/" + app, Interval: 6 * time.Second},
	}
}
