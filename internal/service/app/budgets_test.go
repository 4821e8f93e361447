package app_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/service/app"
	"github.com/spillway/spillway/internal/testenv"
)

const (
	budgetedW = "w: queues: [default], policy: {kind: rate, max_workers: 20}"
	budgetedX = "x: queues: [mail], policy: {kind: rate, max_workers: 20}"
)

// runInBudget starts Spillway on the pools w and x, which may have ten workers between them.
func (s *site) runInBudget(w, x int, targets ...string) {
	s.addPool("w", w, 5, "default")
	s.addPool("x", x, 5, "mail")
	s.configure(targets...)
	text, err := os.ReadFile(s.file)
	if err != nil {
		s.t.Fatal(err)
	}
	testenv.WriteFile(s.t, s.dir, "spillway.yml", string(text)+"budgets: {db: {limit: 50, per_worker: {w: 5, x: 5}}}")
	s.restart()
}

// keepsToBudget lets time pass, and counts the workers that run each second, stopping ones too.
func (s *site) keepsToBudget(until time.Duration) {
	s.t.Helper()
	for time.Since(s.began) < until {
		time.Sleep(second)
		s.do(func() {
			if len(s.workers) > 10 {
				s.t.Fatalf("at %s there are %d workers", time.Since(s.began), len(s.workers))
			}
		})
	}
}

func (p *process) post(path string) {
	p.site.t.Helper()
	reply, request := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, path, nil)
	request.Header.Set("Authorization", "Bearer token")
	if p.Handler().ServeHTTP(reply, request); reply.Code != http.StatusOK {
		p.site.t.Fatalf("POST %s: %d %s", path, reply.Code, reply.Body)
	}
}

func TestBudgets(t *testing.T) {
	scenario(t, "the furthest behind goes first, and the other does not starve", func(_ *testing.T, s *site) {
		s.enqueue("default", 5000, 20*second)
		s.enqueue("mail", 20000, 10*minute)
		s.runInBudget(1, 1, budgetedW, budgetedX)
		s.start(app.Options{Exporter: true, Scaler: true, Evaluator: app.Embedded})
		s.keepsToBudget(3 * minute)
		s.reaches("x", 3*minute, 8, 9)
		s.alerts("SpillwayHeldByBudgetAndLate", "The target w is late, and the budget db")
		s.keepsToBudget(6 * minute)
		s.reaches("w", 6*minute, 5, 5)
	})
	scenario(t, "a target that is on time gives up workers", func(t *testing.T, s *site) {
		s.setRate("default", 3)
		s.enqueue("mail", 20000, minute)
		s.runInBudget(9, 1, budgetedW, budgetedX)
		s.keepsToBudget(2 * minute)
		s.reaches("x", 2*minute, 8, 9)
		if wait := s.longestWait("default"); wait > 10*second {
			t.Errorf("a job of w waited %s", wait)
		}
	})
	scenario(t, "a person's excess is reported, and stays", func(_ *testing.T, s *site) {
		s.runInBudget(1, 1, "w: queues: [default]", budgetedX)
		s.do(func() { s.pools["w"].resize(12, 0) })
		s.enqueue("mail", 2000, minute)
		s.stays("w", second, 2*minute, 12, 12)
		s.stays("x", 0, 2*minute, 1, 1)
		s.alerts("SpillwayBudgetExceeded", "db is 65")
	})
}

func TestEachExceededBudgetIsLoggedAndToldToItsTargetsReceivers(t *testing.T) {
	scenario(t, "two of them", func(t *testing.T, s *site) {
		s.addPool("w", 3, 5, "default")
		s.addPool("x", 1, 5, "mail")
		service, opts := s.notifying("slack", "targets: x", "w: queues: [default]", "x: queues: [mail]")
		text, err := os.ReadFile(s.file)
		if err != nil {
			t.Fatal(err)
		}
		testenv.WriteFile(t, s.dir, "spillway.yml", string(text)+"\nbudgets: {db: {limit: 2, per_worker: {w: 1}}, api: {limit: 2, per_worker: {w: 1, x: 1}}}")
		s.start(opts)
		s.until(2 * minute)
		for _, budget := range []string{"db", "api"} {
			if got := strings.Count(s.log.String(), "The use of the budget "+budget); got != 1 {
				t.Errorf("%s is logged %d times:\n%s", budget, got, s.log.String())
			}
		}
		if told := strings.Join(service.Texts(), "\n"); !strings.Contains(told, "budget api") || strings.Contains(told, "budget db") {
			t.Errorf("the receiver of x is told %q", told)
		}
	})
}

func TestPins(t *testing.T) {
	scenario(t, "a pin takes its room from a busy target, and ends", func(_ *testing.T, s *site) {
		s.enqueue("mail", 20000, minute)
		s.runInBudget(1, 9, budgetedW, budgetedX)
		s.spillway.post("/api/v1/targets/w/pin?workers=6&for=3m")
		s.keepsToBudget(minute)
		s.restart()
		s.stays("w", minute, 3*minute-second, 6, 6)
		s.keepsToBudget(5 * minute)
		s.reaches("w", 5*minute, 1, 1)
		s.reaches("x", 5*minute, 9, 9)
	})
	scenario(t, "step comes down from a pin while it is late", func(_ *testing.T, s *site) {
		s.addPool("w", 1, 5, "default")
		s.enqueue("default", 5000, minute)
		s.run("w: policy: {max_workers: 8}")
		s.spillway.post("/api/v1/targets/w/pin?workers=8")
		s.stays("w", second, 30*second, 8, 8)
		s.spillway.post("/api/v1/targets/w/unpin")
		s.reaches("w", 40*second, 3, 3)
	})
}
