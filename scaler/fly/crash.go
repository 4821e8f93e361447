package fly

import (
	"context"
	"net/http"
	"time"

	"github.com/spillway/spillway/scaler/internal/remote"
)

// A deploy drops a Machine's events and leaves a crashed one stopped, so that it looks like
// one that a person has stopped. It keeps the metadata, where Spillway notes the crash.
const (
	// crashKey has the value counted, or else names a crash for which Spillway has taken the
	// Machine out of the count. After the next crash it counts again.
	crashKey = "crash_seen_by_spillway"
	counted  = "counted"
	// noteTimeout bounds what the notes add to a read of the count.
	noteTimeout = 5 * time.Second
)

func (m machine) crashNote() string { return m.config().Metadata[crashKey] }

// Start lets reads write the notes, which those of a check or a dry run must not.
func (p *provider) Start() error {
	p.acts.Store(true)
	return nil
}

// noteCrashes brings the notes up to date. The next read makes up for a call that fails.
func (p *provider) noteCrashes(ctx context.Context, g group) {
	if !p.acts.Load() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, noteTimeout)
	defer cancel()
	outdated := g.where(func(m machine) bool {
		// A deploy can find one that is in a crash loop between two tries.
		crashed := m.counts() && m.failure(g.at) != ""
		return m.hostAnswers() && crashed != (m.crashNote() == counted)
	})
	for _, a := range p.each(ctx, outdated, func(m machine) remote.Call {
		if m.crashNote() == counted {
			return p.call(http.MethodDelete, m, "metadata/"+crashKey)
		}
		return p.note(m, counted)
	}) {
		if a.err != nil {
			p.log.Warn("Cannot update the note of a Fly Machine's crash", "machine", a.ID, "err", a.err)
		}
	}
}

func (p *provider) note(m machine, value string) remote.Call {
	call := p.call(http.MethodPost, m, "metadata/"+crashKey)
	call.Body = map[string]string{"value": value}
	return call
}
