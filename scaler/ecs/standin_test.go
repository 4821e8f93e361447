package ecs

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs/schemas"
	"github.com/aws/smithy-go"

	"github.com/spillway/spillway/internal/testenv/awstest"
)

// An object is JSON as it goes over the wire.
type object = map[string]any

// A standIn is ECS with the one service "jobs/worker". It follows AWS's documentation, and
// each reply is held to the schema that AWS's client ships.
type standIn struct {
	t   *testing.T
	url string

	mu          sync.Mutex
	now         time.Time
	desired     int
	deployments int
	service     object // Replaces fields of the service.
	tasks       []*fakeTask
	calls       []string
	// intercept, if set, may answer a call itself. apply makes the call take effect all the same.
	intercept func(w http.ResponseWriter, action string, apply func()) (answered bool)
	// failures holds the reason for which a task cannot be protected.
	failures map[string]string
	hang     bool
}

type fakeTask struct {
	id, status, health, stopCode string
	started, stopped, protected  time.Time
}

func startStandIn(t *testing.T, workers int) (*standIn, *provider) {
	awstest.Isolate(t)
	s := &standIn{t: t, now: time.Now().Truncate(time.Second), desired: workers, deployments: 1}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.url = server.URL
	s.schedule()
	s.advance(time.Hour)
	return s, s.open()
}

func settings(endpoint string) Config {
	return Config{Cluster: "jobs", Service: "worker", Region: awstest.Region, EndpointURL: endpoint, AccessKeyID: awstest.KeyID, SecretAccessKey: awstest.Secret}
}

func open(t *testing.T, cfg Config) *provider {
	t.Helper()
	p, err := New(cfg, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.(io.Closer).Close() })
	return p.(*provider)
}

// open returns a provider on the stand-in's clock.
func (s *standIn) open() *provider {
	p := open(s.t, settings(s.url))
	p.now = func() (now time.Time) {
		s.do(func() { now = s.now })
		return now
	}
	return p
}

func (s *standIn) do(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *standIn) advance(d time.Duration) { s.do(func() { s.now = s.now.Add(d) }) }

func (s *standIn) count() (n int) {
	s.do(func() { n = s.desired })
	return n
}

// failing answers one action, or all if that is "", with an error.
func (s *standIn) failing(only string, status int, code string) {
	s.do(func() {
		s.intercept = func(w http.ResponseWriter, action string, _ func()) bool {
			if only == "" || only == action {
				awstest.Fail(w, status, code, "the key "+awstest.Secret+" did not do")
			}
			return only == "" || only == action
		}
	})
}

// schedule is one turn of the service scheduler. Of the unprotected tasks it stops the
// oldest, which a drain is the least likely to pick.
func (s *standIn) schedule() {
	s.do(func() {
		for n := len(s.active()); n < s.desired; n++ {
			s.tasks = append(s.tasks, &fakeTask{id: fmt.Sprint("t", len(s.tasks)+1), status: "RUNNING", started: s.now})
		}
		for _, task := range s.active() {
			if len(s.active()) > s.desired && !s.protects(task) {
				task.stopped, task.stopCode = s.now, "ServiceSchedulerInitiated"
			}
		}
	})
}

func (s *standIn) protects(task *fakeTask) bool { return task.protected.After(s.now) }

func (s *standIn) active() []*fakeTask {
	return slices.DeleteFunc(slices.Clone(s.tasks), func(task *fakeTask) bool { return !task.stopped.IsZero() })
}

// want compares the active tasks, as in "t1* t3", where a star marks protection.
func (s *standIn) want(want string) {
	s.t.Helper()
	var ids []string
	s.do(func() {
		for _, task := range s.active() {
			if ids = append(ids, task.id); s.protects(task) {
				ids[len(ids)-1] += "*"
			}
		}
	})
	if got := strings.Join(ids, " "); got != want {
		s.t.Errorf("the tasks are %q, want %q", got, want)
	}
}

