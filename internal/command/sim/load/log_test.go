package load

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const ms = time.Millisecond

func read(tb testing.TB, flags Trace, text string) Load {
	tb.Helper()
	l, err := flags.Read("t.csv", strings.NewReader(text))
	if err != nil {
		tb.Fatal(err)
	}
	return l
}

func TestLogsAsPeopleSaveThem(t *testing.T) {
	want := []Job{{0, "mail", 1500 * ms, true}, {250 * ms, "default", 20 * ms, true}, {61 * time.Second, "mail", 90 * time.Second, true}}
	for name, text := range map[string]string{
		"clean":         "time,queue,duration\n0,mail,1.5\n0.25,default,0.02\n61,mail,90\n",
		"newest first":  "time,queue,duration\n61,mail,90\n0.25,default,0.02\n0,mail,1.5\n",
		"out of order":  "time,queue,duration\n0.25,default,0.02\n61,mail,90\n0,mail,1.5\n",
		"units":         "time,queue,duration\n0,mail,1.5 s\n0.25,default,20ms\n61,mail,1m30s\n",
		"unit in name":  "timestamp_ms,Queue Name,durationMs\n0,mail,1500\n250,default,20\n61000,mail,90s\n",
		"camel case":    "enqueuedAtMs,queue,durationMs\n0,mail,1500\n250,default,20\n61000,mail,90s\n",
		"brackets":      "ts,queue,Run time (µs)\n1709542800000,mail,1500000\n1709542800250,default,20000\n1709542861000,mail,9e7\n",
		"a table":       "id,queue_name,finished_at,created_at,elapsed\n7,mail,,2024-03-04 09:00:00+00,00:00:01.5\n8,default,,2024-03-04 09:00:00.25+00,00:00:00.02\n9,mail,,2024-03-04 09:01:01+00,00:01:30\n",
		"enqueued wins": "timestamp,enqueued_at,queue,took\n5,0,mail,1.5\n6,0.25,,0.02\n200,61,mail,90\n",
		"colours":       "time,queue,duration\n0,\x1b[32mmail\x1b[0m,1.5\n0.25,default\x00,0.02\n61,mail,90\n",
		"German":        "time;queue;duration\n04.03.2024 09:00:00,000;mail;1,500\n04.03.2024 09:00:00,250;default;0,020\n04.03.2024 09:01:01,000;mail;90\n",
		"a web server":  "time\tqueue\ttime_taken\n[04/Mar/2024:09:00:00 +0100]\tmail\t1.5\n[04/Mar/2024:09:00:00.25 +0100]\tdefault\t0.02\n[04/Mar/2024:09:01:01 +0100]\tmail\t90\n",
	} {
		t.Run(name, func(t *testing.T) {
			if l := read(t, Trace{}, text); !slices.Equal(jobsOf(l), want) || l.Length() != 62*time.Second {
				t.Errorf("got %v in %s, want %v", jobsOf(l), l.Length(), want)
			}
		})
	}
}

func TestALogOfRequestsKeepsItsDateAndSaysWhatItIgnores(t *testing.T) {
	l := read(t, Trace{}, "TIMESTAMP,ContextTokens,GeneratedTokens\n2023-11-16 18:17:03.9799600,400,10\n2023-11-16 18:17:04.0319600,300,8\n")
	if got := jobsOf(l); !slices.Equal(got, []Job{{}, {At: 52 * ms}}) || l.Queues() != nil {
		t.Errorf("the jobs are %v", got)
	}
	if want := time.Date(2023, time.November, 16, 18, 17, 3, 979_960_000, time.UTC); !l.Start.Equal(want) {
		t.Errorf("it starts at %s", l.Start)
	}
	if !strings.Contains(l.Note, `The columns "ContextTokens" and "GeneratedTokens" are ignored.`) {
		t.Errorf("the note is %q", l.Note)
	}
}

