package app

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/spillway/spillway/internal/base/httpx"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/journal"
	"github.com/spillway/spillway/internal/service/store"
	"github.com/spillway/spillway/scaler"
)

// reportTimeout is how long a store may take over a report.
const reportTimeout = 30 * time.Second

// A recorder is the App's journal, with its store.
type recorder struct {
	*journal.Journal
	store store.Journal

	// mu keeps the observations in order. None is made before the first tick, until
	// which every alert would seem to have ended.
	mu     sync.Mutex
	ticked bool
}

// openJournal keeps the journal of an exporter or a dry run in memory, since the one has
// no counts and the other has no real ones.
func (a *App) openJournal() (err error) {
	opts := journal.Options{Logger: a.opts.Logger, Now: a.opts.Now}
	if a.scaler == nil || a.mode == scaler.DryRun || a.opts.Rehearsal {
		a.journal.store = &store.MemoryJournal{}
	} else {
		a.journal.store, err = store.OpenJournal(a.state)
		opts.ReadOnly = a.mode != scaler.Active
	}
	opts.Store = a.journal.store
	a.journal.Journal = journal.New(opts)
	return err
}

func (a *App) startJournal(ctx context.Context) {
	a.work.Go(func() {
		for sleep(ctx, syncInterval) {
			a.observe()
		}
	})
	a.work.Go(func() {
		for sleep(ctx, a.journal.Interval()) {
			a.journal.Flush(ctx)
		}
	})
}

func (a *App) closeJournal() {
	a.observe()
	a.journal.Close()
	_ = a.journal.store.Close()
}

// observe records the present in the journal. It waits for no store.
func (a *App) observe() {
	a.journal.mu.Lock()
	defer a.journal.mu.Unlock()
	if a.journal.ticked {
		facts := a.facts()
		a.journal.Record(facts.Now, facts.Observations())
	}
}

// observeTick records the reading that a tick has decided on.
func (a *App) observeTick() {
	a.journal.mu.Lock()
	a.journal.ticked = true
	a.journal.mu.Unlock()
	a.observe()
}

// observeAfter records what a request has changed, before further ones can push it out of
// the scaler's short history.
func (a *App) observeAfter(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r)
		a.observe()
	})
}

func (a *App) journalNotices() []string {
	if err := a.journal.Err(); err != nil {
		return []string{"The journal cannot be written, so history may be lost: " + err.Error()}
	}
	return nil
}

func (a *App) serveReport(w http.ResponseWriter, r *http.Request) {
	params := r.URL.Query()
	q, err := parseQuery(params, a.opts.Now())
	if err != nil {
		httpx.Error(w, http.StatusBadRequest, err.Error())
		return
	}
	name := params.Get("target")
	for _, t := range a.parts.Load().cfg.Targets {
		if name == "" || name == t.Name {
			q.Targets = append(q.Targets, journal.Target{Name: t.Name, Price: t.Price, DryRun: t.Provider.LogsOnly || a.opts.DryRun})
		}
	}
	if name != "" && len(q.Targets) == 0 {
		httpx.Error(w, http.StatusNotFound, fmt.Sprintf("no target is named %.64q", name))
		return
	}

	a.observe()
	ctx, cancel := context.WithTimeout(r.Context(), reportTimeout)
	defer cancel()
	report, err := a.journal.Report(ctx, q)
	replyFromJournal(w, report, err)
}

// serveLoad gives "spillway simulate" the load of each source whose queues a target watches.
func (a *App) serveLoad(w http.ResponseWriter, r *http.Request) {
	period, err := journal.ParsePeriod(r.URL.Query().Get("since"), r.URL.Query().Get("until"), a.opts.Now())
	if err != nil {
		httpx.Error(w, http.StatusBadRequest, err.Error())
		return
	}
	var sources []string
	for _, t := range a.parts.Load().cfg.Targets {
		if t.Source != "" && t.Limiter == "" && !slices.Contains(sources, t.Source) {
			sources = append(sources, t.Source)
		}
	}
	ctx, cancel := context.WithTimeout(r.Context(), reportTimeout)
	defer cancel()
	traffic, err := a.journal.Traffic(ctx, period, sources)
	replyFromJournal(w, traffic, err)
}

func replyFromJournal[T any](w http.ResponseWriter, body T, err error) {
	if err != nil {
		httpx.Error(w, http.StatusServiceUnavailable, "the journal cannot be read: "+err.Error())
		return
	}
	httpx.JSON(w, http.StatusOK, body)
}

func parseQuery(params url.Values, now time.Time) (q journal.Query, err error) {
	if q.Period, err = journal.ParsePeriod(params.Get("since"), params.Get("until"), now); err != nil {
		return q, err
	}
	q.Events = journal.MaxEvents
	if text := params.Get("events"); text != "" {
		if q.Events, err = setting.Int("events", text); err != nil || q.Events < 0 {
			return q, setting.Invalid("events", text, "a whole number, 0 or more")
		}
	}
	if text := params.Get("points"); text != "" {
		if q.Points, err = setting.Bool("points", text); q.Points && params.Get("target") == "" {
			return q, setting.Invalid("points", text, "a target too: points are for one target at a time")
		}
	}
	return q, err
}