// takeCalls returns the actions since the last time.
func (s *standIn) takeCalls() (calls []string) {
	s.do(func() { calls, s.calls = s.calls, nil })
	return calls
}

type request struct {
	Cluster, Service, ServiceName, DesiredStatus, NextToken string
	Services, Tasks                                         []string
	DesiredCount, ExpiresInMinutes                          *int
	ProtectionEnabled                                       bool
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var in request
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields() // Any other field of UpdateService could start a deployment.
	if err := decoder.Decode(&in); err != nil || !strings.Contains(r.Header.Get("Authorization"), "Credential="+awstest.KeyID) {
		s.t.Errorf("a request is not signed, or has other fields than expected: %v", err)
	}
	action := awstest.Action(r)
	s.mu.Lock()
	if s.calls = append(s.calls, action); s.hang && action == "UpdateService" {
		s.mu.Unlock()
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
		return
	}
	defer s.mu.Unlock()
	if s.intercept != nil && s.intercept(w, action, func() { s.answer(action, in) }) {
		return
	}
	switch {
	case path.Base(in.Cluster) != "jobs":
		awstest.Fail(w, http.StatusBadRequest, "ClusterNotFoundException", "Cluster not found.")
	case len(in.Tasks) > 100, len(in.Tasks) > 10 && strings.HasSuffix(action, "Protection"), len(in.Tasks) == 0 && action == "DescribeTasks":
		awstest.Fail(w, http.StatusBadRequest, "InvalidParameterException", "Too many tasks, or none.")
	default:
		reply, schema := s.answer(action, in)
		if fault := departure(reply, schema); fault != "" {
			s.t.Errorf("the reply to %s departs from AWS's schema at %s", action, fault)
		}
		_ = json.NewEncoder(w).Encode(reply)
	}
}

func (s *standIn) answer(action string, in request) (object, *smithy.Schema) {
	switch action {
	case "DescribeServices":
		if in.Services[0] != "worker" {
			return object{"failures": []any{object{"arn": in.Services[0], "reason": "MISSING"}}}, schemas.DescribeServicesResponse
		}
		return object{"services": []any{s.describeService()}}, schemas.DescribeServicesResponse
	case "UpdateService":
		s.desired = *in.DesiredCount
		return object{"service": s.describeService()}, schemas.UpdateServiceResponse
	case "ListTasks":
		return s.listTasks(in), schemas.ListTasksResponse
	case "DescribeTasks":
		var tasks []any
		for _, arn := range in.Tasks {
			tasks = append(tasks, s.describeTask(s.find(arn)))
		}
		return object{"tasks": tasks}, schemas.DescribeTasksResponse
	case "GetTaskProtection":
		return s.protection(in, false), schemas.GetTaskProtectionResponse
	case "UpdateTaskProtection":
		return s.protection(in, true), schemas.UpdateTaskProtectionResponse
	}
	s.t.Errorf("unexpected call of %s", action)
	return nil, schemas.ListTasksResponse
}

func (s *standIn) describeService() object {
	service := object{
		"serviceName": "worker", "status": "ACTIVE", "schedulingStrategy": "REPLICA", "desiredCount": s.desired,
		"runningCount": len(s.active()), "deployments": slices.Repeat([]any{object{"status": "ACTIVE"}}, s.deployments),
	}
	for key, value := range s.service {
		service[key] = value
	}
	return service
}

func (task *fakeTask) arn() string {
	return "arn:aws:ecs:us-east-1:" + awstest.Account + ":task/jobs/" + task.id
}

func (task *fakeTask) desiredStatus() string {
	if task.stopped.IsZero() {
		return "RUNNING"
	}
	return "STOPPED"
}

func (s *standIn) find(name string) *fakeTask {
	return s.tasks[slices.IndexFunc(s.tasks, func(task *fakeTask) bool { return task.id == path.Base(name) })]
}

