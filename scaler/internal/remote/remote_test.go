package remote_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/spillway/spillway/scaler/internal/remote"
)

func TestCount(t *testing.T) {
	for reply, want := range map[string]int{"0": 0, "3\n": 3, "      12\r\n": 12, `{"workers": 4, "error": null, "region": "x"}`: 4} {
		if got, err := remote.Count([]byte(reply)); got != want || err != nil {
			t.Errorf("Count(%q) = %d, %v; want %d", reply, got, err, want)
		}
	}
	for _, reply := range []string{
		"", "\n", "null", "None", "-1", "2.5", "3 workers", "3\n4\n", `"3"`, "[]", "{}", "true", "99999999999999999999",
		`{"workers": null}`, `{"workers": "3"}`, `{"workers": -1}`, `{"count": 3}`, `{"workers": 0, "error": "down"}`,
	} {
		if got, err := remote.Count([]byte(reply)); err == nil {
			t.Errorf("Count(%q) = %d, want an error", reply, got)
		}
	}
}

func TestRefusal(t *testing.T) {
	for reply, want := range map[string]string{
		`{"error": "rejected", "message": "why"}`: "rejected",
		`{"error": "maintenance"}`:                "in maintenance mode",
		`{"error": "limit", "limit": 4}`:          "the platform allows at most 4 workers",
		`{"error": "limit"}`:                      "<nil>",
		`{"error": "limit", "limit": "4"}`:        "<nil>",
		`{"error": "limit", "limit": -1}`:         "<nil>",
		`{"error": "timeout"}`:                    "<nil>",
		`rejected`:                                "<nil>",
	} {
		if got := fmt.Sprint(remote.Refusal([]byte(reply))); got != want {
			t.Errorf("Refusal(%s) = %s, want %s", reply, got, want)
		}
	}
}

func TestExcerptIsOneShortLineWithBothEnds(t *testing.T) {
	got := remote.Excerpt("first hunter2\n"+strings.Repeat("é\n", 5000)+"last", "", "hunter2")
	if len(got) > 320 || !utf8.ValidString(got) || strings.Contains(got, "\n") ||
		!strings.HasPrefix(got, "first xxxxx é") || !strings.HasSuffix(got, "é last") {
		t.Errorf("got %q", got)
	}
}
