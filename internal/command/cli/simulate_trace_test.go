package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/testenv"
)

func TestSimulateReplaysAWindowOfALog(t *testing.T) {
	flags := []string{"--policy=fixed", "--trace.from=2024-03-04 09:00", "--trace.length=20m", "--trace.scale=3", "--trace=" + testenv.WriteFile(t, t.TempDir(), "t.csv",
		"enqueued_at,duration_ms,class\n2024-06-01 00:00:00,1,A\n2024-03-04 09:10:00,4000,B\n2024-03-04 09:00:00,2000,A\n2024-01-01 00:00:00,1,A\n")}
	_, stdout, stderr := simulate(t, flags...)
	if !strings.Contains(stdout, "from Mon 4 Mar 2024 09:00 to 09:20 UTC; 6 jobs in 20m") || !strings.Contains(stdout, "3s on average") || !strings.Contains(stderr, `"class" is ignored`) {
		t.Errorf("it prints:\n%s%s", stdout, stderr)
	}
	if _, stdout, _ := simulate(t, append(flags, "--output=json")...); !strings.Contains(stdout, `"start":"2024-03-04T09:00:00Z"`) {
		t.Errorf("the JSON is %s", stdout)
	}
	if status, _, stderr := simulate(t, "--trace.scale=2"); status != 1 || !strings.Contains(stderr, "need --trace") {
		t.Errorf("a scale with no trace: %d, %s", status, stderr)
	}
}

func TestSimulateChecksItsPageFirstAndKeepsTheLastOne(t *testing.T) {
	folder := t.TempDir()
	if status, stdout, stderr := simulate(t, burstTrace(t, "t.csv"), "--html", filepath.Join(folder, "absent", "r.html")); status != 1 || stdout != "" || !strings.Contains(stderr, "absent does not exist") {
		t.Errorf("a missing folder: %d, %s%s", status, stdout, stderr)
	}
	path := testenv.WriteFile(t, folder, "r.html", "earlier")
	status, _, _ := simulate(t, burstTrace(t, "t.csv"), "--warm-up=1h", "--html", path)
	if page, err := os.ReadFile(path); status != 1 || string(page) != "earlier" {
		t.Errorf("a run with status %d left %q, %v", status, page, err)
	}
}
