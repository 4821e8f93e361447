package sqlread

import (
	"cmp"
	"fmt"
	"time"
)

// Interval writes a duration as SQL.
func Interval(d time.Duration) string {
	return fmt.Sprintf("interval '%d milliseconds'", d.Milliseconds())
}

// RescueAfter checks the setting rescue_after, and fills in its default.
func RescueAfter(setting time.Duration) (time.Duration, error) {
	after := cmp.Or(setting, time.Hour)
	if after < time.Second {
		return 0, fmt.Errorf("rescue_after is %s: want 1s or more", after)
	}
	return after, nil
}

// AwaitsRescue returns SQL that is true of a started job whose worker is gone, in
// a system whose only heartbeat is its leader's lease.
//
// Either the job has run for longer than the system lets it, or it started under
// a lease that ran out a minute ago. Any live node would have taken that over.
func AwaitsRescue(started string, after time.Duration, leases Table) string {
	sql := started + ` < (SELECT localtimestamp - ` + Interval(after) + `)`
	if leases.Exists() {
		sql += ` OR ` + started + ` <= (SELECT max(expires_at) FROM ` + leases.String() + `
			HAVING max(expires_at) < localtimestamp - interval '1 minute')`
	}
	return `(` + sql + `)`
}

// RunningUnless returns SQL for the state of a started job.
func RunningUnless(abandoned string) string {
	return `CASE WHEN ` + abandoned + ` THEN ` + Abandoned + ` ELSE ` + Running + ` END`
}
