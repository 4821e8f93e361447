package sqs

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	api "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/awstest"
)

func open(t testing.TB, endpoint string, queues ...string) exporter.Source {
	t.Helper()
	src, err := New(Config{
		Queues: queues, Region: awstest.Region, EndpointURL: endpoint,
		AccessKeyID: awstest.KeyID, SecretAccessKey: sourcetest.Password,
	})
	if err != nil {
		t.Fatal(err)
	}
	return sourcetest.Closing(t, src)
}

// An account is moto's, as producers and workers use it.
type account struct {
	t        *testing.T
	endpoint string
	client   *api.Client
	urls     map[string]*string
}

// emptyAccount has only the queue "idle".
func emptyAccount(t *testing.T, addr string) *account {
	a := &account{t: t, endpoint: "http://" + addr, urls: map[string]*string{}}
	a.client = api.NewFromConfig(awstest.Config(a.endpoint))
	if status, body := testenv.Request(t, http.MethodPost, a.endpoint+"/moto-api/reset", "", ""); status != http.StatusOK {
		t.Fatal(status, body)
	}
	a.queue("idle")
	return a
}

func (a *account) check(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}

// queue makes the queue if need be, and returns its URL.
func (a *account) queue(name string) *string {
	if a.urls[name] == nil {
		request := &api.CreateQueueInput{QueueName: &name}
		if strings.HasSuffix(name, ".fifo") {
			request.Attributes = map[string]string{"FifoQueue": "true"}
		}
		reply, err := a.client.CreateQueue(a.t.Context(), request)
		a.check(err)
		a.urls[name] = reply.QueueUrl
	}
	return a.urls[name]
}

func (a *account) send(name string, delay time.Duration) {
	request := &api.SendMessageInput{QueueUrl: a.queue(name), MessageBody: aws.String(sourcetest.Payload), DelaySeconds: int32(delay.Seconds())}
	if strings.HasSuffix(name, ".fifo") {
		request.MessageGroupId, request.MessageDeduplicationId = aws.String("customer-1"), aws.String(rand.Text())
	}
	_, err := a.client.SendMessage(a.t.Context(), request)
	a.check(err)
}

func (a *account) receive(name string) types.Message {
	reply, err := a.client.ReceiveMessage(a.t.Context(), &api.ReceiveMessageInput{
		QueueUrl: a.queue(name), VisibilityTimeout: 3600,
		MessageSystemAttributeNames: []types.MessageSystemAttributeName{types.MessageSystemAttributeNameApproximateReceiveCount},
	})
	if a.check(err); len(reply.Messages) != 1 {
		a.t.Fatalf("received %d messages from %s", len(reply.Messages), name)
	}
	return reply.Messages[0]
}

func (a *account) harness() sourcetest.Harness {
	return sourcetest.Harness{
		Source:        open(a.t, a.endpoint, "*"),
		NoEnqueueTime: true, NoRunningAge: true, OddName: "-Odd_name-1.fifo",
		Ready:  func(queue string, _ time.Duration) { a.send(queue, 0) },
		Future: func(queue string, wait time.Duration) { a.send(queue, min(wait, 15*time.Minute)) },
		Running: func(queue string, _ time.Duration) {
			a.send(queue, 0)
			a.receive(queue)
		},
		Finished: func(queue string) {
			a.send(queue, 0)
			_, err := a.client.DeleteMessage(a.t.Context(), &api.DeleteMessageInput{QueueUrl: a.queue(queue), ReceiptHandle: a.receive(queue).ReceiptHandle})
			a.check(err)
		},
		Dump: func() string {
			all := map[string]map[string]string{}
			for name, url := range a.urls {
				reply, err := a.client.GetQueueAttributes(a.t.Context(), &api.GetQueueAttributesInput{QueueUrl: url, AttributeNames: []types.QueueAttributeName{"All"}})
				a.check(err)
				all[name] = reply.Attributes
			}
			return fmt.Sprint(all)
		},
		ReadOnly: func() exporter.Source {
			return open(a.t, a.allowing("GetQueueAttributes", "GetQueueUrl", "ListQueues"), "*")
		},
		Denied: func() (exporter.Source, string) {
			return open(a.t, a.allowing("ListQueues"), "*"), "not authorized to perform: sqs:GetQueueAttributes"
		},
		At: func(addr string) exporter.Source { return open(a.t, "http://"+addr, "mail") },
	}
}

// allowing returns an endpoint that passes only those actions on to moto, as an IAM policy would.
func (a *account) allowing(actions ...string) string {
	return awstest.Allowing(a.t, a.endpoint, "sqs", actions...)
}

