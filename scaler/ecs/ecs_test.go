package ecs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	api "github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/spillway/spillway/internal/base/pace"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/awstest"
	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/internal/providertest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantWorkers(t *testing.T, p *provider, want int) {
	t.Helper()
	if got, err := p.Workers(t.Context()); got != want || err != nil {
		t.Fatalf("Workers() = %d, %v; want %d", got, err, want)
	}
}

func TestContract(t *testing.T) {
	providertest.Run(t, func(t *testing.T) providertest.Pool {
		s, p := startStandIn(t, 1)
		return providertest.Pool{
			Provider: p, Count: s.count, Secret: awstest.Secret,
			Set:    func(workers int) { s.do(func() { s.desired = workers }) },
			Break:  func() { s.failing("", http.StatusInternalServerError, "ServerException") },
			Refuse: func() { s.failing("", http.StatusBadRequest, "AccessDeniedException") },
			Hang:   func() { s.do(func() { s.hang = true }) },
		}
	})
}

// TestMoto covers services. Moto starts no tasks for one, and has no task protection.
func TestMoto(t *testing.T) {
	endpoint := "http://" + awstest.StartMoto(t)
	client := api.NewFromConfig(awstest.Config(endpoint))
	_, err := client.CreateCluster(t.Context(), &api.CreateClusterInput{ClusterName: aws.String("jobs")})
	check(t, err)
	_, err = client.RegisterTaskDefinition(t.Context(), &api.RegisterTaskDefinitionInput{
		Family:               aws.String("worker"),
		ContainerDefinitions: []types.ContainerDefinition{{Name: aws.String("worker"), Image: aws.String("worker"), Memory: aws.Int32(128)}},
	})
	check(t, err)
	services := 0
	create := func(t *testing.T) Config {
		services++
		reply, err := client.CreateService(t.Context(), &api.CreateServiceInput{
			Cluster: aws.String("jobs"), ServiceName: aws.String(fmt.Sprint("worker", services)), TaskDefinition: aws.String("worker"), DesiredCount: aws.Int32(1),
		})
		check(t, err)
		// These are all the rights that scaling takes.
		cfg := settings(awstest.Allowing(t, endpoint, "ecs", "DescribeServices", "UpdateService"))
		cfg.Cluster, cfg.Region, cfg.Service = "", "", *reply.Service.ServiceArn
		return cfg
	}

	providertest.Run(t, func(t *testing.T) providertest.Pool {
		cfg := create(t)
		return providertest.Pool{
			Provider: open(t, cfg),
			Count: func() int {
				reply, err := client.DescribeServices(t.Context(), &api.DescribeServicesInput{Cluster: aws.String("jobs"), Services: []string{cfg.Service}})
				check(t, err)
				return int(reply.Services[0].DesiredCount)
			},
			Set: func(workers int) {
				_, err := client.UpdateService(t.Context(), &api.UpdateServiceInput{Cluster: aws.String("jobs"), Service: &cfg.Service, DesiredCount: aws.Int32(int32(workers))})
				check(t, err)
			},
		}
	})

	t.Run("what is not there is rejected", func(t *testing.T) {
		deleted, noCluster := create(t), settings(endpoint)
		_, err := client.DeleteService(t.Context(), &api.DeleteServiceInput{Cluster: aws.String("jobs"), Service: &deleted.Service, Force: aws.Bool(true)})
		check(t, err)
		noCluster.Cluster = "other"
		for cause, cfg := range map[string]Config{"no such service": settings(endpoint), "has been deleted": deleted, "ClusterNotFoundException": noCluster} {
			_, err := open(t, cfg).Workers(t.Context())
			wantOutcome(t, err, scaler.ErrRejected)
			providertest.WantError(t, err, cause)
		}
		wantOutcome(t, open(t, settings(endpoint)).ScaleUp(t.Context(), providertest.Move(1, 2)), scaler.ErrRejected)
	})
}

// wantOutcome requires an error of that kind. nil is for one that leaves the outcome open.
func wantOutcome(t *testing.T, err, want error) {
	t.Helper()
	certain := providertest.Certain(err) || errors.Is(err, scaler.ErrNotApplied)
	if err == nil || want == nil && certain || want != nil && !errors.Is(err, want) || errors.Is(want, scaler.ErrNotApplied) && providertest.Certain(err) {
		t.Errorf("got %v, want an error that is %v", err, want)
	}
}

