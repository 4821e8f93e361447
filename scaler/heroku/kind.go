package heroku

import (
	"regexp"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/setting"
)

// Kind describes this kind of provider to Spillway's own commands.
func Kind() kind.Provider {
	return kind.Provider{Defaults: defaults, Pool: describePool, Search: kind.PoolSearch{List: listFormations}}
}

func defaults(s setting.Section, target string, env setting.Env) setting.Section {
	return s.WithDefault("formation", setting.Value{Text: target}).
		WithDefault("app", env.First("AUTOSCALER_APP_ID_OR_APP_NAME", "AUTOSCALER_HEROKU_APP_ID_OR_APP_NAME", "HEROKU_APP_NAME")).
		WithDefault("token", env.First("WEBHOOKDB_HEROKU_OAUTH_TOKEN", "HEROKU_API_KEY")).
		WithDefault("token_id", env.First("WEBHOOKDB_HEROKU_OAUTH_ID")).
		WithDefault("api_url", env.First("HEROKU_API_URL"))
}

var (
	// A dyno is "worker.3" on Cedar, and named like a Deployment's pod on Fir.
	dynoName    = regexp.MustCompile(`^[A-Za-z][-\w]*\.\d+$|` + kind.AnyPod)
	formationID = regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)
)

func describePool(s setting.Section) kind.Pool {
	app, formation := kind.Text(s, "app"), kind.Text(s, "formation")
	p := kind.Pool{
		Name:         strings.Trim(app+"/"+formation, "/"),
		Unconfigured: app == "" || kind.Text(s, "token") == "",
		WebhookDBKey: "heroku/" + formation + "/active_event_initial_workers",
		// At most 240 reads an hour for one app, and 1,800 for all, of the 4,500 that an account is allowed.
		RateLimits: []kind.RateLimit{{Scope: "heroku/" + app, Interval: 15 * time.Second}, {Scope: "heroku", Interval: 2 * time.Second}},
		// And at most 450 lists of dynos.
		HealthLimit: kind.RateLimit{Scope: "heroku", Interval: 8 * time.Second},
	}
	if pathSafe.MatchString(formation) && !formationID.MatchString(formation) {
		p.OwnNames, p.PlatformNames = kind.DynosOrPodsOf(formation), dynoName
	}
	return p
}
