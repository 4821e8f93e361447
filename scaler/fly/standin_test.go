package fly

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/spillway/spillway/scaler/internal/providertest"
)

const token = "fm2_stand-in-token"

type object = map[string]any

// A vm is a Machine of the stand-in's.
type vm struct {
	id, state, host string
	config          object
	events          []object
	updatedAt       time.Time
	leased          bool
	// fail is the status of its writes. With lands they take effect all the same.
	fail  int
	lands bool
	// says replaces the words of that failure.
	says string
	// shown is the state that the list gives until shownUntil.
	shown      string
	shownUntil time.Time
}

// A standIn is the Machines API of the app "my-app". docs/kinds.md says what it was
// compared with. A call that Spillway must never make fails the test.
type standIn struct {
	t  *testing.T
	mu sync.Mutex
	// vms are the oldest first.
	vms []*vm
	// writes are those that took effect, as "stop w1 SIGTERM 2m0s".
	writes []string
	// fail is the status of every call.
	fail       int
	hang       bool
	showsNonce bool
	// lag is how long the list takes to show a write.
	lag time.Duration
	// limits is nil if it enforces none. limited counts the calls that were over them.
	limits         map[string]*rate.Limiter
	calls, limited int
	// lastEvent keeps the events in order while a virtual clock stands still.
	lastEvent int64
}

// newStandIn has the worker Machines w0, w1 and so on in those states, a standby, and a web Machine.
func newStandIn(t *testing.T, states ...string) *standIn {
	s := &standIn{t: t}
	s.add("standby", "worker", "stopped").config["standbys"] = []string{"w0"}
	s.add("web", "app", "started")
	for i, state := range states {
		s.add(fmt.Sprint("w", i), "worker", state)
	}
	return s
}

func (s *standIn) add(id, group, state string) *vm {
	m := &vm{id: id, state: state, host: "ok", updatedAt: time.Now(), config: object{
		"image": "registry.fly.io/my-app:1", "env": object{"KEY": "a secret"},
		"metadata": object{"fly_platform_version": "v2", "fly_process_group": group},
	}}
	s.vms = append(s.vms, m)
	s.record(m, "launch", "created", nil)
	return m
}

func (s *standIn) vm(id string) *vm {
	if i := slices.IndexFunc(s.vms, func(m *vm) bool { return m.id == id }); i >= 0 {
		return s.vms[i]
	}
	return nil
}

func (s *standIn) record(m *vm, kind, status string, exit object) {
	s.lastEvent = max(s.lastEvent+1, time.Now().UnixMilli())
	e := object{"type": kind, "status": status, "source": "flyd", "timestamp": s.lastEvent}
	if exit != nil {
		e["request"] = object{"exit_event": exit}
	}
	m.events = slices.Insert(m.events[:min(4, len(m.events))], 0, e)
}

func (s *standIn) start(m *vm) {
	m.state = "started"
	s.record(m, "start", "started", nil)
}

func (s *standIn) exit(m *vm, how object) {
	m.state = "stopped"
	s.record(m, "exit", "stopped", how)
}

// deploy gives each Machine a new version, which has none of the old one's events. It starts those that ran.
func (s *standIn) deploy() {
	for _, m := range s.vms {
		m.events = nil
		if s.record(m, "launch", "created", nil); m.state == "started" {
			s.start(m)
		}
	}
}

func (s *standIn) started() (ids []string) {
	for _, m := range s.vms {
		if m.state == "started" && m.id != "web" {
			ids = append(ids, m.id)
		}
	}
	return ids
}

func (s *standIn) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// open returns a provider that reaches the stand-in without a socket.
func (s *standIn) open(group string) *provider {
	made, err := New(Config{App: "my-app", ProcessGroup: group, Token: "FlyV1 " + token, APIURL: "http://127.0.0.1:9"}, slog.New(slog.DiscardHandler))
	if err != nil {
		s.t.Fatal(err)
	}
	p := made.(*provider)
	p.api.Transport = providertest.InMemory{Handler: s}
	return p
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body struct{ Signal, Timeout, Value string }
	decoder := json.NewDecoder(r.Body)
	if decoder.DisallowUnknownFields(); r.ContentLength > 0 && decoder.Decode(&body) != nil {
		s.t.Errorf("%s has a body that Fly does not take", r.URL)
	}
	body.Signal, body.Timeout = cmp.Or(body.Signal, r.URL.Query().Get("signal")), cmp.Or(body.Timeout, r.URL.Query().Get("timeout"))
	s.mu.Lock()
	if s.hang && r.Method == http.MethodPost {
		s.mu.Unlock()
		<-r.Context().Done()
		return
	}
	defer s.mu.Unlock()
	status, reply := s.answer(r, body.Value, body.Signal+" "+body.Timeout)
	if text, failed := reply.(string); failed {
		reply = object{"error": text}
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply)
}

