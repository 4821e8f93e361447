package sourcetest

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
)

const (
	stateFile = "state.json"
	patience  = 90 * time.Second
)

// A binary is "spillway run", in a folder of its own.
type binary struct {
	t               *testing.T
	path, dir, addr string
	env             []string
	process         *testenv.Process
}

func newBinary(t *testing.T, env []string, config string) *binary {
	b := &binary{t: t, path: testenv.Build(t, "./cmd/spillway"), dir: t.TempDir(), addr: testenv.FreeAddr(t), env: env}
	testenv.WriteFile(t, b.dir, "spillway.yml", config)
	return b
}

func (b *binary) start() {
	cmd := exec.Command(b.path, "run", "--config.file=spillway.yml", "--web.listen-address="+b.addr)
	cmd.Dir, cmd.Env = b.dir, append([]string{"HOME=" + b.dir, "AWS_EC2_METADATA_DISABLED=true"}, b.env...)
	b.process = testenv.Start(b.t, cmd)
	b.process.WaitListening(b.t, b.addr)
}

func (b *binary) stop() {
	b.process.Stop()
	if out := b.process.Output(); strings.Contains(out, Password) || strings.Contains(out, Payload) {
		b.t.Error("the log gives away a password or a payload")
	}
}

// A report is a part of what the status page knows.
type report struct {
	MeasuredAt time.Time `json:"measured_at"`
	Sources    []struct{ Error string }
	Targets    []struct{ Jobs *float64 }
}

// awaitReads waits for four ticks in a row whose report is as wanted. A tick begins
// only when the one before has been through the rules.
func (b *binary) awaitReads(what string, wanted func(report) bool) {
	b.t.Helper()
	var last time.Time
	reads := 0
	testenv.Eventually(b.t, patience, what, func() bool {
		time.Sleep(50 * time.Millisecond)
		var r report
		_, body := testenv.Get(b.t, "http://"+b.addr+"/api/v1/targets")
		if json.Unmarshal([]byte(body), &r) != nil || !r.MeasuredAt.After(last) {
			return false
		}
		if last, reads = r.MeasuredAt, reads+1; !wanted(r) {
			reads = 0
		}
		return reads == 4
	})
}

// skipAhead restarts the binary as if things had been as they are for three minutes
// more, since the policy "rate" waits for up to two before it shrinks a pool. It moves the
// times in the state back, and the model's timers on. The first read resets each timer
// whose condition does not hold.
func (b *binary) skipAhead() {
	const skipped = 3 * time.Minute
	b.stop()
	b.rewrite(stateFile, `(")(\d{4}-\d\d-\d\dT[^"]+)`, func(stamp string) (string, error) {
		at, err := time.Parse(time.RFC3339Nano, stamp)
		return at.Add(-skipped).Format(time.RFC3339Nano), err
	})
	b.rewrite(stateFile+".checkpoints", `("(?:watched|idle|calm|unchanged)": ?)([\d.e-]+)`, func(number string) (string, error) {
		seconds, err := strconv.ParseFloat(number, 64)
		return fmt.Sprint(seconds + skipped.Seconds()), err
	})
	b.start()
}

// rewrite changes the second of the pattern's two groups, wherever a file has it.
func (b *binary) rewrite(file, pattern string, change func(string) (string, error)) {
	text, err := os.ReadFile(filepath.Join(b.dir, file))
	re := regexp.MustCompile(pattern)
	if err != nil || !re.Match(text) {
		b.t.Fatalf("%s has no %s (%v)", file, pattern, err)
	}
	testenv.WriteFile(b.t, b.dir, file, re.ReplaceAllStringFunc(string(text), func(match string) string {
		groups := re.FindStringSubmatch(match)
		changed, err := change(groups[2])
		if err != nil {
			b.t.Fatal(err)
		}
		return groups[1] + changed
	}))
}
