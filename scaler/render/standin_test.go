package render

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spillway/spillway/scaler/internal/providertest"
)

const (
	token = "rnd_stand-in-token"
	id    = "srv-0123456789abcdefghij"
)

type object = map[string]any

// A standIn is Render's API for one user, whose services are all set up alike.
// docs/kinds.md says what it was compared with.
type standIn struct {
	t  *testing.T
	mu sync.Mutex
	// counts has the services by id. They show what they were before for lag after a write.
	counts, before map[string]int
	writtenAt      time.Time
	lag            time.Duration
	writes         int

	kind       string
	details    object
	suspenders []string
	failures   []object

	// fail is the status of every call, and failWrites that of writes. With lands they take effect all the same.
	fail, failWrites int
	lands, hang      bool
	// recent has the times of the last minute's calls, by method. limited counts those over the limit.
	recent  map[string][]time.Time
	limited int
}

func newStandIn(t *testing.T, count int) *standIn {
	return &standIn{
		t: t, counts: map[string]int{id: count}, before: map[string]int{}, recent: map[string][]time.Time{},
		kind: "background_worker", suspenders: []string{},
		details: object{
			"buildPlan": "starter", "env": "ruby", "runtime": "ruby", "plan": "standard", "region": "oregon",
			"envSpecificDetails": object{"buildCommand": "bundle install", "startCommand": "sidekiq"}, "maxShutdownDelaySeconds": 30,
		},
	}
}

func (s *standIn) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// open returns a provider that reaches the stand-in without a socket.
func (s *standIn) open(id string) *provider {
	made, err := New(Config{Service: id, Token: token, APIURL: "http://127.0.0.1:9/v1"}, slog.New(slog.DiscardHandler))
	if err != nil {
		s.t.Fatal(err)
	}
	p := made.(*provider)
	p.api.Transport = providertest.InMemory{Handler: s}
	return p
}

func (s *standIn) setAutoscaling(on bool) {
	criterion := object{"enabled": on, "percentage": 60}
	s.details["autoscaling"] = object{"enabled": on, "min": 1, "max": 3, "criteria": object{"cpu": criterion, "memory": criterion}}
}

func (s *standIn) addDisk() {
	s.details["disk"] = object{"id": "dsk-1", "name": "data", "mountPath": "/data", "sizeGB": 1}
}

func (s *standIn) failInstance(n int, reason object) {
	reason["evicted"] = false
	s.failures = append(s.failures, object{
		"id": "evt-1", "serviceId": id, "type": "server_failed", "timestamp": time.Now(),
		"details": object{"instanceID": fmt.Sprint(id, "-", n), "reason": reason},
	})
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body struct{ NumInstances int }
	decoder := json.NewDecoder(r.Body)
	if decoder.DisallowUnknownFields(); r.Method == http.MethodPost && decoder.Decode(&body) != nil {
		s.t.Errorf("%s has a body that Render does not take", r.URL)
	}
	s.mu.Lock()
	if s.hang && r.Method == http.MethodPost {
		s.mu.Unlock()
		<-r.Context().Done()
		return
	}
	defer s.mu.Unlock()
	status, reply := s.answer(r, body.NumInstances)
	if w.WriteHeader(status); status/100 != 2 {
		reply = object{"id": "1", "message": "it failed for " + token}
	}
	if reply != nil {
		_ = json.NewEncoder(w).Encode(reply)
	}
}

func (s *standIn) answer(r *http.Request, count int) (int, any) {
	id, below, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/v1/services/"), "/")
	switch call := r.Method + " " + below; {
	case r.Header.Get("Authorization") != "Bearer "+token:
		return http.StatusUnauthorized, nil
	case s.fail != 0:
		return s.fail, nil
	case !s.allows(r.Method):
		return http.StatusTooManyRequests, nil
	case s.counts[id] == 0:
		return http.StatusNotFound, nil
	case call == "GET ":
		return http.StatusOK, s.service(id)
	case call == "GET instances":
		instances := []object{}
		for n := range s.counts[id] {
			instances = append(instances, object{"id": fmt.Sprint(id, "-", n), "createdAt": time.Now()})
		}
		return http.StatusOK, instances
	case call == "GET events" && r.URL.Query().Get("type") == "server_failed":
		since, _ := time.Parse(time.RFC3339, r.URL.Query().Get("startTime"))
		events := []object{}
		for _, e := range slices.Backward(s.failures) {
			if e["timestamp"].(time.Time).After(since) {
				events = append(events, object{"event": e})
			}
		}
		return http.StatusOK, events
	case call != "POST scale" || count < 1 || count > 100:
		s.t.Errorf("Spillway must never call %s %s with %d", r.Method, r.URL, count)
		return http.StatusBadRequest, nil
	case s.failWrites == 0 || s.lands:
		s.before[id], s.counts[id], s.writtenAt, s.writes = s.counts[id], count, time.Now(), s.writes+1
	}
	return max(http.StatusAccepted, s.failWrites), nil
}

// allows enforces Render's limits over every minute, however it is cut.
func (s *standIn) allows(method string) bool {
	s.recent[method] = slices.DeleteFunc(s.recent[method], func(at time.Time) bool { return time.Since(at) > time.Minute })
	if len(s.recent[method]) >= map[string]int{http.MethodGet: 400, http.MethodPost: 30}[method] {
		s.limited++
		return false
	}
	s.recent[method] = append(s.recent[method], time.Now())
	return true
}

func (s *standIn) service(id string) object {
	if s.details["numInstances"] = s.counts[id]; time.Since(s.writtenAt) < s.lag {
		s.details["numInstances"] = s.before[id]
	}
	suspended := "not_suspended"
	if len(s.suspenders) > 0 {
		suspended = "suspended"
	}
	return object{
		"id": id, "name": "worker", "slug": "worker", "ownerId": "tea-1", "type": s.kind, "serviceDetails": s.details,
		"suspended": suspended, "suspenders": s.suspenders, "autoDeploy": "yes", "notifyOnFail": "default", "rootDir": "",
		"dashboardUrl": "https://dashboard.example.com/worker/" + id, "createdAt": time.Now(), "updatedAt": time.Now(),
	}
}
