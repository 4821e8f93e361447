package check

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spillway/spillway/internal/service/status"
)

// A level is the first word of a finding's line.
type level string

const (
	passed level = "ok"
	// noted is for what may well be as the user wants it, or could not be checked.
	noted  level = "note"
	warned level = "warn"
	failed level = "FAIL"
	plan   level = "now"
)

// A Finding is one line of the output, and the fix for it.
type Finding struct {
	level              level
	subject, text, fix string
}

// Findings are in the order to print them.
type Findings []Finding

func (f *Findings) add(l level, subject, text, fix string) {
	*f = append(*f, Finding{l, subject, text, fix})
}

func (f *Findings) ok(subject, text string)        { f.add(passed, subject, text, "") }
func (f *Findings) note(subject, text, fix string) { f.add(noted, subject, text, fix) }
func (f *Findings) warn(subject, text, fix string) { f.add(warned, subject, text, fix) }
func (f *Findings) fail(subject, text, fix string) { f.add(failed, subject, text, fix) }

func (f Findings) count(l level) (n int) {
	for _, finding := range f {
		if finding.level == l {
			n++
		}
	}
	return n
}

// Err is nil unless a check failed.
func (f Findings) Err() error {
	if n := f.count(failed); n > 0 {
		return fmt.Errorf("%s failed", status.Count(n, "check"))
	}
	return nil
}

// Text is the findings for a terminal.
func (f Findings) Text() string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, finding := range f {
		fmt.Fprintf(table, "%-4s\t%s\t%s\n", finding.level, finding.subject, status.Printable(strings.TrimSuffix(finding.text, ".")))
		if finding.fix != "" {
			fmt.Fprintf(table, "\t\tfix: %s\n", status.Printable(finding.fix))
		}
	}
	_ = table.Flush() // A Builder cannot fail.
	fmt.Fprintf(&out, "\n%s, %s. Nothing was changed.\n", status.Count(f.count(failed), "failure"), status.Count(f.count(warned), "warning"))
	return out.String()
}
