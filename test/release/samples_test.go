package release_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
)

// A sample is testdata/state/format-N/RELEASE/STORE: what a release left in a store.
func samples(format, store string) []string {
	paths, _ := filepath.Glob(filepath.Join("testdata", "state", "format-"+format, "*", store))
	return paths
}

// formatOf returns the highest format in a store's text, be it a record's or the file's.
func formatOf(t *testing.T, text string) int {
	t.Helper()
	highest := 0
	for _, m := range regexp.MustCompile(`"format": ?(\d+)`).FindAllStringSubmatch(text, -1) {
		format, _ := strconv.Atoi(m[1])
		highest = max(highest, format)
	}
	if highest == 0 {
		t.Fatalf("the state names no format:\n%s", text)
	}
	return highest
}

// formatsWithoutSample returns those that a binary which writes the present one
// must open, but is not shown to. The present one gets its sample at its release.
func formatsWithoutSample(present int, store string) []int {
	var missing []int
	for format := 1; format <= max(present-1, 1); format++ {
		if len(samples(strconv.Itoa(format), store)) == 0 {
			missing = append(missing, format)
		}
	}
	return missing
}

// fromAMinuteAgo moves all of a sample's times alike, so that its pauses and
// heartbeats are as fresh on any day.
func fromAMinuteAgo(t *testing.T, sample string) string {
	t.Helper()
	const stamp = `\d{4}-\d\d-\d\dT[^"]+`
	parse := func(text string) time.Time {
		at, err := time.Parse(time.RFC3339Nano, text)
		must(t, err)
		return at
	}
	var written time.Time
	for _, m := range regexp.MustCompile(`"at":"(`+stamp+`)"`).FindAllStringSubmatch(sample, -1) {
		if at := parse(m[1]); at.After(written) {
			written = at
		}
	}
	shift := time.Since(written) - time.Minute
	return regexp.MustCompile(stamp).ReplaceAllStringFunc(sample, func(text string) string { return parse(text).Add(shift).Format(time.RFC3339Nano) })
}

// recordSample has the release bring each target to where stories says, and kills it.
func recordSample(t *testing.T, p product, storeName string) {
	in := install(t, p, storeName)
	for name := range stories() {
		in.pools.set(name, 2)
	}
	in.pools.set("removed", 2)
	v := in.start("scaler", in.config(read(t, "testdata/state/spillway.yml")+`  removed: {provider: {kind: http, url: "${POOLS}/removed"}}`))

	v.post("/webhook", heartbeat())
	for _, name := range []string{"worker", "worker", "pods", "script", "hook", "paused", "paused_for_a_day", "changed", "stopped", "removed"} {
		v.post("/webhook", decision(name, "scale_up", ""))
	}
	v.post("/webhook", decision("rated", "scale_up", "6"))
	v.post("/api/v1/targets/paused/pause", "")
	v.post("/api/v1/targets/paused_for_a_day/pause?for=24h", "")
	in.pools.set("changed", 5)
	in.pools.set("stopped", 0)
	v.awaitMetrics(`spillway_target_baseline_workers{target="changed"} 5`, `spillway_target_workers{target="stopped"} 0`)
	v.post("/webhook", decision("changed", "scale_up", ""))
	in.pools.onNextWrites(v.Kill)
	testenv.Request(t, http.MethodPost, v.url+"/webhook", webhookToken, decision("killed", "scale_up", ""))

	text := in.store.dump()
	write(t, fmt.Sprintf("testdata/state/format-%d/%s/%s", formatOf(t, text), filepath.Base(p.root), storeName), text)
}