func TestFailedWritesAreTriedOnce(t *testing.T) {
	for _, tc := range []struct {
		status int
		code   string
		want   error
	}{
		{400, "ThrottlingException", scaler.ErrNotApplied},
		{400, "ExpiredTokenException", scaler.ErrNotApplied},
		{400, "UnrecognizedClientException", scaler.ErrRejected},
		{400, "ServiceNotActiveException", scaler.ErrRejected},
		{400, "InvalidParameterException", scaler.ErrRejected},
		{400, "ServerException", nil},
		{408, "RequestTimeoutException", nil},
		{500, "ServerException", nil},
		{503, "ThrottlingException", nil},
	} {
		t.Run(fmt.Sprint(tc.status, tc.code), func(t *testing.T) {
			t.Setenv("AWS_MAX_ATTEMPTS", "5")
			s, p := startStandIn(t, 1)
			s.failing("UpdateService", tc.status, tc.code)
			wantOutcome(t, p.ScaleUp(t.Context(), providertest.Move(1, 2)), tc.want)
			if calls := s.takeCalls(); len(calls) != 1 {
				t.Errorf("got the calls %v", calls)
			}
		})
	}
}

func TestAWriteThatLandsIsNoRefusal(t *testing.T) {
	for name, lose := range map[string]func(http.ResponseWriter){
		"a gateway's page": func(w http.ResponseWriter) { http.Error(w, "<html>", http.StatusBadGateway) },
		"an empty reply":   func(w http.ResponseWriter) { fmt.Fprint(w, "{}") },
		"a hang-up":        func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
	} {
		t.Run(name, func(t *testing.T) {
			s, p := startStandIn(t, 1)
			wantWorkers(t, p, 1) // The write then goes over a connection that has been used.
			s.do(func() {
				s.intercept = func(w http.ResponseWriter, _ string, apply func()) bool {
					if s.desired == 2 { // A second try would be throttled.
						awstest.Fail(w, http.StatusBadRequest, "ThrottlingException", "Rate exceeded")
					} else {
						apply()
						lose(w)
					}
					return true
				}
			})
			wantOutcome(t, p.ScaleUp(t.Context(), providertest.Move(1, 2)), nil)
		})
	}
}

func TestAWriteThatIsNotSentIsNotApplied(t *testing.T) {
	awstest.Isolate(t)
	wantOutcome(t, open(t, settings("http://"+testenv.FreeAddr(t))).ScaleUp(t.Context(), providertest.Move(1, 2)), scaler.ErrNotApplied)
}

func TestTargetsShareTheQuota(t *testing.T) {
	s, _ := startStandIn(t, 1)
	pacer, began := &pace.Pacer{}, time.Now()
	const writes = 28 // Three more than the burst, at 400 ms each.
	for range writes {
		p := s.open()
		p.SharePacer(pacer)
		check(t, p.ScaleUp(t.Context(), providertest.Move(1, 2)))
	}
	if took := time.Since(began); took < 1200*time.Millisecond {
		t.Errorf("%d targets wrote within %s", writes, took)
	}
}

func TestAStaleCountIsNoOperatorsChange(t *testing.T) {
	s, p := startStandIn(t, 1)
	s.do(func() {
		s.intercept = func(_ http.ResponseWriter, action string, _ func()) bool {
			if s.service = nil; action == "DescribeServices" && len(s.calls) <= 3 {
				s.service = object{"desiredCount": 1}
			}
			return false
		}
	})
	check(t, p.ScaleUp(t.Context(), providertest.Move(1, 3)))
	wantWorkers(t, p, 3)
}

// After a success, the scaler would take the old count for a person's change, and then the new one too.
func TestAWriteThatDoesNotShowStaysInDoubt(t *testing.T) {
	s, p := startStandIn(t, 1)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s.do(func() {
		s.intercept = func(_ http.ResponseWriter, action string, _ func()) bool {
			if s.service = nil; action == "DescribeServices" {
				s.service = object{"desiredCount": 1}
			}
			if len(s.calls) == 3 {
				cancel() // The write's time is up.
			}
			return false
		}
	})
	wantOutcome(t, p.ScaleUp(ctx, providertest.Move(1, 3)), nil)
}

func TestOddServicesAreErrors(t *testing.T) {
	s, p := startStandIn(t, 1)
	s.do(func() { s.service = object{"schedulingStrategy": "DAEMON"} })
	_, err := p.Workers(t.Context())
	wantOutcome(t, err, scaler.ErrRejected)
	s.do(func() {
		s.intercept = func(w http.ResponseWriter, _ string, _ func()) bool {
			fmt.Fprint(w, `{"services": [{}]}`)
			return true
		}
	})
	_, err = p.Workers(t.Context())
	wantOutcome(t, err, nil)
}

