package rabbitmq_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/rabbittest"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/exporter/rabbitmq"
	"github.com/spillway/spillway/internal/testenv"
)

func open(t testing.TB, cfg rabbitmq.Config) exporter.Source {
	t.Helper()
	src, err := rabbitmq.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return sourcetest.Closing(t, src)
}

// A host is a virtual host whose new queues have one type.
type host struct {
	*rabbittest.VHost
	t         testing.TB
	queueType string
	published map[string]int64
}

func newHost(t testing.TB, b *rabbittest.Broker, queueType string) *host {
	return &host{b.VHost(t), t, queueType, map[string]int64{}}
}

func (h *host) open(concurrency int) exporter.Source {
	return open(h.t, rabbitmq.Config{URL: h.ReaderURL, ManagementURL: "http://" + h.API, Concurrency: concurrency})
}

// declare adds a queue. Any further arguments are JSON, after a comma.
func (h *host) declare(queue, arguments string) {
	h.Do(http.MethodPut, h.Queue(queue), fmt.Sprintf(`{"durable":true,"arguments":{"x-queue-type":%q%s}}`, h.queueType, arguments))
	h.published[queue] = 0
}

func (h *host) publish(queue string, n int, properties string) {
	if _, declared := h.published[queue]; !declared {
		h.declare(queue, "")
	}
	for range n {
		h.Do(http.MethodPost, "exchanges/"+h.Path+"/amq.default/publish",
			fmt.Sprintf(`{"routing_key":%q,"payload":%q,"payload_encoding":"string","properties":{%s}}`, queue, sourcetest.Payload, properties))
		h.published[queue]++
	}
}

// client runs an action of the script, which lasts until the test ends.
func (h *host) client(action, queue string, n int) *testenv.Process {
	p := testenv.Start(h.t, exec.Command(testenv.Need(h.t, "/usr/bin/python3"), "testdata/client.py", h.URL, action, queue, fmt.Sprint(n)))
	testenv.Eventually(h.t, 10*time.Minute, "the client", func() bool { return p.Output() != "" })
	if !strings.HasPrefix(p.Output(), "ok") {
		h.t.Fatal("the client failed")
	}
	return p
}

func (h *host) await(src exporter.Source, jobs, running int64) exporter.Snapshot {
	h.t.Helper()
	return rabbittest.Await(h.t, src, "mail", fmt.Sprint(jobs, " jobs and ", running, " running"), func(q exporter.Queue) bool {
		return q.Jobs == jobs && q.RunningJobs == running
	})
}

func stamp(age time.Duration) string { return fmt.Sprint(`"timestamp":`, time.Now().Add(-age).Unix()) }

func TestRealBroker(t *testing.T) {
	b := rabbittest.Start(t)
	for _, queueType := range []string{"classic", "quorum"} {
		t.Run(queueType, func(t *testing.T) {
			t.Parallel()
			t.Run("contract", func(t *testing.T) {
				sourcetest.Run(t, func(t *testing.T) sourcetest.Harness { return harness(newHost(t, b, queueType)) })
			})
			t.Run("held messages", func(t *testing.T) { heldMessages(t, newHost(t, b, queueType)) })
		})
	}
	for name, run := range map[string]func(*testing.T, *host){
		"timestamps": timestamps, "no prefetch limit": noPrefetchLimit, "automatic acknowledgement": automaticAcknowledgement,
		"special queues": specialQueues, "connections": connections, "messages stay as they are": messagesStay,
		"scales": func(t *testing.T, h *host) {
			h.Scales(t, "rabbitmq", "CLOUDAMQP_URL", func() { h.publish("mail", 40, "") })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, newHost(t, b, "classic"))
		})
	}
}

func harness(h *host) sourcetest.Harness {
	jobs := h.Harness(func(url, api string) exporter.Source { return open(h.t, rabbitmq.Config{URL: url, ManagementURL: api}) })
	watcher := h.open(0)
	jobs.Ready = func(queue string, _ time.Duration) {
		h.publish(queue, 1, "")
		// A quorum queue updates its counts on a timer.
		rabbittest.Await(h.t, watcher, queue, "the message", func(q exporter.Queue) bool { return q.Jobs == h.published[queue] })
	}
	return jobs
}

func heldMessages(t *testing.T, h *host) {
	blind, seeing := h.open(0), h.open(2)
	h.publish("mail", 8, "")
	consumer := h.client("hold", "mail", 5)
	if h.await(blind, 3, 0).RunningKnown {
		t.Error("running jobs are known, though nothing says when consumers acknowledge")
	}
	if !h.await(seeing, 6, 2).RunningKnown {
		t.Error("running jobs are unknown")
	}
	consumer.Kill()
	h.await(seeing, 8, 0)
}

func noPrefetchLimit(_ *testing.T, h *host) {
	h.publish("mail", 8, "")
	h.client("hold", "mail", 0)
	h.await(h.open(0), 7, 0)
}