func (s *standIn) answer(r *http.Request, value, stop string) (int, any) {
	rest, ours := strings.CutPrefix(r.URL.Path, "/v1/apps/my-app/machines")
	id, action, _ := strings.Cut(strings.TrimPrefix(rest, "/"), "/")
	m := s.vm(id)
	switch s.calls++; {
	case r.Header.Get("Authorization") != "FlyV1 "+token:
		return http.StatusUnauthorized, "unauthorized"
	case s.fail != 0:
		return s.fail, "it failed for " + token
	case !s.allows(r.URL.Path):
		return http.StatusTooManyRequests, "resource_exhausted: rate limit exceeded"
	case !ours, id != "" && m == nil:
		return http.StatusNotFound, "not found"
	case r.Method == http.MethodGet && id == "":
		return http.StatusOK, s.list()
	case r.Method == http.MethodGet && m.host != "ok":
		return http.StatusRequestTimeout, "deadline_exceeded"
	case r.Method == http.MethodGet && action == "lease" && m.leased:
		return http.StatusOK, object{"status": "success", "data": object{"nonce": "5c35", "expires_at": time.Now().Unix() + 13, "owner": "a@example.com"}}
	case r.Method == http.MethodGet && action == "lease":
		return http.StatusNotFound, "lease not found"
	case r.Method == http.MethodDelete && path.Dir(action) == "metadata":
		delete(m.config["metadata"].(object), path.Base(action))
		return http.StatusNoContent, nil
	case r.Method != http.MethodPost || id == "" || id == "web" || m.config["standbys"] != nil || m.config["auto_destroy"] != nil || m.config["schedule"] != nil:
		s.t.Errorf("Spillway must never call %s %s", r.Method, r.URL.Path)
		return http.StatusMethodNotAllowed, "no"
	case m.leased:
		return http.StatusConflict, "machine ID " + id + " lease currently held by a@example.com"
	case m.host == "unreachable":
		return http.StatusRequestTimeout, "deadline_exceeded"
	case m.fail != 0 && !m.lands:
		return m.fail, cmp.Or(m.says, "insufficient memory available to fulfill request")
	}
	status, reply := s.write(m, action, value, stop)
	if m.fail != 0 {
		return m.fail, "the reply was lost"
	}
	return status, reply
}

func (s *standIn) write(m *vm, action, value, stop string) (status int, reply any) {
	m.shown, m.shownUntil = m.state, time.Now().Add(s.lag)
	status, reply = http.StatusOK, object{"ok": true}
	switch {
	case action == "start" && !slices.Contains([]string{"stopped", "suspended", "failed"}, m.state):
		return http.StatusPreconditionFailed, "failed_precondition: unable to start machine from current state: '" + m.state + "'"
	case action == "start", action == "restart":
		reply = object{"previous_state": m.state}
		s.start(m)
	case action == "stop" && m.state != "stopped":
		s.exit(m, object{"requested_stop": true})
	case action == "stop":
	case path.Dir(action) == "metadata":
		m.config["metadata"].(object)[path.Base(action)] = value
		status, action = http.StatusNoContent, "metadata"
	default:
		s.t.Errorf("Spillway must never call %s", action)
	}
	s.writes = append(s.writes, strings.TrimSpace(action+" "+m.id+" "+stop))
	return status, reply
}

// allows enforces Fly's limit for each action on an app or a Machine.
func (s *standIn) allows(action string) bool {
	if s.limits == nil {
		return true
	}
	s.limits[action] = cmp.Or(s.limits[action], rate.NewLimiter(1, 3))
	allowed := s.limits[action].Allow()
	if !allowed {
		s.limited++
	}
	return allowed
}

func (s *standIn) list() (list []object) {
	for i, m := range slices.Backward(s.vms) {
		entry := object{
			"id": m.id, "name": "name-" + m.id, "state": m.state, "region": "ord", "host_status": m.host, "config": m.config, "events": m.events,
			"created_at": time.Unix(1e9+int64(i), 0).UTC().Format(time.RFC3339), "updated_at": m.updatedAt.UTC().Format(time.RFC3339),
		}
		if time.Now().Before(m.shownUntil) {
			entry["state"], entry["events"] = m.shown, m.events[1:]
		}
		if m.leased && s.showsNonce {
			entry["nonce"] = "5c35"
		}
		if m.host != "ok" {
			entry["config"], entry["events"], entry["incomplete_config"], entry["updated_at"] = nil, nil, m.config, ""
		}
		list = append(list, entry)
	}
	return list
}