func want(t *testing.T, src exporter.Source, queues ...exporter.Queue) {
	t.Helper()
	for i := range queues {
		queues[i].EstimateLatency = true
	}
	if got := sourcetest.Read(t, src).Queues; fmt.Sprint(got) != fmt.Sprint(queues) {
		t.Errorf("\n got %+v\nwant %+v", got, queues)
	}
}

func TestMoto(t *testing.T) {
	addr := awstest.StartMoto(t)
	t.Run("contract", func(t *testing.T) {
		sourcetest.Run(t, func(t *testing.T) sourcetest.Harness { return emptyAccount(t, addr).harness() })
	})
	for name, test := range map[string]func(*testing.T, *account){
		"names, URLs, ARNs and patterns":     findsQueues,
		"a missing queue is an error":        missingQueues,
		"patterns follow the account":        followsAccount,
		"a FIFO queue keeps its messages":    fifo,
		"a dead-letter queue is marked":      deadLetters,
		"a backlog scales the built product": scales,
	} {
		t.Run(name, func(t *testing.T) { test(t, emptyAccount(t, addr)) })
	}
}

func findsQueues(t *testing.T, a *account) {
	for _, name := range []string{"a", "b", "c", "jobs-1", "jobs-22", "targeted"} {
		a.send(name, 0)
	}
	src := open(t, a.endpoint, " a, "+*a.queue("b")+"/", "arn:aws:sqs:us-east-1:"+awstest.Account+":c", "jobs-?", "jobs-1*", "a")
	want(t, sourcetest.Watching(src, "targeted"),
		exporter.Queue{Name: "a", Jobs: 1}, exporter.Queue{Name: "b", Jobs: 1}, exporter.Queue{Name: "c", Jobs: 1},
		exporter.Queue{Name: "jobs-1", Jobs: 1}, exporter.Queue{Name: "targeted", Jobs: 1})
	// A URL needs no other permission.
	want(t, open(t, a.allowing("GetQueueAttributes"), *a.queue("b")), exporter.Queue{Name: "b", Jobs: 1})
}

func missingQueues(t *testing.T, a *account) {
	sourcetest.Fails(t, open(t, a.endpoint, "idle", "mial"), "the SQS queue mial in us-east-1")
	sourcetest.Fails(t, sourcetest.Watching(open(t, a.endpoint, "*"), "mial"), "the SQS queue mial")
	sourcetest.Fails(t, open(t, a.endpoint, "idle", "jobs-*"), `no SQS queue of us-east-1 matches "jobs-*"`)
	sourcetest.Fails(t, open(t, a.endpoint, "https://sqs.eu-west-1.amazonaws.com/"+awstest.Account+"/idle"), "idle in eu-west-1")
}

func followsAccount(t *testing.T, a *account) {
	a.queue("old")
	src, now := open(t, a.endpoint, "*"), time.Now()
	src.(*source).directory.now = func() time.Time { return now }
	want(t, src, exporter.Queue{Name: "idle"}, exporter.Queue{Name: "old"})

	a.queue("new")
	_, err := a.client.DeleteQueue(t.Context(), &api.DeleteQueueInput{QueueUrl: a.queue("old")})
	a.check(err)
	want(t, src, exporter.Queue{Name: "idle"})
	sourcetest.Fails(t, sourcetest.Watching(src, "old"), "the SQS queue old")
	now = now.Add(listFor)
	want(t, src, exporter.Queue{Name: "idle"}, exporter.Queue{Name: "new"})
}

func fifo(t *testing.T, a *account) {
	src := open(t, a.endpoint, "orders.fifo")
	for range 3 {
		a.send("orders.fifo", 0)
	}
	want(t, src, exporter.Queue{Name: "orders.fifo", Jobs: 3})
	if count := a.receive("orders.fifo").Attributes["ApproximateReceiveCount"]; count != "1" {
		t.Errorf("the worker's was receipt number %q", count)
	}
	want(t, src, exporter.Queue{Name: "orders.fifo", Jobs: 2, RunningJobs: 1})
}

func deadLetters(t *testing.T, a *account) {
	a.send("mail-failed", 0)
	policy := `{"deadLetterTargetArn": "arn:aws:sqs:us-east-1:` + awstest.Account + `:mail-failed", "maxReceiveCount": 3}`
	_, err := a.client.SetQueueAttributes(t.Context(), &api.SetQueueAttributesInput{QueueUrl: a.queue("mail"), Attributes: map[string]string{"RedrivePolicy": policy}})
	a.check(err)
	want(t, open(t, a.endpoint, "mail*"), exporter.Queue{Name: "mail"}, exporter.Queue{Name: "mail-failed", Jobs: 1, DeadLetter: true})
}

