package heroku_test

import (
	"errors"
	"net/http"
	"testing"

	"github.com/spillway/spillway/internal/testenv/herokutest"
	"github.com/spillway/spillway/scaler"
)

func TestHealth(t *testing.T) {
	for formation, calls := range map[string]int{herokutest.Formation: 3, herokutest.FormationID: 4} {
		api := herokutest.Start(t, 4)
		cfg := config(api.URL)
		cfg.Formation = formation
		p, _ := open(t, cfg)
		for _, c := range []struct {
			states []string
			want   scaler.Health
		}{
			{nil, scaler.Health{Alive: 4}},
			{[]string{"idle", "starting"}, scaler.Health{Alive: 3, Reason: "starting"}},
			{[]string{"crashed", "crashed", "starting"}, scaler.Health{Alive: 1, Failing: 2, Reason: "crashed"}},
		} {
			api.SetDynoStates(c.states...)
			if got, err := p.(scaler.HealthReporter).Health(t.Context()); got != c.want || err != nil {
				t.Errorf("%v: got %+v, %v; want %+v", c.states, got, err, c.want)
			}
		}
		if api.Calls() != calls {
			t.Errorf("%s took %d calls, want %d", formation, api.Calls(), calls)
		}
	}
}

func TestHealthIsNotRetried(t *testing.T) {
	for status, rejected := range map[int]bool{http.StatusTooManyRequests: false, http.StatusForbidden: true} {
		api, p := standIn(t)
		api.FailNext(5, status)
		if _, err := p.(scaler.HealthReporter).Health(t.Context()); err == nil || errors.Is(err, scaler.ErrRejected) != rejected || api.Calls() != 1 {
			t.Errorf("%d: got %v after %d calls", status, err, api.Calls())
		}
	}
}
