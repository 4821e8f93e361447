package report

import (
	"fmt"
	"io"
	"time"
)

// A Progress tells how far a run has come, once it has taken a while. On a
// terminal it rewrites one line, and elsewhere it adds one now and then.
type Progress struct {
	Out      io.Writer
	Terminal bool
	Now      func() time.Time

	began, next time.Time
	policy      string
	shown       bool
}

// Update takes the share of a policy's run that is done.
func (p *Progress) Update(policy string, done float64) {
	now := p.Now()
	if policy != p.policy {
		p.policy, p.began, p.next = policy, now, now.Add(time.Second)
	}
	if now.Before(p.next) || done == 0 {
		return
	}
	left := time.Duration(float64(now.Sub(p.began)) * (1 - done) / done).Round(time.Second)
	text := fmt.Sprintf("Simulating %s: %.0f%%, about %s left", policy, 100*done, brief(left))
	if p.Terminal {
		p.shown, p.next = true, now.Add(250*time.Millisecond)
		fmt.Fprint(p.Out, "\r\x1b[K", text)
		return
	}
	p.next = now.Add(10 * time.Second)
	fmt.Fprintln(p.Out, text)
}

// Clear takes the line off the terminal.
func (p *Progress) Clear() {
	if p.shown {
		p.shown = false
		fmt.Fprint(p.Out, "\r\x1b[K")
	}
}
