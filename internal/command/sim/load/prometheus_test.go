package load

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
)

func TestRangeOfARealPrometheus(t *testing.T) {
	prom := testenv.StartPrometheus(t, "{}", "")
	testenv.Eventually(t, time.Minute, "Prometheus to be ready", func() bool {
		status, _ := testenv.Get(t, prom.URL+"/-/ready")
		return status == http.StatusOK
	})
	fetch := func(query string, length, step time.Duration) (Load, error) {
		return Range{URL: prom.URL, Query: query, End: time.Unix(86400, 0), Length: length, Step: step}.Fetch(t.Context())
	}

	t.Run("in several queries", func(t *testing.T) {
		l, err := fetch("vector(2.5)", 7*time.Hour, time.Second)
		if err != nil || l.Length() != 7*time.Hour || l.Jobs() != 63_000 || l.Start.Unix() != 17*3600 || l.Note != "" {
			t.Errorf("got %d jobs in %s from %s, %q, %v", l.Jobs(), l.Length(), l.Start, l.Note, err)
		}
	})
	t.Run("with gaps", func(t *testing.T) {
		l, err := fetch("vector(1) unless (vector(time()) < 86250 or vector(time()) == 86340)", 10*time.Minute, time.Minute)
		want := []Span{{time.Minute, 60, 0}, {2 * time.Minute, 60, 0}} // An outage is not idle time.
		if err != nil || !slices.Equal(l.Spans, want) || !strings.Contains(l.Note, "1m0s") {
			t.Errorf("got %v, %q, %v", l.Spans, l.Note, err)
		}
	})
	t.Run("with a dip below zero", func(t *testing.T) {
		l, err := fetch("vector(-1) and vector(time()) == 86340 or vector(3)", 2*time.Minute, time.Minute)
		if want := []Span{{time.Minute, 0, 0}, {2 * time.Minute, 120, 0}}; err != nil || !slices.Equal(l.Spans, want) {
			t.Errorf("got %v, %v", l.Spans, err)
		}
	})
	for query, want := range map[string]string{
		ArrivalsQuery(`a"} or up{b="\`, time.Second):              "has no values in that range",
		RequestsQuery(`a"} or up{b="\`, time.Second):              "has no values in that range",
		`vector(1) or label_replace(vector(1), "a", "b", "", "")`: "2 series",
		"sum(": "parse error",
	} {
		if _, err := fetch(query, time.Hour, time.Minute); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", query, err, want)
		}
	}
}

func TestRangeKeepsItsPasswordToItself(t *testing.T) {
	var password string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ = r.BasicAuth()
		fmt.Fprint(w, `{"status":"success","data":{"resultType":"matrix","result":[{"metric":{},"values":[[60,"1"]]}]}}`)
	}))
	r := Range{URL: strings.Replace(server.URL, "//", "//me:hunter2@", 1), Query: "x", Length: time.Minute, Step: time.Minute}
	l, err := r.Fetch(t.Context())
	server.Close()
	if err != nil || password != "hunter2" || strings.Contains(l.Name, "hunter2") {
		t.Errorf("sent %q, and got %q, %v", password, l.Name, err)
	}
	if _, err := r.Fetch(t.Context()); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("with the server gone: %v", err)
	}
	r.Length = 32 * 24 * time.Hour
	if _, err := r.Fetch(t.Context()); err == nil || !strings.Contains(err.Error(), "at most 31d") {
		t.Errorf("too long a range gives %v", err)
	}
}
