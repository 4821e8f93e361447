package sqlread

import (
	"cmp"
	"time"
)

// A Lease describes a system that has one table, in which a worker stamps the job
// that it takes. Once that stamp is too old, the job is ready again.
type Lease struct {
	Table Table
	// These are columns.
	Queue, Created, Due, Taken string
	// For is how long a stamp holds.
	For time.Duration
	// Where is true of a job that is not over. It may be empty.
	Where string
	// Leading is as in a Schedule.
	Leading []string
}

// Plan reads the table once.
func (l Lease) Plan() Plan {
	d, where := l.Table.SQL, cmp.Or(l.Where, "true")
	held := l.Taken + ` >= (SELECT ` + d.Ago(l.For) + `)`
	return Plan{
		Scheduled: Schedule{Table: l.Table, Queue: l.Queue, Due: l.Due, Where: where + ` AND (` + held + `) IS NOT TRUE`, Leading: l.Leading},
		Jobs: []string{`
			SELECT ` + l.Queue + `,
				CASE WHEN ` + held + ` THEN ` + Running + ` WHEN ` + l.Due + ` <= (SELECT ` + d.Now() + `) THEN ` + Ready + ` ELSE ` + Idle + ` END,
				CASE WHEN ` + held + ` THEN ` + l.Taken + ` ELSE ` + d.Latest(l.Due, l.Created, d.Add(l.Taken, l.For)) + ` END
			FROM ` + l.Table.String() + ` WHERE ` + where},
	}
}
