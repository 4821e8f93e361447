package sqlquery

import (
	"regexp"

	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/setting"
)

// Kind describes this kind of source to Spillway's own commands.
func Kind() kind.Source { return kind.Source{BlindToRunningJobs: blindToRunningJobs} }

// mayCountRunning matches a query that names the column, or that takes columns without naming them.
var mayCountRunning = regexp.MustCompile(`(?i)running_jobs|(select|distinct|[,.)])\s*\*|\btable\b`)

func blindToRunningJobs(s setting.Section) string {
	if query := kind.Text(s, "query"); query != "" && !mayCountRunning.MatchString(query) {
		return "its query has no column running_jobs"
	}
	return ""
}
