package load

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func TestTracesAsPeopleSaveThem(t *testing.T) {
	want := Load{Spans: []Span{{time.Minute, 120, 0}, {2 * time.Minute, 1450, 0}, {3 * time.Minute, 80, 0}}}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("Time\tValue\r\n0\t120\r\n60\t1450\r\n120\t80")
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean":                "time,jobs\n0,120\n60,1450\n120,80\n",
		"an end row":           "time,jobs\n0,120\n60,1450\n120,80\n180,0\n",
		"an empty end row":     "time,jobs\n0,120\n60,1450\n120,80\n180,\n",
		"no header":            "100,120\n160,1450\n220,80",
		"milliseconds":         "time_ms,jobs\n0,120\n60000,1450\n120000,80\n",
		"minutes":              "Time (min),jobs\n0,120\n1,1450\n2,80\n",
		"a unit alone":         "minute,jobs\n0,120\n1,1450\n2,80\n",
		"minutes, and more":    "minute,jobs,host\n0,120,a\n1,1450,a\n2,80,a\n",
		"seconds of a day":     "time_of_day,jobs\n0,120\n60,1450\n120,80\n",
		"a unit of any name":   "offset_ms,jobs\n0,120\n60000,1450\n120000,80\n",
		"Unix times by minute": "minute,jobs\n1709542800,120\n1709542860,1450\n1709542920,80\n",
		"a step in the name":   "time (1m),jobs\n0,120\n60,1450\n120,80\n",
		"other columns":        "host,Jobs , TIME\na,120,0\nb,1450,60\n\n,,\nc,80,120,,\n",
		"titles and comments":  "Load of \"worker\"\nTime range,last day\n\ntime,jobs\n# a note\n0,120\n60,1450\n120,80\n",
		"classic Mac":          "time,jobs\r0,120\r60,1450\r120,80\r",
		"thousands":            "time,jobs\n0,120\n60,\"1,450\"\n120,80\n",
		"German":               "time;jobs\n04.03.2024 09:00;120,0\n04.03.2024 09:01;1.450,0\n04.03.2024 09:02;80\n",
		"French":               "time;jobs\n0;120\n60;1\u202f450\n120;80\n",
		"fractions carry":      "time,jobs\n0,120.4\n60,1449.9\n120,79.6\n",
		"elapsed":              "time,jobs\n0:59:00,120\n1:00:00,1450\n1:01:00,80\n",
		"American":             "time,jobs\n1/12/2024 11:59 PM,120\n1/13/2024 12:00 AM,1450\n1/13/2024 12:01 AM,80\n",
		"British":              "time,jobs\n12/02/2024 23:59,120\n13/02/2024 00:00,1450\n13/02/2024 00:01,80\n",
		"a clock change":       "time,jobs\n2024-03-10T01:59:00-05:00,120\n2024-03-10T03:00:00-04:00,1450\n2024-03-10T07:01:00Z,80\n",
		"Grafana":              "\ufeffsep=,\r\n\"Time\",\"sum(increase(jobs_total{queue=\"\"a\"\"}[1m]))\"\r\n2024-03-04 09:00:00,120\r\n2024-03-04 09:01:00,1450\r\n2024-03-04 09:02:00,80",
		"Grafana, raw":         "\"Time\",\"Value\"\n1709542800000,120\n1709542860000,1450\n1709542920000,80\n",
		"newest first":         "time,jobs\n120,80\n60,1450\n0,120\n",
		"out of order":         "time,jobs\n60,1450\n0,120\n180,\n120,80\n",
		"date and time apart":  "Date,Time,Requests\n2024-03-04,23:59:00,120\n2024-03-05,00:00:00,1450\n2024-03-05,00:01:00,80\n",
		"a known decimal mark": "time;jobs\n0;120,0\n60;1.450\n120;80\n",
		"two files joined":     "time,jobs\n0,120\ntime,jobs\n60,1450\n120,80\n",
		"Grafana, for Excel":   utf16,
	} {
		t.Run(name, func(t *testing.T) {
			l, err := ReadTrace("t.csv", strings.NewReader(text))
			if got := jobsOf(l); err != nil || !slices.Equal(got, jobsOf(want)) || l.Length() != want.Length() {
				t.Errorf("got %d jobs in %s, %v; want %v", len(got), l.Length(), err, want.Spans)
			}
		})
	}
}

