package journal_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/service/journal"
)

func usage(r journal.TargetReport) string {
	text, _ := json.Marshal(r.Usage)
	return strings.NewReplacer(`"`, "", "{", "", "}", "", ",", " ").Replace(string(text))
}

func TestSumsUpAPeriodAtEveryResolution(t *testing.T) {
	w := newWorld(t)
	j := w.replica()
	w.pass(30*time.Minute, j)
	w.is.Workers, w.is.AtMaximum, w.is.Late = new(5), true, new(true)
	w.pass(6*time.Minute, j)
	w.is.Late = nil
	w.pass(9*time.Minute, j)
	w.is.Workers, w.is.Late = nil, new(false)
	w.pass(15*time.Minute, j)

	for since, step := range map[time.Duration]float64{time.Hour: 10, day: 120, 7 * day: 900, 30 * day: 3600} {
		before := (since - time.Hour).Seconds()
		expect(t, "the usage", usage(w.report(j, since)), fmt.Sprintf("worker_hours:1.75 cost:0.875 peak_workers:5 saved_worker_hours:2 saving:1 saving_ratio:0.5333333 "+
			"late_seconds:360 at_maximum_seconds:900 unobserved_seconds:%.0f unmeasured_seconds:%.0f", before+900, before+540))
		r, _ := j.Report(t.Context(), w.query(since))
		expect(t, "the step", r.StepSeconds, step)
		expect(t, "the points", len(r.Targets[0].Points), int(3600/step))
	}
	expect(t, "a period without a count", usage(w.report(j, 5*time.Minute)), "worker_hours:null cost:null peak_workers:null saved_worker_hours:null saving:null saving_ratio:null "+
		"late_seconds:0 at_maximum_seconds:null unobserved_seconds:300 unmeasured_seconds:0")

	// Both ends cut through a step.
	q := w.query(0)
	q.From, q.To, q.Targets[0].Price = w.now.Add(-1855*time.Second), w.now.Add(-1765*time.Second), nil
	expect(t, "a part", usage(w.ask(j, q)), "worker_hours:0.06388889 cost:null peak_workers:5 saved_worker_hours:0.06111111 saving:null saving_ratio:0.4888889 "+
		"late_seconds:35 at_maximum_seconds:35 unobserved_seconds:0 unmeasured_seconds:0")
}

func TestTimeThatNobodyObserved(t *testing.T) {
	for name, resume := range map[string]func(*world, *journal.Journal) *journal.Journal{
		"frozen": func(_ *world, j *journal.Journal) *journal.Journal { return j },
		"killed": func(w *world, _ *journal.Journal) *journal.Journal { return w.replica() },
	} {
		w := newWorld(t)
		j := w.replica()
		w.pass(12*time.Minute, j)
		w.pass(2 * time.Hour)
		j = resume(w, j)
		w.pass(18*time.Minute, j)
		r := w.report(j, 150*time.Minute)
		expect(t, name, fmt.Sprint(*r.WorkerHours, r.UnobservedSeconds, len(r.Points)), "0.5 7200 15")
		expect(t, name, story(r), "00:12:00 unobserved: nothing was recorded for 2 h\n")
	}
}

func TestAnEventHasTheNumbersThatLedToIt(t *testing.T) {
	w := newWorld(t)
	w.is.Workers = new(3)
	w.happen("resumed", 3, "before this process began")
	w.pass(time.Minute)
	read := func(latency float64) {
		w.is.MeasuredAt, w.is.Load = w.now, journal.Load{
			Queue: "default", LatencySeconds: &latency, ThresholdSeconds: new(10.0), Jobs: new(574.0),
			ArrivingJobsPerSecond: new(41.0234), JobDurationSeconds: new(1.1), NeededWorkers: new(12.0),
		}
	}
	read(2)
	j := w.replica()
	w.pass(time.Minute, j)
	read(14)
	w.is.Changing = true
	w.pass(10*time.Second, j)
	read(1) // During the provider's call.
	w.pass(10*time.Second, j)
	w.is.Changing = false
	w.happen("scale_up", 9, "capped by the budget postgres")
	w.pass(10*time.Second, j)
	w.is.MeasuredAt, w.is.Load = time.Time{}, journal.Load{}
	w.happen("paused", 9, "paused for 1h30m0s")
	w.observe(j)

	expect(t, "the events", story(w.report(j, time.Hour)), `00:00:00 resumed: before this process began
00:02:20 scale_up: capped by the budget postgres; "default" waited 14 s of 10 s; 574 jobs waiting; 41 jobs a second at 1.1 s each; 12 workers needed
00:02:30 paused: paused for 1 h 30 min
`)
}