func scales(t *testing.T, a *account) {
	link := sourcetest.NewLink(t, strings.TrimPrefix(a.endpoint, "http://"))
	sourcetest.Scales(t, sourcetest.Scaling{
		Source: fmt.Sprintf(`{kind: sqs, queues: [mail], endpoint_url: "http://%s"}`, link.Addr),
		Env:    awstest.Env(),
		Fill:   a.harness().Backlog,
		Empty: func() {
			_, err := a.client.PurgeQueue(t.Context(), &api.PurgeQueueInput{QueueUrl: a.queue("mail")})
			a.check(err)
		},
		Cut: link.Cut,
	})
}

// replying returns an endpoint that gives every request the same reply.
func replying(t testing.TB, status int, body string) string {
	awstest.Isolate(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

const mailURL = "https://sqs.us-east-1.amazonaws.com/" + awstest.Account + "/mail"

func TestOddRepliesAreErrors(t *testing.T) {
	for _, tc := range []struct {
		status      int
		body, cause string
	}{
		{200, `{}`, "no count"},
		{200, `{"Attributes": {"ApproximateNumberOfMessages": "0"}}`, "no count in ApproximateNumberOfMessagesNotVisible"},
		{200, `{"Attributes": {"ApproximateNumberOfMessages": "-1", "ApproximateNumberOfMessagesNotVisible": "0"}}`, "no count"},
		{200, `<html>Welcome</html>`, "the SQS queue mail"},
		{400, `{"__type": "com.amazonaws.sqs#RequestThrottled", "message": "Slow down"}`, "RequestThrottled: Slow down"},
		{403, `{"__type": "InvalidSignatureException", "message": "No match.\n\nx-amz-security-token:` + sourcetest.Payload + `"}`, "No match."},
		{503, ``, "503"},
	} {
		sourcetest.Fails(t, open(t, replying(t, tc.status, tc.body), mailURL), tc.cause)
	}
}

func TestTooManyQueuesAreRefused(t *testing.T) {
	// Every page has a token for another, so only the limit ends the list.
	endpoint := replying(t, 200, `{"NextToken": "more", "QueueUrls": [`+strings.Repeat(`"`+mailURL+`",`, 600)+`"x"]}`)
	sourcetest.Fails(t, open(t, endpoint, "m*"), "more than 1000 SQS queues")
}

func TestBadSettings(t *testing.T) {
	mail := []string{"mail"}
	for cause, cfg := range map[string]Config{
		"queues is empty":   {Region: "us-east-1", Queues: []string{" "}},
		"region is not set": {Queues: mail},
		"a region's code":   {Queues: mail, Region: "US East (Ohio)"},
		"name, URL or ARN":  {Queues: []string{"sqs://key:" + sourcetest.Password + "@host/mail"}, Region: "us-east-1"},
		"two entries":       {Queues: []string{mailURL, "arn:aws:sqs:eu-west-1:1:mail"}},
		"want both":         {Queues: []string{mailURL}, SecretAccessKey: sourcetest.Password},
		"want one of them":  {Queues: []string{mailURL}, Profile: "p", AccessKeyID: "k", SecretAccessKey: sourcetest.Password},
		"endpoint_url":      {Queues: []string{mailURL}, EndpointURL: "http://me:" + sourcetest.Password + "@127.0.0.1"},
	} {
		if _, err := New(cfg); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), sourcetest.Password) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestRegionOfURL(t *testing.T) {
	for host, want := range map[string]string{
		"sqs.eu-central-1.amazonaws.com": "eu-central-1", "us-west-2.queue.amazonaws.com": "us-west-2",
		"sqs.cn-north-1.amazonaws.com.cn": "cn-north-1", "sqs-fips.us-gov-west-1.api.aws": "us-gov-west-1", "127.0.0.1:9324": "",
	} {
		if a, err := parseAddress("https://" + host + "/1/mail"); a.region != want || a.name != "mail" || err != nil {
			t.Errorf("%s: got %+v, %v", host, a, err)
		}
	}
}

// BenchmarkRead measures Spillway's side alone. SQS keeps counts, while moto goes through its messages.
func BenchmarkRead(b *testing.B) {
	for _, jobs := range []int64{10, 1_000_000} {
		b.Run(fmt.Sprint(jobs), func(b *testing.B) {
			reply := fmt.Sprintf(`{"Attributes": {"ApproximateNumberOfMessages": "%d", "ApproximateNumberOfMessagesNotVisible": "0"}}`, jobs)
			src := open(b, replying(b, 200, reply), mailURL)
			for b.Loop() {
				if snap, err := src.Read(b.Context()); err != nil || snap.Queues[0].Jobs != jobs {
					b.Fatal(snap, err)
				}
			}
		})
	}
}