// A GROUP BY leaves out the minutes with no jobs. The burst before them must not be spread over them.
func TestMissingRowsDoNotFlattenABurst(t *testing.T) {
	var rows string
	for minute := range 12 {
		rows += fmt.Sprintf("%d,600\n", 60*minute)
	}
	want, got := read(t, Trace{}, "time,jobs\n"+rows+"720,0\n7200,600\n7260,0\n"), read(t, Trace{}, "time,jobs\n7200,600\n"+rows)
	if !slices.Equal(jobsOf(got), jobsOf(want)) || got.Length() != want.Length() {
		t.Errorf("got %d jobs in %s, want %d in %s, at the same times", got.Jobs(), got.Length(), want.Jobs(), want.Length())
	}
	if !strings.Contains(got.Note, "no rows for 1 h 48 min") || want.Note != "" {
		t.Errorf("the note is %q, and with rows of 0 it is %q", got.Note, want.Note)
	}
	// Rows with no usual step each last until the next.
	uneven := Load{Spans: []Span{{time.Minute, 5, 0}, {time.Hour, 90, 0}}}
	if got := read(t, Trace{}, "time,jobs\n0,5\n60,90\n3600,0\n"); !slices.Equal(jobsOf(got), jobsOf(uneven)) {
		t.Errorf("uneven rows give %v", jobsOf(got))
	}
}

func TestTraceKeepsItsDateOnlyIfCertain(t *testing.T) {
	date := time.Date(2024, time.March, 14, 9, 0, 0, 0, time.UTC)
	for rows, want := range map[string]time.Time{
		"1710406800,1\n1710406860,1":           date,
		"14/3/2024 9:00,1\n14/3/2024 9:01,1":   date,
		"3/4/2024 9:00,1\n3/4/2024 9:01,1":     {},
		"0,1\n60,1":                            {},
		"2024-03-14 09:00,1\n2024-03-15 0:00,": date,
	} {
		if l, err := ReadTrace("t.csv", strings.NewReader("time,jobs\n"+rows)); err != nil || !l.Start.Equal(want) {
			t.Errorf("%q starts at %v, %v; want %v", rows, l.Start, err, want)
		}
	}
}

func TestBadTracesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                               "found no header",
		"PK\x03\x04\x00\x00":                             "found no header",
		"time,jobs\n0,5\n":                               "two rows or more",
		"time,a,b\n0,1,2\n60,1,2\n":                      `line 1: exactly one of the columns ["time" "a" "b"] must be named "jobs"`,
		"time,jobs,jobs\n0,1,2\n60,1,2\n":                "exactly one",
		"Time,sum(rate(x[1m]))\n0,1\n60,2\n":             "looks like a rate",
		"sep=,\nTime,Value\n0,1.2 K\n60,2\n":             `line 3: jobs: "1.2 K" is not a plain number (in Grafana's export`,
		"time,jobs\n0,NaN\n60,2\n":                       `"NaN" is not a plain number`,
		"time,jobs\n0,-1\n60,2\n":                        "negative",
		"time,jobs\n0,\n60,2\n":                          "line 2: the count of jobs is empty",
		"time,jobs\n0,1,450\n60,2\n":                     "want 2 cells",
		"time,jobs,note\n0,1,\"a\n60,2,b\n":              "line 2: extraneous or missing",
		"time;jobs\n0;1.450\n60;2\n":                     "thousands or with decimals",
		"time,jobs\n0,\"1,450\"\n60,\"2,5\"\n":           "thousands in",
		"time,jobs\n#REF!,1\n60,2\n120,3\n":              `line 2: the time "#REF!"`,
		"time,jobs\n60,1\n0,2\n60,3\n":                   "line 4 has the same time as line 2",
		"time,jobs\n23:58:00,1\n23:59:00,1\n0:00:00,1\n": "pass midnight",
		"time,queue,a\n0,x,1\n0,y,1\n60,x,1\n":           "add --trace.rows=jobs",
		"enqueued_at,queue\n(UTC),\n0,a\n":               `line 2: the time "(UTC)"`,
		"time,queue\n0,\"a\nb\"\n":                       "line 2: the name of the queue",
		"time,status\n0,200\n1.3,200\n7.1,404\n":         "add --trace.rows=jobs",
		"enqueued_at,queue\n":                            "no rows",
		"time,duration\n0,-1\n":                          "line 2: duration: \"-1\" is negative",
		"time,duration\n0,soon\n":                        "line 2: duration: \"soon\" is not a time such as",
		"time,duration\n0,5000000\n":                     "name the column duration_ms",
		"time;duration\n0;1,250\n":                       "thousands or with decimals",
		"time,queue\n45355.375,a\n45355.3757,a\n":        "day numbers",
		"time,queue\n1/2/2024 9:00,a\n1/3/2024 9:00,a\n": "month first or day first",
		"time,jobs\n45355.375,1\n45355.3757,2\n":         "day numbers",
		"time,jobs\n1/2/2023,1\n1/3/2023,0\n":            "month first or day first",
		"time,jobs\n0,1\n1e300,2\n":                      "over 31 days",
		"time,jobs\n0,1e300\n60,2\n":                     "over 1000000000 jobs",
	} {
		if _, err := ReadTrace("t.csv", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestTraceLimits(t *testing.T) {
	if _, err := ReadTrace("t.csv", endless{}); err == nil || !strings.Contains(err.Error(), "found no header") {
		t.Errorf("an endless file gives %v", err)
	}
	huge := filepath.Join(t.TempDir(), "t.csv")
	if err := errors.Join(os.WriteFile(huge, []byte("time,jobs\n"), 0o600), os.Truncate(huge, MaxBytes+1)); err != nil {
		t.Fatal(err)
	}
	if _, err := (Trace{}).ReadFile(huge); err == nil || !strings.Contains(err.Error(), "over 2 GiB") {
		t.Errorf("one byte too many gives %v", err)
	}
	var rows strings.Builder
	for i := range MaxQueues + 1 {
		fmt.Fprintf(&rows, "0,q%d\n", i)
	}
	_, err := ReadTrace("t.csv", strings.NewReader("time,queue\n"+rows.String()))
	if err == nil || !strings.Contains(err.Error(), "line 1002: the trace has over 1000 queues") {
		t.Errorf("one queue too many gives %v", err)
	}
}

func TestAHugeRowIsRefusedInLittleMemory(t *testing.T) {
	const size = 60_000_000
	for name, c := range map[string]struct{ above, repeated, want string }{
		"commas":                 {"time,jobs\n0,1\n\n", ",", "line 4: the row is over 256 KiB"},
		"quoted line breaks":     {"time,jobs\n", strings.Repeat(",", 96) + "\"\n\",", "line 2: the row is over"},
		"below a possible title": {"date,count\n", ",", "line 2: the row is over"},
		"no header":              {"", ",", "found no header"},
	} {
		const memoryCap = 7 * size // A cell for each comma would take 40 times the size.
		text := c.above + strings.Repeat(c.repeated, size/len(c.repeated))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := ReadTrace("t.csv", strings.NewReader(text))
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; err == nil || !strings.Contains(err.Error(), c.want) || used > memoryCap {
			t.Errorf("%s: got %v after %d MB, want %s", name, err, used>>20, c.want)
		}
	}
}

func TestArrivalsKeepToTheirSpans(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var l Load
		for range rapid.IntRange(0, 6).Draw(t, "spans") {
			length := time.Duration(rapid.Int64Range(1, 100_000).Draw(t, "ms")) * time.Millisecond
			l.Spans = append(l.Spans, Span{l.Length() + length, rapid.Int64Range(0, 50).Draw(t, "jobs"), 0})
		}
		a := l.Arrivals(rapid.Uint64().Draw(t, "seed"))
		var last time.Duration
		for _, s := range l.Spans {
			for range s.Jobs {
				if a.At < last || a.At > s.End {
					t.Fatalf("a job arrives at %s, want %s to %s", a.At, last, s.End)
				}
				last = a.At
				a.Next()
			}
			last = s.End
		}
		if a.At != Never {
			t.Fatalf("one more job arrives at %s", a.At)
		}
	})
}

func TestScenariosFollowTheSeed(t *testing.T) {
	for _, name := range Scenarios() {
		a, err := Scenario(name, 1)
		again, _ := Scenario(name, 1)
		other, _ := Scenario(name, 2)
		if err != nil || !slices.Equal(a.Spans, again.Spans) || slices.Equal(a.Spans, other.Spans) {
			t.Errorf("%s does not follow its seed: %v", name, err)
		}
		if rate := float64(a.Jobs()) / a.Length().Seconds(); rate < 10 || rate > 60 {
			t.Errorf("%s has %.0f jobs a second", name, rate)
		}
	}
	if _, err := Scenario("weekly", 1); err == nil || !strings.Contains(err.Error(), "daily, bursts") {
		t.Errorf("an unknown scenario gives %v", err)
	}
}
