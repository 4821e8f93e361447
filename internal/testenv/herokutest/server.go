// Package herokutest runs a stand-in for Heroku's Platform API on loopback.
//
// Every successful reply and every body received is checked against the
// schema.json in the heroku-go module, and a mismatch fails the test. That
// schema does not describe errors, so those are not checked.
package herokutest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// The one app that the stand-in knows, and the one token that it accepts.
const (
	App       = "my-app"
	Formation = "worker"
	Token     = "HRKU-stand-in-token"
	// WebDynos is the size of the app's other process type.
	WebDynos = 2
)

// A Write is a change of the formation that was applied through the API.
type Write struct {
	Quantity int
	At       time.Time
}

// A Server is the stand-in. Its methods may be called at any time.
type Server struct {
	// URL is the value for api_url or HEROKU_API_URL.
	URL string

	t       testing.TB
	schemas schemas

	mu                    sync.Mutex
	quantity, calls       int
	writes                []Write
	maintenance           bool
	ceiling, appCeiling   int
	failCalls, failWrites []int
	loseReply             bool
	beforeWrite           func()
	restarts              []string
	dynoStates            []string
	others                []processType
}

// Start runs a stand-in whose formation has quantity dynos, until the test ends.
func Start(t testing.TB, quantity int) *Server {
	t.Helper()
	schemas, err := loadSchemas()
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{t: t, schemas: schemas, quantity: quantity, beforeWrite: func() {}}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func (s *Server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// Quantity returns the formation's count.
func (s *Server) Quantity() (n int) {
	s.locked(func() { n = s.quantity })
	return n
}

// SetQuantity changes the count as an operator would. It is no call and no Write.
func (s *Server) SetQuantity(n int) { s.locked(func() { s.quantity = n }) }

// Writes returns the writes applied so far, oldest first.
func (s *Server) Writes() (writes []Write) {
	s.locked(func() { writes = slices.Clone(s.writes) })
	return writes
}

// Restarts returns the dynos that were restarted, oldest first.
func (s *Server) Restarts() (dynos []string) {
	s.locked(func() { dynos = slices.Clone(s.restarts) })
	return dynos
}

// Calls counts the requests received, failed ones included.
func (s *Server) Calls() (n int) {
	s.locked(func() { n = s.calls })
	return n
}

// SetMaintenance switches maintenance mode. As on Heroku, writes still work.
func (s *Server) SetMaintenance(on bool) { s.locked(func() { s.maintenance = on }) }

// SetCeiling refuses a formation of more than n dynos. 0 lifts the limit.
func (s *Server) SetCeiling(n int) { s.locked(func() { s.ceiling = n }) }

// SetAppCeiling refuses more than n dynos in all, WebDynos included. 0 lifts the limit.
func (s *Server) SetAppCeiling(n int) { s.locked(func() { s.appCeiling = n }) }

// FailNext answers the next n calls with status. It replaces any earlier
// order, so FailNext(0, 0) ends an outage.
func (s *Server) FailNext(n, status int) {
	s.locked(func() { s.failCalls = slices.Repeat([]int{status}, n) })
}

// FailNextWrites is FailNext for writes alone.
func (s *Server) FailNextWrites(n, status int) {
	s.locked(func() { s.failWrites = slices.Repeat([]int{status}, n) })
}

// LoseNextReply applies the next write, and then drops the connection.
func (s *Server) LoseNextReply() { s.locked(func() { s.loseReply = true }) }

// DelayWrites makes each write wait for d before it is applied, whether or not
// its sender is still there.
func (s *Server) DelayWrites(d time.Duration) {
	s.locked(func() {
		s.beforeWrite = func() {
			select {
			case <-time.After(d):
			case <-s.t.Context().Done():
			}
		}
	})
}

// BlockWrites holds writes until release is called, and then applies them,
// whether or not their senders are still there. Arrived is closed once the
// first is being held.
func (s *Server) BlockWrites() (arrived <-chan struct{}, release func()) {
	first, released := make(chan struct{}), make(chan struct{})
	arrive := sync.OnceFunc(func() { close(first) })
	s.locked(func() {
		s.beforeWrite = func() {
			arrive()
			select {
			case <-released:
			case <-s.t.Context().Done():
			}
		}
	})
	return first, sync.OnceFunc(func() { close(released) })
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	var failure, quantity int
	var maintenance bool
	s.locked(func() {
		s.calls++
		quantity, maintenance = s.quantity, s.maintenance
		if len(s.failCalls) > 0 {
			failure, s.failCalls = s.failCalls[0], s.failCalls[1:]
		} else if len(s.failWrites) > 0 && r.Method == http.MethodPatch {
			failure, s.failWrites = s.failWrites[0], s.failWrites[1:]
		}
	})
	const app = "/apps/" + App
	others := s.otherFormations()
	other := slices.IndexFunc(others, func(f object) bool { return r.RequestURI == fmt.Sprint(app, "/formation/", f["type"]) })
	switch call := r.Method + " " + r.RequestURI; {
	case failure != 0:
		fail(w, failure)
	case r.Header.Get("Authorization") != "Bearer "+Token:
		fail(w, http.StatusUnauthorized)
	case r.Header.Get("Accept") != "application/vnd.heroku+json; version=3":
		fail(w, http.StatusNotAcceptable)
	case call == "GET "+app:
		s.reply(w, s.schemas.app, appReply(maintenance))
	case call == "GET "+app+"/formation":
		s.reply(w, s.schemas.formations, append([]object{formationReply("web", WebDynos), formationReply(Formation, quantity)}, others...))
	case r.Method == http.MethodGet && other >= 0:
		s.reply(w, s.schemas.formation, others[other])
	case call == "GET "+app+"/dynos":
		s.reply(w, s.schemas.dynos, s.dynosReply())
	case call == "GET "+app+"/formation/"+Formation, call == "GET "+app+"/formation/"+FormationID:
		s.reply(w, s.schemas.formation, formationReply(Formation, quantity))
	case strings.HasPrefix(call, "DELETE "+app+"/dynos/"):
		s.locked(func() { s.restarts = append(s.restarts, path.Base(r.RequestURI)) })
		send(w, http.StatusAccepted, object{})
	case call == "PATCH "+app+"/formation/"+Formation:
		s.update(w, r)
	default:
		fail(w, http.StatusNotFound)
	}
}

func (s *Server) update(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // The sender died in mid-request.
	}
	var update map[string]int
	if err = validate(s.schemas.update, body); err == nil {
		err = json.Unmarshal(body, &update)
	}
	quantity, ok := update["quantity"]
	if err != nil || !ok || len(update) != 1 || quantity < 0 || r.Header.Get("Content-Type") != "application/json" {
		s.t.Errorf("Heroku got the body %q, want JSON with a quantity alone: %v", body, err)
		fail(w, http.StatusUnprocessableEntity)
		return
	}

	var wait func()
	s.locked(func() { wait = s.beforeWrite })
	wait()

	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.ceiling > 0 && quantity > s.ceiling:
		refuse(w, "cannot_update_above_limit", "process type", s.ceiling)
	case s.appCeiling > 0 && quantity+WebDynos > s.appCeiling:
		refuse(w, "cannot_run_above_limit", "app", s.appCeiling)
	default:
		s.quantity, s.writes = quantity, append(s.writes, Write{Quantity: quantity, At: time.Now()})
		if s.loseReply {
			s.loseReply = false
			panic(http.ErrAbortHandler)
		}
		s.reply(w, s.schemas.formation, formationReply(Formation, quantity))
	}
}

