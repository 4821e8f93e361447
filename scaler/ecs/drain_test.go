package ecs

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/base/drain"
	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/internal/providertest"
)

func remove(t *testing.T, p scaler.WorkerRemover, from int, names ...string) error {
	return p.RemoveWorkers(t.Context(), providertest.Move(from, from-len(names)), names)
}

func TestProcessesAreMatchedToTasksAtOnce(t *testing.T) {
	_, p := startStandIn(t, 4)
	hosts := []string{"ip-10-0-0-1.ec2.internal", "000000000002abcdef-123", "000000000003", "t4", "ip-10-9-9-9.ec2.internal"}
	var processes []drain.Process
	for _, host := range hosts {
		processes = append(processes, drain.Process{Host: host})
	}
	pool, err := drain.Config{}.Match(t.Context(), processes, p, 4)
	if check(t, err); fmt.Sprint(pool.Choice) != "[t1 t2 t3 t4]" || len(pool.ByWorker) != 4 {
		t.Fatalf("got %+v", pool)
	}
	for i, id := range pool.Choice {
		if got := pool.ByWorker[id]; len(got) != 1 || got[0].Host != hosts[i] {
			t.Errorf("%s has the processes %+v", id, got)
		}
	}
}

func TestRoster(t *testing.T) {
	s, p := startStandIn(t, 3)
	want := func(count int, want drain.Roster) {
		t.Helper()
		if got, err := p.Roster(t.Context(), count); fmt.Sprint(got) != fmt.Sprint(want) || err != nil {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
	s.do(func() { s.tasks[1].status = "PENDING" })
	for range 5 {
		want(4, drain.Roster{Fixed: []string{"missing task 1", "t2"}, Choice: []string{"t1", "t3"}})
	}
	if calls := s.takeCalls(); len(calls) != 3 {
		t.Errorf("five steps of a drain made the calls %v", calls)
	}
	s.do(func() { s.deployments = 2 })
	s.advance(listFor)
	want(4, drain.Roster{Unknown: "a deployment is under way"})
}

func TestTheNamedTasksGoAndProtectionEnds(t *testing.T) {
	s, p := startStandIn(t, 4)
	for range 2 {
		check(t, remove(t, p, 4, "t2", "t4"))
		wantWorkers(t, p, 2)
		s.want("t1* t2 t3* t4") // ECS has yet to pick.
		s.advance(5 * time.Second)
	}
	s.schedule()
	wantWorkers(t, p, 2)
	s.want("t1 t3")
	s.takeCalls()
	if wantWorkers(t, p, 2); len(s.takeCalls()) != 1 {
		t.Error("a read of the count still makes further calls")
	}
}

func TestProtectionLapsesWithoutSpillway(t *testing.T) {
	s, p := startStandIn(t, 3)
	check(t, remove(t, p, 3, "t3"))
	s.schedule()
	// Another replica, or the next process, can remove a task that is still protected.
	check(t, remove(t, s.open(), 2, "t2"))
	s.schedule()
	s.want("t1*")
	s.advance(3 * time.Minute)
	s.want("t1")
}

func TestAScaleUpEndsProtection(t *testing.T) {
	s, p := startStandIn(t, 2)
	check(t, remove(t, p, 2, "t2"))
	check(t, p.ScaleUp(t.Context(), providertest.Move(1, 2)))
	wantWorkers(t, p, 2)
	s.want("t1 t2")
}

func TestTooFewNames(t *testing.T) {
	s, p := startStandIn(t, 4)
	check(t, p.RemoveWorkers(t.Context(), providertest.Move(4, 1), []string{"t1", "gone"}))
	s.schedule()
	s.want("t2*")
}

func TestALargeService(t *testing.T) {
	s, p := startStandIn(t, 125)
	check(t, remove(t, p, 125, "t124"))
	s.schedule()
	wantWorkers(t, p, 124)
	s.do(func() {
		if active := s.active(); len(active) != 124 || slices.ContainsFunc(active, func(task *fakeTask) bool { return task.id == "t124" || s.protects(task) }) {
			t.Error("another task went, or some are still protected")
		}
	})
}

func TestTheAppsOwnProtectionIsKept(t *testing.T) {
	s, p := startStandIn(t, 5)
	s.do(func() { s.tasks[0].protected, s.tasks[1].protected = s.now.Add(time.Hour), s.now.Add(time.Minute) })
	err := remove(t, p, 5, "t1")
	wantOutcome(t, err, scaler.ErrNotApplied)
	providertest.WantError(t, err, "something else has protected it")

	check(t, remove(t, p, 5, "t5"))
	s.do(func() { s.tasks[2].protected = s.now.Add(time.Hour) })
	s.schedule()
	wantWorkers(t, p, 4)
	s.want("t1* t2* t3* t4")
	s.advance(30 * time.Minute)
	s.want("t1* t2 t3* t4")
}

func TestARemovalThatFailsLeavesNoProtection(t *testing.T) {
	for cause, tc := range map[string]struct {
		fault func(*standIn)
		want  error
	}{
		"a deployment is under way": {func(s *standIn) { s.do(func() { s.deployments = 2 }) }, scaler.ErrNotApplied},
		"task t2: TASK_NOT_VALID":   {func(s *standIn) { s.do(func() { s.failures = map[string]string{"t2": "TASK_NOT_VALID"} }) }, scaler.ErrNotApplied},
		"AccessDenied":              {func(s *standIn) { s.failing("UpdateTaskProtection", http.StatusBadRequest, "AccessDeniedException") }, scaler.ErrRejected},
		"Throttling":                {func(s *standIn) { s.failing("UpdateService", http.StatusBadRequest, "ThrottlingException") }, scaler.ErrNotApplied},
	} {
		t.Run(cause, func(t *testing.T) {
			s, p := startStandIn(t, 3)
			tc.fault(s)
			err := remove(t, p, 3, "t3")
			wantOutcome(t, err, tc.want)
			providertest.WantError(t, err, cause)
			s.schedule()
			s.want("t1 t2 t3")
		})
	}
}

func TestARemovalInDoubtKeepsProtection(t *testing.T) {
	s, p := startStandIn(t, 3)
	s.failing("UpdateService", http.StatusInternalServerError, "ServerException")
	wantOutcome(t, remove(t, p, 3, "t3"), nil)
	wantWorkers(t, p, 3)
	s.failing("UpdateService", http.StatusBadRequest, "ThrottlingException")
	wantOutcome(t, remove(t, p, 3, "t3"), scaler.ErrNotApplied)
	s.do(func() { s.desired = 2 }) // The first write lands late.
	s.schedule()
	wantWorkers(t, p, 2)
	s.want("t1 t2")
}