func automaticAcknowledgement(t *testing.T, h *host) {
	h.publish("mail", 3, "")
	h.client("take", "mail", 0)
	rabbittest.Await(t, h.open(0), "mail", "three processed jobs", func(q exporter.Queue) bool { return q.Jobs == 0 && q.Processed == 3 })
	seeing := h.open(1)
	testenv.Eventually(t, time.Minute, "the consumer to be refused", func() bool {
		_, err := seeing.Read(t.Context())
		return err != nil && strings.Contains(err.Error(), "remove the setting concurrency")
	})
}

func timestamps(t *testing.T, h *host) {
	src, began := h.open(0), time.Now()
	h.publish("mail", 1, stamp(time.Hour))
	h.publish("mail", 1, stamp(time.Minute))
	h.declare("ranked", `,"x-max-priority":5`)
	h.publish("ranked", 1, stamp(time.Hour)+`,"priority":1`)
	h.publish("ranked", 1, stamp(time.Minute)+`,"priority":5`)
	h.publish("millis", 1, fmt.Sprint(`"timestamp":`, began.Add(-time.Minute).UnixMilli()))
	for _, want := range []exporter.Queue{
		{Name: "mail", Jobs: 2, Latency: time.Hour},
		{Name: "ranked", Jobs: 2, Latency: time.Minute, EstimateLatency: true},
		{Name: "millis", Jobs: 1, Latency: time.Minute},
	} {
		snap := rabbittest.Await(t, src, want.Name, "a timestamp", func(q exporter.Queue) bool { return q.Latency > 0 && q.Latency < want.Latency+30*time.Minute })
		sourcetest.Expect(t, began, sourcetest.Queue(snap, want.Name), want)
	}

	// The broker goes on reporting the hour of the message that is now running.
	h.client("hold", "mail", 1)
	sourcetest.Expect(t, began, sourcetest.Queue(h.await(src, 1, 0), "mail"), exporter.Queue{Name: "mail", Jobs: 1, EstimateLatency: true})
}

func specialQueues(t *testing.T, h *host) {
	h.declare("ordered", `,"x-single-active-consumer":true`)
	h.client("exclusive", "replies", 0)
	h.queueType = "stream"
	h.declare("log", "")
	src := h.open(0)
	if got := sourcetest.Read(t, src).Queues; len(got) != 1 || got[0].Name != "ordered" || got[0].MaxConsumers != 1 {
		t.Errorf("got %+v, want only a queue for one consumer", got)
	}
	sourcetest.Fails(t, sourcetest.Watching(src, "log"), "stream")
}

func connections(t *testing.T, h *host) {
	h.publish("mail", 1, "")
	secure, reader := "https://"+h.SecureAPI, "://spillway:"+sourcetest.Password+"@"
	for _, cfg := range []rabbitmq.Config{
		{URL: h.ReaderURL + "?heartbeat=30&cacertfile=" + h.Certificate, ManagementURL: secure},
		{URL: h.ReaderURL, ManagementURL: secure + "/api/", InsecureSkipVerify: true},
		{URL: "pyamqp://app:wrong@broker/" + h.Path, ManagementURL: "http" + reader + h.API},
		// The first node is down.
		{URL: "http" + reader + testenv.FreeAddr(t) + "/" + h.Path + ";http" + reader + h.API + "/" + h.Path},
	} {
		if got := sourcetest.Queue(sourcetest.Read(t, open(t, cfg)), "mail"); got.Jobs != 1 {
			t.Errorf("%+v gave %+v", cfg, got)
		}
	}
	sourcetest.Fails(t, open(t, rabbitmq.Config{URL: h.ReaderURL, ManagementURL: secure}), "cacertfile")
	sourcetest.Fails(t, open(t, rabbitmq.Config{URL: h.ReaderURL, ManagementURL: "http://" + h.AMQP}), "management_url")
	sourcetest.Fails(t, open(t, rabbitmq.Config{URL: "amqp://spillway:not-" + sourcetest.Password + "@broker/" + h.Path, ManagementURL: "http://" + h.API}), "check the password")
}

func messagesStay(t *testing.T, h *host) {
	h.publish("mail", 1, `"message_id":"first"`)
	h.publish("mail", 1, `"message_id":"second"`)
	h.await(h.open(1), 2, 0)
	next := h.Do(http.MethodPost, h.Queue("mail")+"/get", `{"count":1,"ackmode":"ack_requeue_false","encoding":"auto"}`)
	if !strings.Contains(next, `"first"`) || !strings.Contains(next, `"redelivered":false`) {
		t.Errorf("after a read, the next message is %s", next)
	}
}

// BenchmarkQueueLength reads a queue of a million messages in turns with one of ten.
func BenchmarkQueueLength(b *testing.B) {
	broker := rabbittest.Start(b)
	for _, queueType := range []string{"classic", "quorum"} {
		b.Run(queueType, func(b *testing.B) {
			sourcetest.BenchmarkQueueLength(b, func(jobs int) exporter.Source {
				h := newHost(b, broker, queueType)
				h.declare("mail", "")
				h.client("fill", "mail", jobs)
				src := h.open(0)
				h.await(src, int64(jobs), 0)
				return src
			})
		})
	}
}