func TestAConditionBeginsAndEndsOnceAcrossARestart(t *testing.T) {
	w := newWorld(t)
	j := w.replica()
	w.pass(time.Minute, j)
	w.is.Conditions = []journal.Condition{{Kind: journal.Alert, Name: "Late", Reason: "Jobs are late."}, {Kind: journal.Hold, Name: "a long job", Reason: "it runs"}}
	w.pass(70*time.Second, j)
	j.Close()
	w.is.Conditions = []journal.Condition{{Kind: journal.Alert, Name: "Late", Reason: "Jobs are later."}}
	j = w.replica()
	w.pass(110*time.Second, j)
	w.is.Conditions = nil
	w.pass(time.Minute, j)
	expect(t, "the events", story(w.report(j, time.Hour)), `00:01:00 alert: Late: Jobs are late
00:01:00 hold: a long job: it runs
00:02:10 hold_ended: a long job, after 1 min 10 s
00:04:00 alert_ended: Late, after 3 min
`)
}

// Replicas come, stop and are killed, and the store fails, while one always observes.
func TestReplicasCountNothingTwiceAndLoseNothing(t *testing.T) {
	for seed := range uint64(5) {
		random, w := rand.New(rand.NewPCG(seed, 1)), newWorld(t)
		began, replicas := w.now, []*journal.Journal{w.replica(), w.replica()}
		var workerMinutes, events int
		for range 15 {
			// Each round lets the oldest replica store all that it knows, before it may be killed.
			for minute := range 4 {
				w.store.writesFail = minute < 2 && random.IntN(3) == 0
				if random.IntN(4) > 0 {
					w.happen("scale_up", 1+random.IntN(9), "more")
					events++
				}
				workerMinutes += *w.is.Workers
				w.pass(time.Minute, replicas...)
			}
			i := random.IntN(2)
			if random.IntN(2) == 0 {
				replicas[i].Close()
			}
			replicas = []*journal.Journal{w.replica(), replicas[1-i]}
		}
		for _, j := range replicas {
			r := w.report(j, w.now.Sub(began))
			expect(t, fmt.Sprint("seed ", seed), fmt.Sprintf("%.2f %v %d %d", *r.WorkerHours*60, r.UnobservedSeconds, len(r.Events), r.EventCount),
				fmt.Sprintf("%d.00 0 %d %[2]d", workerMinutes, events))
		}
	}
}

func TestOnlyOneReplicaWrites(t *testing.T) {
	w := newWorld(t)
	a, b := w.replica(), w.replica()
	for range 10 {
		w.now = w.now.Add(10 * time.Second)
		w.observe(a)
		a.Flush(t.Context())
		w.now = w.now.Add(time.Second)
		w.observe(b)
		b.Flush(t.Context())
	}
	expect(t, "commits", w.store.commits, 10)
}

func TestALongFailureLosesNumbersBeforeEvents(t *testing.T) {
	w := newWorld(t)
	j := w.replica()
	w.pass(time.Minute, j)
	w.store.readsFail = true
	w.happen("manual_change", 2, "early in the failure")
	for i := range 720 {
		w.is.MeasuredAt, w.is.Load.Jobs = w.now.Add(time.Second), new(float64(i))
		w.pass(10*time.Second, j)
	}
	if _, err := j.Report(t.Context(), w.query(day)); err == nil || j.Err() == nil {
		t.Errorf("the errors are %v and %v", err, j.Err())
	}
	w.store.readsFail = false
	w.pass(time.Minute, j)
	r := w.report(w.replica(), 122*time.Minute)
	if j.Err() != nil || r.UnobservedSeconds < 3600 || r.UnobservedSeconds > 4500 {
		t.Errorf("%v s are unobserved; the error is %v", r.UnobservedSeconds, j.Err())
	}
	expect(t, "the events", story(r), "00:01:00 manual_change: early in the failure\n00:01:10 unobserved: nothing was recorded for 1 h 10 min\n")
}