func TestWhatARowIs(t *testing.T) {
	for _, c := range []struct {
		rows, text string
		jobs       int64
		note       string
	}{
		{"", "time,value\n0,5\n60,7\n", 12, `"value" is read as the jobs`},
		{RowsJobs, "time,value\n0,5\n60,7\n", 2, `"value" is ignored`},
		{"", "time,queue,count,host\n0,a,5,x\n60,a,7,x\n", 12, `"host" is ignored`},
		{RowsCounts, "time,queue,done\n0,a,5\n60,a,7\n", 12, `"done" is read as the jobs`},
		{"", "time,job_id\n0,5\n60,7\n", 2, "as one job"},
		{"", "time,class\n0,Mailer\n60,Export\n", 2, `"class" is ignored`},
		{"", "time,duration\n0,5\n60,\n", 2, "is read as seconds. If it is in milliseconds, name it duration_ms.\nThe duration is missing in 1 row"},
		{"", "Jobs of Monday\nenqueued_at\n0\n0\n60\n", 3, "steps of 1 min"},
		{"", "2024-03-04T09:00:00Z\n2024-03-04T09:00:07Z\n2024-03-04T09:00:03Z\n2024-03-04T09:00:08Z\n", 4, "1 row came out of order, by up to 4 s"},
		{"", "time,queue\n0,e\u0301\n1,\u00e9\n2,mail\n3,Mail\n", 4, `"mail" and "Mail" are read as two queues`},
		{"", "time,queue\n1/2/2024 9:00,a\n2/2/2024 9:00,a\n3/2/2024 9:00,a\n", 3, "with the day first"},
		{"", "bucket,jobs\n0,5\n60,7\n", 12, `"bucket" is read as seconds`},
		{"", "offset,duration\n0,5\n60,7\n", 2, "as one job"},
		{RowsCounts, "time,load\n0,5\n1.3,7\n7.1,0\n", 12, `"load" is read as the jobs`},
		{"", "time,jobs\n3/4/2024 9:00,1\n3/4/2024 9:01,1", 2, "so it is left out"},
	} {
		if l := read(t, Trace{Rows: c.rows}, c.text); l.Jobs() != c.jobs || !strings.Contains(l.Note, c.note) {
			t.Errorf("%q has %d jobs and the note %q; want %d and %q", c.text, l.Jobs(), l.Note, c.jobs, c.note)
		}
	}
}

func TestCountsHaveQueuesAndDurations(t *testing.T) {
	want := Join("", time.Time{}, map[string][]Span{
		"fast": {{time.Minute, 9, 20 * ms}, {2 * time.Minute, 4, 30 * ms}, {3 * time.Minute, 1, 0}},
		"slow": {{time.Minute, 2, 5000 * ms}, {2 * time.Minute, 0, 0}, {3 * time.Minute, 3, 7000 * ms}},
	})
	for _, rows := range []string{
		"0,fast,9,20\n0,slow,2,5000\n60,fast,4,30\n120,fast,1,\n120,slow,3,7000\n",
		"120,slow,3,7000\n60,slow,0,NaN\n0,slow,2,5000\n120,fast,1,null\n60,fast,4,30\n0,fast,9,20\n180,,0\n",
	} {
		l := read(t, Trace{}, "time,queue,jobs,avg_duration_ms\n"+rows)
		if !slices.Equal(jobsOf(l), jobsOf(want)) || l.Length() != want.Length() || !slices.Equal(l.Queues(), want.Queues()) {
			t.Errorf("%q gives %v, want %v", rows, jobsOf(l), jobsOf(want))
		}
	}
}

// shuffledLog has a job each millisecond, which runs for as many microseconds as
// its number. It is too long to be kept, or sorted, in memory.
func shuffledLog(rows int) string {
	var text strings.Builder
	text.WriteString("time_ms,queue,duration_us\n")
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(rows) {
		fmt.Fprintf(&text, "%d,q%d,%d\n", i, i%3, i+1)
	}
	return text.String()
}

func TestALongLogIsSortedAndReplayedFromDisk(t *testing.T) {
	const rows = 150_000
	text, folder := shuffledLog(rows), t.TempDir()
	t.Setenv("TMPDIR", folder)
	l := read(t, Trace{}, text)
	for range 2 {
		jobs := jobsOf(l)
		for i, got := range jobs {
			if want := (Job{time.Duration(i) * ms, []string{"q0", "q1", "q2"}[i%3], time.Duration(i+1) * time.Microsecond, true}); got != want {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
		if len(jobs) != rows {
			t.Fatalf("there are %d jobs", len(jobs))
		}
	}
	if left, _ := filepath.Glob(filepath.Join(folder, "*")); len(left) > 0 {
		t.Errorf("it leaves %v", left)
	}
	t.Setenv("TMPDIR", filepath.Join(folder, "absent"))
	if _, err := ReadTrace("t.csv", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("without a temporary folder: %v", err)
	}
}
