package e2e_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/testenv"
)

// runbookLinks follows the link of the alert that a source is down.
func runbookLinks(t *testing.T, r *rig) {
	const base, want = "SPILLWAY_RUNBOOK_BASE_URL=https://ops.test/spillway/", "https://ops.test/spillway/docs/runbooks.md#"
	run := []string{"SPILLWAY_READ_TOKEN=read", "REDIS_URL=redis://" + testenv.FreeAddr(t), "run", "--dry-run", r.config("poll_interval: 1s", "")}
	s, rebased := r.start(run...), r.start(append([]string{base}, run...)...)
	link := func(s *spillway) string {
		s.awaitLog("runbook=", 1)
		return regexp.MustCompile(`runbook="?([^"\s]+)`).FindStringSubmatch(s.Output())[1]
	}

	own := link(s)
	page, heading, _ := strings.Cut(own, "#")
	if _, port, _ := strings.Cut(s.addr, ":"); page != "http://localhost:"+port+"/docs/runbooks.md" {
		t.Fatalf("the link %s is not to this process", own)
	}
	if status, body := testenv.Get(t, page); status != http.StatusOK || !strings.Contains(body, `<h2 id="`+heading+`">`) {
		t.Errorf("%s gives %d, or lacks that heading", own, status)
	}

	if got := link(rebased); got != want+heading {
		t.Errorf("with a base, the link is %s", got)
	}
	printed, err := r.command(base, "rules").Output()
	if err != nil || !strings.Contains(string(printed), want+heading) || strings.Contains(string(printed), "localhost") {
		t.Errorf("the printed rules do not all link to the base: %v", err)
	}
}