func TestWhatItCannotRead(t *testing.T) {
	replace := func(w *world, head []byte, pages map[string][]byte) {
		if ok, err := w.store.Commit(t.Context(), "w", journal.Change{OldHead: w.store.pages[journal.Head], NewHead: head, Pages: pages}); !ok {
			t.Fatal(err)
		}
	}
	start := func() (*world, *journal.Journal) {
		w := newWorld(t)
		j := w.replica()
		w.pass(10*time.Minute, j)
		return w, w.replica()
	}

	w, j := start()
	replace(w, []byte("damaged"), nil)
	w.pass(time.Minute, j)
	expect(t, "after a damaged head", fmt.Sprint(w.report(w.replica(), time.Hour).UnobservedSeconds, len(w.store.pages), j.Err()), "3540 1 <nil>")

	w, j = start()
	damaged := map[string][]byte{}
	for name, page := range w.store.pages {
		if name != journal.Head {
			damaged[name] = page[:len(page)-1]
		}
	}
	replace(w, w.store.pages[journal.Head], damaged)
	expect(t, "time in a damaged page is unobserved", w.report(j, 10*time.Minute).UnobservedSeconds, 500) // The last 100 s are in the head.

	w, j = start()
	var later bytes.Buffer
	zip := gzip.NewWriter(&later)
	zip.Comment = "2"
	_ = zip.Close()
	replace(w, later.Bytes(), nil)
	w.pass(time.Minute, j)
	expect(t, "a later format", fmt.Sprint(j.Err()), "the journal of w is left as it is: another version wrote it, in format 2")
	expect(t, "it is kept", string(w.store.pages[journal.Head]), later.String())

	w, j = start()
	w.now = w.now.Add(-day)
	j.Flush(t.Context())
	expect(t, "a wrong clock", fmt.Sprint(j.Err()), "the journal of w is 1 d ahead of this host's clock")
}

func TestListsTheLatestEventsAndCountsAll(t *testing.T) {
	w := newWorld(t)
	j := w.replica()
	w.busy(j, rand.New(rand.NewPCG(1, 2)), 1, time.Minute)
	for _, c := range []struct {
		since, until time.Duration
		limit        int
	}{{day, 0, 5000}, {day, 0, 0}, {20 * time.Hour, 0, 250}, {20 * time.Hour, 3 * time.Hour, 450}, {10 * time.Hour, 9*time.Hour + 50*time.Minute, 100}} {
		q := w.query(c.since - time.Second)
		q.To, q.Events = w.now.Add(-c.until), c.limit
		r, all := w.ask(j, q), int((c.since - c.until).Minutes())
		expect(t, fmt.Sprint(c), [2]int{r.EventCount, len(r.Events)}, [2]int{all, min(all, c.limit)})
		for i, e := range r.Events {
			if want := q.To.Add(-time.Duration(i) * time.Minute); !e.At.Equal(want) {
				t.Fatalf("%v: event %d is from %s, want %s", c, i, e.At, want)
			}
		}
	}
}

func TestOldEntriesGo(t *testing.T) {
	w := newWorld(t)
	j := w.replica()
	w.busy(j, rand.New(rand.NewPCG(1, 2)), 1, 5*time.Minute)
	w.is.MeasuredAt = time.Time{}
	w.now = w.now.Add(29 * day)
	w.pass(time.Minute, j)
	if r := w.report(j, 30*day); r.EventCount != 289 || len(r.Points) != 25 {
		t.Errorf("after 29 days there are %d events and %d points", r.EventCount, len(r.Points))
	}
	w.now = w.now.Add(2 * day)
	w.pass(time.Minute, j)
	expect(t, "pages after 31 days", len(w.store.pages), 1)
}

