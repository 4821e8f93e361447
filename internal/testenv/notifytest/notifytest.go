// Package notifytest has stand-ins for the services that take notifications. Each fails
// the test on a request that its service's documentation does not allow.
package notifytest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Secret is in the URL of each stand-in, and must be in no output.
const Secret = "0123456789abcdef0123456789abcdef"

// A Request is one that a Service got.
type Request struct {
	At     time.Time
	Header http.Header
	// JSON is the body, or the event in a Sentry envelope. Text is what a person would read.
	JSON, Text string
	Accepted   bool
}

// A Reply takes the place of a success. Status 0 is no answer at all.
type Reply struct {
	Status int
	Header http.Header
	Body   string
	After  time.Duration
}

// A Service is an http.Handler. It is also an http.RoundTripper that uses no socket,
// for tests on a virtual clock.
type Service struct {
	t    testing.TB
	kind string

	mu       sync.Mutex
	requests []Request
	replies  []Reply
}

// New returns a stand-in of the kind slack, sentry or webhook.
func New(t testing.TB, kind string) *Service { return &Service{t: t, kind: kind} }

// URL returns what to configure, if the stand-in is at that host and port.
func (s *Service) URL(addr string) string {
	if s.kind == "sentry" {
		return "http://" + Secret + "@" + addr + "/prefix/42"
	}
	return "http://" + addr + "/services/T0/B0/" + Secret
}

// Answer sets the replies to the next requests.
func (s *Service) Answer(replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replies = replies
}

// Requests returns all so far.
func (s *Service) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Texts returns those of the requests that were accepted.
func (s *Service) Texts() (texts []string) {
	for _, r := range s.Requests() {
		if r.Accepted {
			texts = append(texts, r.Text)
		}
	}
	return texts
}

// RoundTrip implements http.RoundTripper.
func (s *Service) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return w.Result(), nil
}

func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	got := Request{At: time.Now(), Header: r.Header.Clone(), JSON: string(body)}
	read := map[string]func(*http.Request, *Request) error{"slack": readSlack, "sentry": readSentry, "webhook": readWebhook}[s.kind]
	if err := read(r, &got); err != nil || r.Method != http.MethodPost {
		s.t.Errorf("%s got a bad %s: %v\n%s", s.kind, r.Method, err, body)
	}
	reply := s.take(got)
	if reply.Status == 0 {
		reply.Status, reply.After = http.StatusGatewayTimeout, time.Hour
	}
	select {
	case <-r.Context().Done():
	case <-time.After(reply.After):
	}
	for name, values := range reply.Header {
		w.Header()[name] = values
	}
	w.WriteHeader(reply.Status)
	fmt.Fprint(w, reply.Body)
}

func (s *Service) take(got Request) Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := len(s.requests); s.kind == "slack" && n > 0 && got.At.Sub(s.requests[n-1].At) < time.Second {
		s.t.Errorf("Slack takes one message a second, and this came sooner: %s", got.Text)
	}
	reply := Reply{Status: http.StatusOK, Body: "ok"}
	if len(s.replies) > 0 {
		reply, s.replies = s.replies[0], s.replies[1:]
	}
	got.Accepted = reply.Status/100 == 2
	s.requests = append(s.requests, got)
	return reply
}

func require(holds bool, what string) error {
	if holds {
		return nil
	}
	return errors.New("want " + what)
}

func readSlack(r *http.Request, got *Request) error {
	var m struct{ Text string }
	err := json.Unmarshal([]byte(got.JSON), &m)
	got.Text = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">").Replace(m.Text)
	return errors.Join(err,
		require(r.Header.Get("Content-Type") == "application/json", "JSON"),
		require(strings.HasSuffix(r.URL.Path, Secret), "the webhook's path"),
		require(m.Text != "" && len([]rune(m.Text)) <= 40_000, "a text of up to 40,000 characters"),
		require(!strings.ContainsAny(m.Text, "<>"), "no mention or link"))
}

var eventID = regexp.MustCompile(`^[0-9a-f]{32}$`)

func readSentry(r *http.Request, got *Request) error {
	lines := strings.Split(strings.TrimSuffix(got.JSON, "\n"), "\n")
	if len(lines) != 3 {
		return errors.New("want an envelope of three lines")
	}
	var envelope, item, event struct {
		ID                             string `json:"event_id"`
		Type, Level, Message, Platform string
		Length                         int
		Timestamp                      time.Time
	}
	err := cmp.Or(json.Unmarshal([]byte(lines[0]), &envelope), json.Unmarshal([]byte(lines[1]), &item), json.Unmarshal([]byte(lines[2]), &event))
	got.JSON, got.Text = lines[2], event.Message
	auth := r.Header.Get("X-Sentry-Auth")
	return errors.Join(err,
		require(r.URL.Path == "/prefix/api/42/envelope/", "the project's envelope endpoint"),
		require(r.Header.Get("Content-Type") == "application/x-sentry-envelope", "an envelope's content type"),
		require(strings.HasPrefix(auth, "Sentry ") && strings.Contains(auth, "sentry_version=7") && strings.Contains(auth, "sentry_key="+Secret), "X-Sentry-Auth"),
		require(item.Type == "event" && item.Length == len(lines[2]), "an event, and its length in bytes"),
		require(eventID.MatchString(event.ID) && event.ID == envelope.ID, "one event_id of 32 hex digits"),
		require(event.Platform != "" && !event.Timestamp.IsZero(), "a platform and a timestamp"),
		require(slices.Contains([]string{"fatal", "error", "warning", "info", "debug"}, event.Level), "a known level"),
		require(len([]rune(event.Message)) <= 8192, "a message of up to 8,192 characters"))
}

func readWebhook(r *http.Request, got *Request) error {
	var m struct{ ID, Title, Body string }
	err := json.Unmarshal([]byte(got.JSON), &m)
	got.Text = m.Title + "\n" + m.Body
	return errors.Join(err,
		require(r.Header.Get("Content-Type") == "application/json", "JSON"),
		require(m.ID != "" && r.Header.Get("Idempotency-Key") == m.ID, "the id as Idempotency-Key"))
}
