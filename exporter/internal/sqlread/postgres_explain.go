package sqlread

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// explainPostgres adds the fix to a server's error, and withholds any message that may
// quote a row, such as that of a failed cast.
func explainPostgres(err error, timeout time.Duration) error {
	pg, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	class := pg.Code[:min(2, len(pg.Code))]
	switch {
	case pg.Code == "42501" && pg.Routine == "check_enable_rls":
		return fmt.Errorf("%w: row-level security could hide jobs from this role, so connect as the table's owner or as a role with BYPASSRLS", err)
	case pg.Code == "42501":
		return fmt.Errorf("%w: grant this role USAGE on the schema and SELECT on the job tables", err)
	case pg.Code == "57014":
		return timedOut(err, timeout)
	case pg.Code == "22012", slices.Contains([]string{"08", "0A", "21", "25", "3F", "40", "42", "53", "55", "57"}, class):
		return err // These speak of the statement or the server, not of data.
	case class == "22":
		return fmt.Errorf("a value does not fit its type or function (SQLSTATE %s); the server's log has the message, which may quote a job", pg.Code)
	default:
		return fmt.Errorf("the query failed with SQLSTATE %s; the server's log has the message, which may quote a job", pg.Code)
	}
}
