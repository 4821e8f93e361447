package notify_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/notify"
	"github.com/spillway/spillway/internal/service/store"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/notifytest"
	"github.com/spillway/spillway/rules"
	"github.com/spillway/spillway/scaler"
)

const (
	second = time.Second
	minute = time.Minute
)

func parseReceiver(keys string) (*notify.Receiver, error) {
	section, err := setting.Parse([]byte("{"+keys+"}"), nil)
	if err != nil {
		return nil, err
	}
	return notify.NewReceiver("team", section, map[string]notify.Target{
		"worker": {Source: "jobs", Budgets: []string{"api", "db"}}, "mailer": {Source: "mail"}, "mailer-2": {Source: "mail", LogsOnly: true},
	})
}

func receiver(t *testing.T, keys string) *notify.Receiver {
	t.Helper()
	r, err := parseReceiver(keys)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// A faultyStore can be down, or refuse only writes.
type faultyStore struct {
	atomic.Pointer[store.Memory]
	down, full atomic.Bool
}

var errStore = errors.New("the store failed")

func (s *faultyStore) Load(ctx context.Context, key string) ([]byte, error) {
	if s.down.Load() {
		return nil, errStore
	}
	return s.Pointer.Load().Load(ctx, key)
}

func (s *faultyStore) LoadAll(ctx context.Context) (map[string][]byte, error) {
	return s.Pointer.Load().LoadAll(ctx)
}

func (s *faultyStore) Swap(ctx context.Context, key string, old, next []byte) (bool, error) {
	if s.down.Load() || s.full.Load() {
		return false, errStore
	}
	return s.Pointer.Load().Swap(ctx, key, old, next)
}

// A rig is a service, a store, and the targets' histories, on a virtual clock.
type rig struct {
	*notifytest.Service
	t     *testing.T
	keys  string
	store faultyStore
	log   testenv.Buffer
	// heard is how many messages hears has accounted for.
	heard int

	mu      sync.Mutex
	targets map[string]scaler.Status
}

// with runs f on a receiver of that kind, with more keys.
func with(t *testing.T, kind, keys string, f func(*testing.T, *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{Service: notifytest.New(t, kind), t: t, targets: map[string]scaler.Status{}}
		r.keys = "kind: " + kind + ", url: '" + r.URL("127.0.0.1:1") + "', " + keys
		r.store.Store(&store.Memory{})
		f(t, r)
		if strings.Contains(r.log.String(), notifytest.Secret) {
			t.Errorf("the log shows the URL:\n%s", r.log.String())
		}
	})
}

type replica struct {
	*notify.Notifier
	stop func()
}

func (r *rig) start(firing ...rules.Alert) replica {
	n := notify.New(notify.Options{
		Store: &r.store, Targets: r.statuses, Transport: r.Service, Now: time.Now,
		Logger: slog.New(slog.NewTextHandler(&r.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	})
	n.SetReceivers([]*notify.Receiver{receiver(r.t, r.keys)})
	n.SetAlerts(firing, nil)
	return replica{n, run(r.t, n)}
}

func run(t *testing.T, n *notify.Notifier) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { n.Run(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

func (p replica) fire(alerts ...rules.Alert) { p.SetAlerts(alerts, nil) }

// alert takes pairs of further labels.
func alert(name, severity string, labels ...string) rules.Alert {
	a := rules.Alert{
		Labels:      map[string]string{"alertname": name, "severity": severity},
		Annotations: map[string]string{"summary": "A summary.", "description": "About " + strings.Join(labels, " ") + ".", "runbook_url": "https://example.com/run#book"},
	}
	for pair := range slices.Chunk(labels, 2) {
		a.Labels[pair[0]] = pair[1]
	}
	return a
}

func late(target string) rules.Alert { return alert("SpillwayJobsLate", "warning", "target", target) }

func (r *rig) statuses() (all []scaler.Status) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.targets {
		all = append(all, s)
	}
	return all
}

// scale adds an event to a history that keeps 20, as the scaler's does.
func (r *rig) scale(target string, from, to int) {
	e := scaler.Event{At: time.Now(), Kind: "scale_up", From: from, To: to, Reason: "<!here> is late"}
	if to < from {
		e.Kind = "scale_down"
	}
	r.record(target, e)
}

func (r *rig) record(target string, e scaler.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	history := r.targets[target].History
	r.targets[target] = scaler.Status{Name: target, Workers: e.To, History: append(slices.Clone(history[max(0, len(history)-19):]), e)}
}

func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// hears lets time pass, and checks that just one message arrives for each text, which it holds.
func (r *rig) hears(within time.Duration, want ...string) {
	r.t.Helper()
	r.pass(within)
	got := r.Texts()[r.heard:]
	if r.heard += len(got); !slices.EqualFunc(got, want, strings.Contains) {
		r.t.Errorf("got the messages %q, want %q", got, want)
	}
}

// gaps returns the times between the requests.
func (r *rig) gaps() (gaps []time.Duration) {
	requests := r.Requests()
	for i := 1; i < len(requests); i++ {
		gaps = append(gaps, requests[i].At.Sub(requests[i-1].At))
	}
	return gaps
}
