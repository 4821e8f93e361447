package release_test

import (
	"slices"
	"strings"
	"testing"
)

// readList returns the lines of a file in testdata, without comments.
func readList(t *testing.T, name string) []string {
	t.Helper()
	var lines []string
	for line := range strings.Lines(read(t, "testdata/"+name)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		t.Fatalf("%s is empty", name)
	}
	return lines
}

func recordList(t *testing.T, name, about string, lines []string) {
	t.Helper()
	lines = slices.Compact(slices.Sorted(slices.Values(lines)))
	write(t, "testdata/"+name, "# "+about+"\n# Recorded from the release. Do not edit.\n"+strings.Join(lines, "\n")+"\n")
}

// lost returns each released line whose words no one present line has. A line may gain words.
func lost(released, present []string) []string {
	return slices.DeleteFunc(slices.Clone(released), func(old string) bool {
		return slices.ContainsFunc(present, func(line string) bool {
			words := strings.Fields(line)
			return !slices.ContainsFunc(strings.Fields(old), func(word string) bool { return !slices.Contains(words, word) })
		})
	})
}

// expectKept fails for each released line that is lost. The lines that were never
// true must count as lost, which shows that the check can fail.
func expectKept(t *testing.T, released, present []string, neverTrue ...string) {
	t.Helper()
	for _, line := range lost(released, present) {
		t.Errorf("gone or changed since the release: %s", line)
	}
	if got := lost(neverTrue, present); !slices.Equal(got, neverTrue) {
		t.Errorf("of %q, the check noticed only %q", neverTrue, got)
	}
}