func (s *Server) reply(w http.ResponseWriter, schema *jsonschema.Schema, value any) {
	if err := validate(schema, send(w, http.StatusOK, value)); err != nil {
		s.t.Errorf("the stand-in's reply breaks Heroku's schema: %v", err)
	}
}

func refuse(w http.ResponseWriter, id, scope string, limit int) {
	send(w, http.StatusUnprocessableEntity, object{
		"id": id, "limit": limit, "size": "standard-1x", "message": fmt.Sprintf("At most %d dynos per %s.", limit, scope),
	})
}

// fail answers as the API does or, for a status without an id, as a router in front of it would.
func fail(w http.ResponseWriter, status int) {
	id, ok := map[int]string{
		400: "bad_request", 401: "unauthorized", 402: "verification_needed", 403: "forbidden", 404: "not_found",
		406: "not_acceptable", 409: "conflict", 422: "invalid_params", 429: "rate_limit",
		500: "internal_server_error", 503: "service_unavailable",
	}[status]
	if !ok {
		http.Error(w, "<html>Error</html>", status)
		return
	}
	send(w, status, object{"id": id, "message": http.StatusText(status) + "."})
}

func send(w http.ResponseWriter, status int, value any) []byte {
	body, _ := json.Marshal(value) // Maps of plain values always encode.
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body)
	return body
}