func TestIdentity(t *testing.T) {
	const arn = "arn:aws:ecs:us-east-1:1:"
	pool := func(region, cluster, service, key string) scaler.Provider {
		return open(t, Config{Region: region, Cluster: cluster, Service: service, AccessKeyID: key, SecretAccessKey: key})
	}
	providertest.WantIdentities(t,
		[]scaler.Provider{pool("us-east-1", "", "worker", "a"), pool("us-east-1", "default", "worker", "b")},
		[]scaler.Provider{pool("", "", arn+"service/jobs/worker", "a"), pool("eu-west-1", arn+"cluster/jobs", "worker", "a"), pool("", "jobs", arn+"service/worker", "a")},
		[]scaler.Provider{pool("", "", "arn:aws:ecs:us-east-1:2:service/jobs/worker", "a")},
		[]scaler.Provider{pool("eu-west-1", "", "worker", "a")},
		[]scaler.Provider{pool("us-east-1", "", "mailer", "a")},
		[]scaler.Provider{pool("us-east-1", "jobs", "worker", "a")},
		[]scaler.Provider{open(t, settings("http://127.0.0.1:1")), open(t, settings("http://127.0.0.1:1/"))})
}

func TestBadSettings(t *testing.T) {
	for cause, cfg := range map[string]Config{
		"an ECS service":      {Region: "us-east-1", Service: "jobs/worker"},
		"an ECS cluster":      {Region: "us-east-1", Service: "worker", Cluster: "my jobs"},
		"not of that cluster": {Service: "arn:aws:ecs:us-east-1:1:service/jobs/worker", Cluster: "web"},
		"region is not set":   {Service: "worker"},
	} {
		_, err := New(cfg, slog.New(slog.DiscardHandler))
		providertest.WantError(t, err, cause)
	}
}

func TestHealth(t *testing.T) {
	const exited, unstarted = "EssentialContainerExited", "TaskFailedToStart"
	ended := func(s *standIn, code string, ago, ran time.Duration) {
		for range crashLoop {
			s.tasks = append(s.tasks, &fakeTask{id: fmt.Sprint("x", len(s.tasks)), stopCode: code, started: s.now.Add(-ago - ran), stopped: s.now.Add(-ago)})
		}
	}
	for name, tc := range map[string]struct {
		change func(*standIn)
		want   scaler.Health
	}{
		"whole":     {func(*standIn) {}, scaler.Health{Alive: 3}},
		"unplaced":  {func(s *standIn) { s.desired = 5 }, scaler.Health{Alive: 3}},
		"starting":  {func(s *standIn) { s.tasks[0].status = "PENDING" }, scaler.Health{Alive: 2, Reason: "PENDING"}},
		"unhealthy": {func(s *standIn) { s.tasks[0].health = "UNHEALTHY" }, scaler.Health{Alive: 2, Failing: 1, Reason: "UNHEALTHY"}},
		"cannot start": {func(s *standIn) {
			s.desired = 4
			ended(s, unstarted, time.Minute, 0)
		}, scaler.Health{Alive: 3, Failing: 1, Reason: unstarted}},
		"between two crashes": {func(s *standIn) {
			s.tasks[0].started = s.now
			ended(s, exited, time.Minute, time.Second)
		}, scaler.Health{Alive: 2, Failing: 1, Reason: exited}},
		"restarted after a good run": {func(s *standIn) {
			s.tasks[0].started = s.now
			ended(s, exited, time.Minute, time.Hour)
		}, scaler.Health{Alive: 3}},
		"a task has lasted since the crashes": {func(s *standIn) {
			s.tasks[0].started, s.tasks[1].started = s.now, s.now.Add(-5*time.Minute)
			ended(s, exited, 10*time.Minute, time.Second)
		}, scaler.Health{Alive: 3}},
	} {
		t.Run(name, func(t *testing.T) {
			s, p := startStandIn(t, 3)
			s.do(func() { tc.change(s) })
			if got, err := p.Health(t.Context()); got != tc.want || err != nil {
				t.Errorf("got %+v, %v; want %+v", got, err, tc.want)
			}
		})
	}

	s, p := startStandIn(t, 250)
	if got, err := p.Health(t.Context()); got.Alive != 250 || err != nil || len(s.takeCalls()) != 7 {
		t.Errorf("got %+v, %v; want 250 from three pages", got, err)
	}
	s.failing("ListTasks", http.StatusBadRequest, "AccessDeniedException")
	_, err := p.Health(t.Context())
	wantOutcome(t, err, scaler.ErrRejected)
}
