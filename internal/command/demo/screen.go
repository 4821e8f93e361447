package demo

import (
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

// ANSI styles.
const (
	bold   = "1"
	faint  = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

const (
	barWidth       = 18
	cellsPerSecond = 2
	headingEvery   = 25 // Rows.
	columns        = "%5s  %5s %s  %4s  %s  %8s  %s  %6s\n"
)

// A screen prints a row for each reading, with captions between them. It only
// appends, so it reads as well in a file as in a terminal.
type screen struct {
	out     io.Writer
	colored bool
	began   time.Time

	mu       sync.Mutex
	rows     int
	last     reading
	shedding bool
}

func newScreen(out io.Writer, page, token string, duration time.Duration) *screen {
	file, isFile := out.(*os.File)
	s := &screen{out: out, began: time.Now(), last: reading{at: time.Now()}}
	s.colored = isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == ""
	fmt.Fprintf(out, `%s

The real exporter, rules and scaler run worker processes for a Sidekiq queue,
and the overload middleware guards a web app. The Redis is a stand-in, inside
this process. The demo stops after %s, or at Ctrl-C.

  Status page:     %s
  Token to pause:  %s
`, s.styled(bold, "Spillway demo"), duration, s.styled(cyan, page), token)
	s.heading()
	return s
}

func (s *screen) styled(style, text string) string {
	if !s.colored {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

func (s *screen) heading() {
	row := fmt.Sprintf(columns, "time", "queue", pad("latency", barWidth), "jobs", "workers", "requests", "shed", "p90")
	fmt.Fprint(s.out, "\n", s.styled(faint, row))
}

func pad(text string, width int) string { return fmt.Sprintf("%-*s", width, text) }

func (s *screen) caption(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.note(bold, "»", text)
}

func (s *screen) note(style, mark, text string) {
	fmt.Fprintln(s.out, s.styled(style, "    "+mark+"  "+text))
}

func (s *screen) show(r reading) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rows > 0 && s.rows%headingEvery == 0 {
		s.heading()
	}
	switch change := fmt.Sprintf("from %d to %d", s.last.workers, r.workers); {
	case s.rows == 0:
	case r.workers > s.last.workers:
		s.note(yellow, "▲", fmt.Sprintf("Jobs have waited more than %gs: Spillway adds workers, %s.", r.threshold, change))
	case r.workers < s.last.workers:
		s.note(green, "▼", fmt.Sprintf("The queue has drained: Spillway removes workers, %s.", change))
	}

	requests, shed, shedStyle := max(0, r.requests-s.last.requests), 0.0, faint
	if requests > 0 && r.shed > s.last.shed {
		shed, shedStyle = (r.shed-s.last.shed)/requests, red
	}
	if shed > 0 && !s.shedding {
		s.note(red, "×", "The limiter answers the excess with 503, to hold the p90 of the rest.")
	}
	fmt.Fprintf(s.out, columns,
		fmt.Sprintf("%.0fs", math.Floor(r.at.Sub(s.began).Seconds())),
		fmt.Sprintf("%.1fs", r.latency), s.bar(r), fmt.Sprintf("%.0f", r.jobs),
		s.styled(cyan, pad(fmt.Sprintf("%d %s", r.workers, strings.Repeat("●", r.workers)), len("workers"))),
		fmt.Sprintf("%.0f/s", requests/r.at.Sub(s.last.at).Seconds()),
		s.styled(shedStyle, fmt.Sprintf("%3.0f%%", 100*shed)), fmt.Sprintf("%.0fms", 1000*r.p90))
	s.rows++
	s.last, s.shedding = r, shed > 0
}

// bar draws the latency, with a line where the threshold is.
func (s *screen) bar(r reading) string {
	cells := func(seconds float64) int { return min(int(math.Ceil(seconds*cellsPerSecond)), barWidth-1) }
	filled, line := cells(r.latency), cells(r.threshold)
	return s.styled(green, pad(strings.Repeat("█", min(filled, line)), line)) + s.styled(faint, "│") +
		s.styled(red, pad(strings.Repeat("█", max(0, filled-line)), barWidth-1-line))
}

func (s *screen) end() {
	fmt.Fprintln(s.out, "\nThe demo is over. Stopping the workers.")
}