func (s *standIn) listTasks(in request) object {
	var arns []any
	for _, task := range s.tasks {
		if in.ServiceName == "worker" && task.desiredStatus() == in.DesiredStatus {
			arns = append(arns, task.arn())
		}
	}
	from, _ := strconv.Atoi(in.NextToken)
	if to := from + 100; to < len(arns) {
		return object{"taskArns": arns[from:to], "nextToken": strconv.Itoa(to)}
	}
	return object{"taskArns": arns[from:]}
}

func (s *standIn) describeTask(task *fakeTask) object {
	n := slices.Index(s.tasks, task) + 1
	out := object{
		"taskArn": task.arn(), "lastStatus": task.status, "desiredStatus": task.desiredStatus(), "createdAt": n,
		"containers": []any{object{
			"runtimeId":         fmt.Sprintf("%012x", n) + "abcdef-123",
			"networkInterfaces": []any{object{"privateIpv4Address": fmt.Sprintf("10.0.%d.%d", n/256, n%256)}},
		}},
	}
	for key, at := range map[string]time.Time{"startedAt": task.started, "stoppingAt": task.stopped} {
		if !at.IsZero() {
			out[key] = int(at.Unix())
		}
	}
	for key, word := range map[string]string{"healthStatus": task.health, "stopCode": task.stopCode} {
		if word != "" {
			out[key] = word
		}
	}
	return out
}

func (s *standIn) protection(in request, update bool) object {
	var tasks, failures []any
	for _, name := range in.Tasks {
		task := s.find(name)
		reason := s.failures[task.id]
		others := slices.DeleteFunc(s.active(), func(other *fakeTask) bool { return other == task || !s.protects(other) })
		if len(others) >= s.desired {
			reason = "DEPLOYMENT_BLOCKED"
		}
		switch {
		case !update:
		case !in.ProtectionEnabled:
			task.protected = time.Time{}
		case reason != "":
			failures = append(failures, object{"arn": task.arn(), "reason": reason})
			continue
		case in.ExpiresInMinutes == nil:
			task.protected = s.now.Add(2 * time.Hour)
		default:
			task.protected = s.now.Add(time.Duration(*in.ExpiresInMinutes) * time.Minute)
		}
		state := object{"taskArn": task.arn(), "protectionEnabled": s.protects(task)}
		if s.protects(task) {
			state["expirationDate"] = int(task.protected.Unix())
		}
		tasks = append(tasks, state)
	}
	return object{"protectedTasks": tasks, "failures": failures}
}

// departure returns the path of a value that the schema does not allow, or "".
func departure(value any, schema *smithy.Schema) string {
	var allowed []smithy.ShapeType
	switch value := value.(type) {
	case object:
		allowed = []smithy.ShapeType{smithy.ShapeTypeStructure}
		for key, member := range value {
			if schema.Member(key) == nil {
				return "." + key
			} else if fault := departure(member, schema.Member(key)); fault != "" {
				return "." + key + fault
			}
		}
	case []any:
		allowed = []smithy.ShapeType{smithy.ShapeTypeList}
		for _, item := range value {
			if fault := departure(item, schema.ListMember()); fault != "" {
				return fault
			}
		}
	case string:
		allowed = []smithy.ShapeType{smithy.ShapeTypeString, smithy.ShapeTypeEnum}
	case int:
		allowed = []smithy.ShapeType{smithy.ShapeTypeInteger, smithy.ShapeTypeTimestamp}
	case bool:
		allowed = []smithy.ShapeType{smithy.ShapeTypeBoolean}
	}
	if !slices.Contains(allowed, schema.Type()) {
		return fmt.Sprintf(" (a %T)", value)
	}
	return ""
}

func TestDeparturesAreFound(t *testing.T) {
	for want, service := range map[string]object{".services.count": {"count": 1}, ".services.desiredCount (a string)": {"desiredCount": "1"}} {
		if got := departure(object{"services": []any{service}}, schemas.DescribeServicesResponse); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
