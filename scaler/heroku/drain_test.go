package heroku_test

import (
	"slices"
	"testing"

	"github.com/spillway/spillway/internal/base/drain"
	"github.com/spillway/spillway/scaler/internal/providertest"
)

func TestTheHighestNumberedDynosGoFirst(t *testing.T) {
	api, p := standIn(t)
	for name, c := range map[string]struct {
		host string
		want []string
	}{
		"Cedar": {"worker.1", []string{"worker.3", "worker.2", "worker.1"}},
		"Fir":   {"worker-5d9c7b8f6d-x2x7q", nil},
	} {
		pool, err := drain.Config{}.Match(t.Context(), []drain.Process{{Host: c.host}}, p, 3)
		if err != nil || !slices.Equal(pool.Fixed, c.want) || len(pool.Choice) > 0 || (pool.Unknown == "") != (c.want != nil) {
			t.Errorf("%s: got %+v, %v", name, pool.Roster, err)
		}
	}
	if api.Calls() > 0 {
		t.Errorf("the order cost %d calls", api.Calls())
	}
}

func TestRestartsOneDyno(t *testing.T) {
	api, p := standIn(t)
	restarter := p.(drain.Restarter)
	if err := restarter.RestartWorker(t.Context(), "worker.1"); err != nil {
		t.Fatal(err)
	}
	// An empty name would restart the whole app.
	for _, name := range []string{"", "worker", "web.1", "worker.1/../.."} {
		providertest.WantError(t, restarter.RestartWorker(t.Context(), name), "no dyno of")
	}
	if got := api.Restarts(); !slices.Equal(got, []string{"worker.1"}) {
		t.Errorf("restarted %v", got)
	}
}
