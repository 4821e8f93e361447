package rabbittest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/internal/testenv"
)

// A VHost is a virtual host that one case has to itself.
type VHost struct {
	*Broker
	// Path is its name, escaped for a URL.
	Path string
	// URL is for an application, and ReaderURL for a user with just the rights that the docs ask for.
	URL, ReaderURL string

	t testing.TB
}

// VHost adds an empty virtual host, until the test ends.
func (b *Broker) VHost(t testing.TB) *VHost {
	t.Helper()
	v := &VHost{Broker: b, Path: url.PathEscape(fmt.Sprint("shop/", b.vhosts.Add(1))), t: t}
	v.URL, v.ReaderURL = "amqp://guest:guest@"+b.AMQP+"/"+v.Path, "amqp://spillway:"+sourcetest.Password+"@"+b.AMQP+"/"+v.Path
	v.Do(http.MethodPut, "vhosts/"+v.Path, "")
	t.Cleanup(func() { v.Do(http.MethodDelete, "vhosts/"+v.Path, "") })
	v.Do(http.MethodPut, "permissions/"+v.Path+"/spillway", `{"configure":"^$","write":"^$","read":"^$"}`)
	return v
}

// Do calls the management API as its administrator, which must work.
func (v *VHost) Do(method, path, body string) string {
	v.t.Helper()
	return v.call(v.t, method, path, body)
}

func (b *Broker) call(t testing.TB, method, path, body string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), time.Minute)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, "http://guest:guest@"+b.API+"/api/"+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	reply, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode >= http.StatusMultipleChoices {
		t.Fatalf("%s %s: %s %s %v", method, path, resp.Status, reply, err)
	}
	return string(reply)
}

// Queue returns the API's path for a queue.
func (v *VHost) Queue(name string) string { return "queues/" + v.Path + "/" + url.PathEscape(name) }

// Counts returns the ready and unacknowledged messages of each queue, as text.
func (v *VHost) Counts() string {
	return v.Do(http.MethodGet, "queues/"+v.Path+"?disable_stats=true&enable_queue_totals=true&sort=name&columns=name,messages_ready,messages_unacknowledged", "")
}

// An Opener makes a source of some kind.
type Opener func(url, managementURL string) exporter.Source

// Harness returns the functions that are alike for every kind. The caller adds Ready.
func (v *VHost) Harness(open Opener) sourcetest.Harness {
	api := "http://" + v.API
	return sourcetest.Harness{
		Source: open(v.URL, api), NoEnqueueTime: true, CountsProcessed: true, Dump: v.Counts,
		Take: func(queue string) {
			v.Do(http.MethodPost, v.Queue(queue)+"/get", `{"count":1,"ackmode":"ack_requeue_false","encoding":"auto"}`)
		},
		ReadOnly: func() exporter.Source { return open(v.ReaderURL, api) },
		Denied: func() (exporter.Source, string) {
			v.Do(http.MethodDelete, "permissions/"+v.Path+"/spillway", "")
			return open(v.ReaderURL, api), "access to the virtual host"
		},
		WrongKind: func() (exporter.Source, string) { return open(v.URL+"typo", api), "no virtual host" },
		At:        func(addr string) exporter.Source { return open(v.ReaderURL, "http://"+addr) },
	}
}

// Scales runs the built binary on a source of the named kind, whose URL is in a variable.
// fill adds jobs to the queue "mail".
func (v *VHost) Scales(t *testing.T, kind, variable string, fill func()) {
	link := sourcetest.NewLink(t, v.API)
	sourcetest.Scales(t, sourcetest.Scaling{
		Source: fmt.Sprintf(`{kind: %s, management_url: "http://%s"}`, kind, link.Addr),
		Env:    []string{variable + "=" + v.ReaderURL},
		Fill:   fill,
		Empty:  func() { v.Do(http.MethodDelete, v.Queue("mail")+"/contents", "") },
		Cut:    link.Cut,
	})
}

// Await reads until a queue is as wanted, since the broker's statistics lag. It returns that read.
func Await(t testing.TB, src exporter.Source, queue, what string, wanted func(exporter.Queue) bool) (snap exporter.Snapshot) {
	t.Helper()
	var err error
	defer func() {
		if t.Failed() {
			t.Logf("the last read gave %+v, %v", snap, err)
		}
	}()
	testenv.Eventually(t, time.Minute, what, func() bool {
		if snap, err = src.Read(t.Context()); err == nil && wanted(sourcetest.Queue(snap, queue)) {
			return true
		}
		time.Sleep(100 * time.Millisecond)
		return false
	})
	return snap
}