func TestEventsHaveABudget(t *testing.T) {
	random, w := rand.New(rand.NewPCG(1, 2)), newWorld(t)
	j := w.replica()
	for range 25 {
		for range 200 {
			noise := make([]rune, 1000)
			for i := range noise {
				noise[i] = '!' + random.Int32N(90)
			}
			w.now = w.now.Add(time.Second)
			w.happen("failed", 1, string(noise))
			w.observe(j)
		}
		j.Flush(t.Context())
	}
	r := w.report(j, day)
	if size := w.store.size(); size > 800_000 || size < 600_000 || !r.Events[0].At.Equal(w.now) ||
		!r.EventsDroppedUntil.Equal(r.Events[len(r.Events)-1].At.Add(-time.Second)) {
		t.Errorf("%d bytes hold %d events, since %s", size, r.EventCount, r.EventsDroppedUntil)
	}
}

func TestParsePeriod(t *testing.T) {
	now := time.Date(2026, 3, 31, 12, 0, 0, 0, time.UTC)
	for _, c := range [][3]string{
		{"", "", "03-30 12:00 to 03-31 12:00"},
		{" 2 Hours", "", "03-31 10:00 to 03-31 12:00"},
		{"30d", "1w", "03-01 12:00 to 03-24 12:00"},
		{"", "29d12h", "03-01 12:00 to 03-02 00:00"},
		{"2026-03-30", "2027-01-01", "03-30 00:00 to 03-31 12:00"},
		{"2026-03-30 03:00", "2026-03-30t06:00+02:00", "03-30 03:00 to 03-30 04:00"},
		{"2026-03-30T03:00:00.5Z", "2026-03-30 04:00:00", "03-30 03:00 to 03-30 04:00"},
		{"31d", "", "within the last 30 days"},
		{"", "40d", "until: "},
		{"0", "", "a time before 2026-03-31T12:00:00Z"},
		{"1h", "2h", "a time before 2026-03-31T10:00:00Z"},
		{"03/04/2026", "", "such as 2026-03-02"},
		{"-1h", "", "such as 24h"},
	} {
		p, err := journal.ParsePeriod(c[0], c[1], now)
		got := p.From.Format("01-02 15:04 to ") + p.To.Format("01-02 15:04")
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c[2]) {
			t.Errorf("since %q until %q: %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestZeroAndUnknownStayApart(t *testing.T) {
	w := newWorld(t)
	w.is.MeasuredAt, w.is.Load = w.now, journal.Load{LatencySeconds: new(0.0), Jobs: new(0.0), JobDurationSeconds: new(0.1)}
	w.happen("scale_down", 0, "idle")
	w.pass(time.Minute, w.replica())
	r := w.report(w.replica(), time.Minute)
	stored, _ := json.Marshal([]any{r.Events, r.Points[0]})
	expect(t, "what was stored", strings.ReplaceAll(string(stored), `"`, ""), "[[{at:2026-03-02T00:00:00Z,kind:scale_down,from:1,to:0,reason:idle,queue:,"+
		"latency_seconds:0,threshold_seconds:null,jobs:0,overdue_jobs:null,arriving_jobs_per_second:null,job_duration_seconds:0.1,needed_workers:null,shed_ratio:null}],"+
		"{at:2026-03-02T00:00:00Z,workers:0,needed_workers:null,latency_seconds:0,latency_ratio:null,late_seconds:0}]")
}

func TestAChangeCountsFromItsOwnTime(t *testing.T) {
	w := newWorld(t)
	j := w.replica()
	w.now = w.now.Add(time.Second)
	w.happen("scale_up", 401, "noticed 9 s later")
	w.now = w.now.Add(9 * time.Second)
	w.observe(j)
	expect(t, "worker-seconds", math.Round(*w.report(j, time.Hour).WorkerHours*3600), 1+9*401)
}
