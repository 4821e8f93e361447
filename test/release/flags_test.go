package release_test

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func flags(t *testing.T, p product) {
	inHelp := p.flagsInHelp(t)
	if p.recording {
		recordList(t, "flags.txt", "Each command's flags, with the default or else VALUE. Those of all commands are under run.", inHelp)
	}
	for _, line := range readList(t, "flags.txt") {
		if err := p.takes(line, inHelp); err != nil {
			t.Errorf("%s has changed since the release: %v", line, err)
		}
	}
	for _, neverTrue := range []string{"walk", "run --gone", "run --dry-run=VALUE", "run --evaluator", "run --evaluator=external", "exporter --dry-run"} {
		if p.takes(neverTrue, inHelp) == nil {
			t.Errorf("the check would not notice the loss of %s", neverTrue)
		}
	}
}

// takes checks that a command line is parsed, and that its value is still the
// default. A flag may be hidden from the help, as an older spelling would be.
func (p product) takes(line string, inHelp []string) error {
	words := strings.Fields(line)
	if out, err := p.help(slices.Insert(words, 1, "--help")...); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	name, value, _ := strings.Cut(line, "=")
	for _, shown := range inHelp {
		if now, ok := strings.CutPrefix(shown, name+"="); ok && now != value && value != "VALUE" {
			return fmt.Errorf("the default is now %s", now)
		}
	}
	return nil
}

func (p product) help(args ...string) (string, error) {
	cmd := exec.Command(p.binary, args...)
	cmd.Env = []string{}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// flagsInHelp returns lines such as "run", "run --dry-run" and "run --evaluator=embedded".
func (p product) flagsInHelp(t *testing.T) []string {
	t.Helper()
	help, err := p.help("--help-long")
	must(t, err)
	var (
		commandLine = regexp.MustCompile(`^([a-z]+)( [-[<].*)?\n`)
		flagLine    = regexp.MustCompile(`^ {2,6}(?:(-\w), )?--(\[no-\])?([\w.-]+)(?:="?([^" \n]*))?`)
		placeholder = regexp.MustCompile(`^[A-Z]+$`)
		lines       []string
	)
	command := "run"
	for line := range strings.Lines(help) {
		if m := commandLine.FindStringSubmatch(line); m != nil {
			command = m[1]
			lines = append(lines, command)
		} else if m := flagLine.FindStringSubmatch(line); m != nil {
			short, isSwitch, name, value := m[1], m[2] != "", m[3], m[4]
			if short != "" {
				lines = append(lines, command+" "+short)
			}
			if !isSwitch {
				name += "=" + placeholder.ReplaceAllString(value, "VALUE")
			}
			lines = append(lines, command+" --"+name)
		}
	}
	return lines
}
