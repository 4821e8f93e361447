package report

import (
	"fmt"
	"html"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/command/sim"
	"github.com/spillway/spillway/internal/command/sim/load"
	"github.com/spillway/spillway/internal/testenv"
)

// threePools has a busy pool with two thresholds, a quiet one that may grow large, and one with no jobs.
func threePools(t *testing.T, length time.Duration, policies ...string) string {
	t.Helper()
	r := Report{Options: sim.DefaultOptions(), Loads: []load.Load{load.Join("app.csv", time.Date(2024, time.March, 4, 23, 58, 0, 0, time.UTC), map[string][]load.Span{
		"default":                      {{End: length, Jobs: 2000}},
		"<b>within_30_seconds</b>":     {{End: length, Jobs: 500}},
		strings.Repeat("exports_", 10): {{End: length, Jobs: 6}},
		"forgotten":                    {{End: length, Jobs: 7}},
	})}}
	for _, p := range []struct {
		name, queues string
		most         int
	}{{"worker", "default *within*", 3}, {"bulk", "exports*", 500}, {"idle", "none", 1}} {
		pool := r.Options.Pool
		pool.Name, pool.Queues, pool.MaxWorkers = p.name, strings.Fields(p.queues), p.most
		pool.Target.QueueThresholds = map[string]time.Duration{"*within*": 30 * time.Second}
		r.Options.Pools = append(r.Options.Pools, pool)
	}
	for _, policy := range policies {
		result, err := sim.Run(t.Context(), policy, r.Loads, r.Options, func(float64) {})
		if err != nil {
			t.Fatal(err)
		}
		r.Results = append(r.Results, result)
	}
	r.Levels = []sim.Level{{OnTime: r.Options.OnTime, Promised: true, Verdict: sim.Unreached, Result: r.Results[0], Pools: r.Options.Pools}}
	var page strings.Builder
	if err := r.HTML(&page); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func TestThePageTellsItsStoryInOrder(t *testing.T) {
	page := threePools(t, 4*time.Minute, sim.Rate, sim.WebhookDB, sim.LatencyBand, sim.HPABusy70)
	rest := page
	for _, want := range []string{
		"app.csv, from Mon 4 Mar 2024 23:58:00 to Tue 5 Mar 2024 00:02:00 UTC",
		"Recommendation", "a month.", "forgotten (7 jobs)", "<strong>out of reach", "max_workers: 500",
		"Results", "Changes per hour", "Each pool", "Each queue",
		"Pool worker", "per second", ">5 Mar<", "maximum 3",
		"in default (log scale)", "threshold 10s", "in &lt;b&gt;within_30_seconds&lt;/b&gt; (log scale)", "threshold 30s",
		"Pool bulk", "per minute", "no job was seen waiting",
		"Pool idle", "none of this pool's queues",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or out of place in:\n%s", want, page)
		}
	}
	if found := regexp.MustCompile(`NaN|Inf|ZgotmplZ|<b>within|"end">500<`).FindString(page); found != "" {
		t.Errorf("the page holds %s", found)
	}
}

func TestEveryPolicyHasAColourAndAnExplanation(t *testing.T) {
	for _, policy := range append(sim.Policies(), sim.Configured) {
		if about(policy) == "" || !strings.Contains(pageTemplate, "."+policy+" { --line") {
			t.Errorf("%s lacks one", policy)
		}
	}
}

// measure lists what a reader would trip on in each frame.
const measure = `<script>onload = () => {
	const faults = [];
	for (const frame of document.querySelectorAll("iframe")) {
		const page = frame.contentDocument, width = page.documentElement.clientWidth, all = (selector, within = page) => [...within.querySelectorAll(selector)];
		const fault = (what) => faults.push(frame.width + "px: " + what), box = (e) => e.getBoundingClientRect();
		all("details").forEach((e) => e.open = true);
		if (page.documentElement.scrollWidth > width) fault("the page scrolls sideways");
		if (width < 600 && all(".scroll").some((e) => e.scrollWidth > e.clientWidth)) fault("a table scrolls sideways");
		for (const plot of all(".plot")) {
			const labels = all("text", plot).filter((e) => box(e).width > 0);
			if (labels.length < 4) fault("a chart lacks labels");
			for (const e of labels) {
				const a = box(e), meets = (b) => a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
				if (a.height < 11 || a.left < 0 || a.right > width) fault(e.textContent + " is small or cut off");
				if (labels.some((other) => other != e && meets(box(other)))) fault(e.textContent + " is under another label");
			}
		}
		const drawn = () => all("polyline.webhookdb").filter((e) => box(e).width > 0).length, before = drawn();
		page.getElementById("show-webhookdb").click();
		if (before == 0 || drawn() > 0) fault("the box does not hide its lines");
	}
	document.body.textContent = "faults: [" + faults.join("; ") + "]";
}</script>`

func TestThePageCanBeReadOnAPhoneAndOnADesk(t *testing.T) {
	browser := testenv.Need(t, "chromium", "chromium-browser", "google-chrome")
	frames := measure
	for _, length := range []time.Duration{30 * time.Second, 4 * time.Minute, 2 * day} {
		page := html.EscapeString(threePools(t, length, sim.WebhookDB, sim.LatencyBand))
		for _, width := range []int{320, 760} {
			frames += fmt.Sprintf(`<iframe width="%d" height="800" srcdoc="%s"></iframe>`, width, page)
		}
	}
	profile, _ := testenv.UnprivilegedDir(t)
	cmd := exec.CommandContext(t.Context(), browser, "--headless", "--disable-gpu", "--hide-scrollbars", "--user-data-dir="+profile, "--disable-background-networking",
		"--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom", "file://"+testenv.WriteFile(t, t.TempDir(), "frames.html", frames))
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	if out, err := cmd.Output(); err != nil || !strings.Contains(string(out), "<body>faults: []") {
		t.Errorf("%v: %s", err, regexp.MustCompile(`<body>.{0,1000}`).Find(out))
	}
}
