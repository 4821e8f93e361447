package notify_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/service/store"
	"github.com/spillway/spillway/internal/testenv/notifytest"
)

func TestReplicasSendOneMessage(t *testing.T) {
	with(t, "slack", "", func(_ *testing.T, r *rig) {
		r.Answer(notifytest.Reply{Status: http.StatusOK, After: 9 * second})
		a, b, c := r.start(late("worker")), r.start(late("worker")), r.start()
		r.hears(minute, "Firing")
		c.fire(late("worker"))
		a.stop()
		b.fire()
		r.hears(time.Hour) // One still sees it.
		c.fire()
		r.hears(time.Hour, "Resolved")
	})
}

func TestARestart(t *testing.T) {
	t.Run("repeats nothing, and ends no alert that it has yet to find", func(t *testing.T) {
		with(t, "slack", "", func(_ *testing.T, r *rig) {
			p := r.start(late("worker"))
			r.hears(minute, "Firing")
			p.stop()
			r.pass(time.Hour)
			p = r.start()
			r.hears(2 * minute)
			p.SetAlerts(nil, []string{"SpillwayJobsLate"})
			r.hears(5 * minute)
			p.fire(late("worker"))
			r.hears(minute)
			p.fire()
			r.hears(30*second, "Resolved")
		})
	})
	t.Run("tells of an alert that ended meanwhile", func(t *testing.T) {
		with(t, "slack", "", func(_ *testing.T, r *rig) {
			p := r.start(late("worker"))
			r.hears(minute, "Firing")
			p.stop()
			r.start()
			r.hears(150*second, "Resolved")
		})
	})
	t.Run("sends what was waiting, and keeps to the service's limit", func(t *testing.T) {
		with(t, "slack", "send: scaling", func(_ *testing.T, r *rig) {
			r.Answer(notifytest.Reply{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"100"}}})
			p := r.start()
			r.scale("worker", 1, 2)
			r.hears(10 * second)
			p.stop()
			r.scale("worker", 2, 3)
			r.pass(second)
			r.start()
			r.hears(90 * second)
			r.hears(10*minute, "1 to 2", "2 to 3")
		})
	})
	t.Run("lets a message finish, or else another replica sends it", func(t *testing.T) {
		for _, reply := range []notifytest.Reply{{Status: http.StatusOK, After: 2 * second}, {}} {
			with(t, "slack", "", func(t *testing.T, r *rig) {
				r.Answer(reply)
				p := r.start(late("worker"))
				r.pass(2 * second)
				began := time.Now()
				if p.stop(); time.Since(began) > 3*second {
					t.Errorf("stopping took %s", time.Since(began))
				}
				r.start(late("worker"))
				r.hears(minute, "Firing")
			})
		}
	})
}

func TestAStoreThatFails(t *testing.T) {
	dead := alert("SpillwayStateUnavailable", "critical", "target", "worker")
	for name, fail := range map[string]func(*rig, bool){
		"down": func(r *rig, failing bool) { r.store.down.Store(failing) },
		"full": func(r *rig, failing bool) { r.store.full.Store(failing) },
		"down, and back without its data": func(r *rig, failing bool) {
			r.store.Store(&store.Memory{})
			r.store.down.Store(failing)
		},
	} {
		t.Run(name+": each replica reports it, and one its end", func(t *testing.T) {
			with(t, "webhook", "", func(_ *testing.T, r *rig) {
				a, b := r.start(late("worker")), r.start(late("worker"))
				r.hears(minute, "JobsLate")
				fail(r, true)
				r.hears(2 * minute)
				a.fire(late("worker"), dead)
				b.fire(late("worker"), dead)
				r.hears(10*minute, "Firing (critical): SpillwayStateUnavailable", "Firing (critical): SpillwayStateUnavailable")
				fail(r, false)
				a.fire(late("worker"))
				b.fire(late("worker"))
				r.hears(10*minute, "Resolved: SpillwayStateUnavailable")
			})
		})
	}
	t.Run("from before the start", func(t *testing.T) {
		with(t, "slack", "", func(_ *testing.T, r *rig) {
			p := r.start()
			r.hears(minute)
			p.stop()
			r.store.down.Store(true)
			p = r.start(dead)
			r.hears(minute, "Firing")
			r.store.down.Store(false)
			p.fire()
			r.hears(minute, "Resolved")
		})
	})
	t.Run("for a moment, in mid-message", func(t *testing.T) {
		with(t, "slack", "", func(_ *testing.T, r *rig) {
			r.Answer(notifytest.Reply{Status: http.StatusOK, After: second})
			a, b := r.start(late("worker")), r.start(late("worker"))
			r.hears(2*second, "JobsLate")
			r.store.down.Store(true)
			a.fire(late("worker"), dead)
			b.fire(late("worker"), dead)
			r.hears(10 * second)
			r.store.down.Store(false)
			r.hears(minute, "StateUnavailable")
		})
	})
}

func TestADamagedRecordCostsARepeat(t *testing.T) {
	for _, damaged := range []string{"garbage", `{"alerts":null}`, `{"alerts":{"x":null}}`, `{"outgoing":{"type":"firing"}}`} {
		with(t, "slack", "", func(t *testing.T, r *rig) {
			p := r.start(late("worker"))
			r.hears(minute, "Firing")
			p.stop()
			records, _ := r.store.LoadAll(t.Context())
			for key, old := range records {
				_, _ = r.store.Swap(t.Context(), key, old, []byte(damaged))
			}
			r.start(late("worker"))
			r.hears(minute, "Firing")
		})
	}
}
