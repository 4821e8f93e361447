package rabbitread

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
)

// answering stands in for a broker in states that one real node cannot be kept in.
func answering(states, stats string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("disable_stats") {
			fmt.Fprint(w, states)
		} else {
			fmt.Fprint(w, stats)
		}
	}
}

func open(t *testing.T, url string) exporter.Source {
	t.Helper()
	src, err := New(Options{URL: url})
	if err != nil {
		t.Fatal(err)
	}
	return sourcetest.Closing(t, src)
}

func serve(t *testing.T, handler http.Handler) exporter.Source {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return open(t, server.URL)
}

const (
	zeros   = `"messages_ready":0,"messages_unacknowledged":0`
	healthy = `"type":"quorum","state":"running","leader":"a","members":["a","b","c"],"online":["a","b"],`
)

func TestQueuesThatCannotBeCounted(t *testing.T) {
	for name, tc := range map[string]struct{ state, stats, cause string }{
		"a minority":       {`"type":"quorum","state":"minority",` + zeros, zeros, `"minority"`},
		"a node is down":   {`"type":"classic","state":"down","messages_ready":"","messages_unacknowledged":""`, zeros, `"down"`},
		"no leader":        {`"type":"quorum","state":"running","leader":"","members":["a"],"online":["a"],` + zeros, zeros, "no leader"},
		"half are online":  {`"type":"quorum","state":"running","leader":"a","members":["a","b"],"online":["a"],` + zeros, zeros, "no majority"},
		"zeros by default": {healthy + zeros, `"message_stats":[]`, "no statistics"},
		"no counts at all": {healthy + `"messages_ready":null`, `"consumers":0`, "no statistics"},
		"no answer":        {`"type":"classic"`, zeros, "did not answer"},
	} {
		t.Run(name, func(t *testing.T) {
			src := serve(t, answering(`[{"name":"mail",`+tc.state+`}]`, `[{"name":"mail",`+tc.stats+`}]`))
			sourcetest.Fails(t, src, tc.cause)
			sourcetest.Fails(t, sourcetest.Watching(src, "m*"), tc.cause)
			if got := sourcetest.Queue(sourcetest.Read(t, sourcetest.Watching(src, "reports")), "mail"); !got.LatencyUnknown {
				t.Errorf("unwatched, it reads as %+v", got)
			}
		})
	}
}

// When a node is killed, its queues leave the list of counts, and their statistics stay.
func TestAQueueOnALostNodeIsNotEmpty(t *testing.T) {
	sourcetest.Fails(t, serve(t, answering("[]", `[{"name":"mail",`+zeros+`}]`)), "did not answer")
}

func TestStatisticsThatLag(t *testing.T) {
	const old = `[{"name":"mail","messages_ready":7,"messages_unacknowledged":0,"head_message_timestamp":1700000000}]`
	for state, jobs := range map[string]int64{
		`"type":"classic","state":"running",` + zeros: 0,
		healthy + zeros: 7,
		healthy + `"messages_ready":9,"messages_unacknowledged":0`: 9,
	} {
		got := sourcetest.Queue(sourcetest.Read(t, serve(t, answering(`[{"name":"mail",`+state+`}]`, old))), "mail")
		if got.Jobs != jobs || jobs == 0 && got.Latency > 0 {
			t.Errorf("%s gave %+v, want %d jobs", state, got, jobs)
		}
	}
}

func TestOtherServers(t *testing.T) {
	for _, reply := range []string{"<html>" + sourcetest.Payload, "null", `{"items":[]}`, ""} {
		sourcetest.Fails(t, serve(t, answering(reply, reply)), "not a list of queues")
	}
	sourcetest.Fails(t, serve(t, http.RedirectHandler("/login", http.StatusFound)), "no redirect")
}

func TestManyQueues(t *testing.T) {
	rows := make([]string, exporter.MaxQueues+1)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"name":"q%d","state":"running","messages_ready":1,"messages_unacknowledged":0}`, i)
	}
	src := serve(t, answering("["+strings.Join(rows, ",")+"]", "[]"))
	if _, err := src.Read(t.Context()); !errors.Is(err, exporter.ErrTooManyQueues) {
		t.Errorf("got the error %v", err)
	}
	if got := sourcetest.Read(t, sourcetest.Watching(src, "q7")).Queues; len(got) != 1 || got[0].Jobs != 1 {
		t.Errorf("got %d queues, want only the watched one", len(got))
	}
}

func TestClientCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(answering("[]", "[]"))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	file := sourcetest.SelfSigned(t)
	sourcetest.Fails(t, open(t, server.URL+"?cacertfile="+file), "management API")
	sourcetest.Read(t, open(t, server.URL+"?cacertfile="+file+"&certfile="+file))
}

func TestURLs(t *testing.T) {
	for url, want := range map[string]string{
		"amqp://":                                         "http://localhost:15672 guest:guest /",
		"pyamqp://guest@broker//":                         "http://broker:15672 guest:guest /",
		" AMQP://u:p%40;x@broker:5672/%2F\n":              "http://broker:15672 u:p%40;x /",
		"amqps://u:p@[::1]/shop":                          "https://[::1]:15671 u:p shop",
		"amqp://u:p@broker:5671/":                         "https://broker:15671 u:p /",
		"pyamqp://u:p@broker?ssl=1":                       "https://broker:15671 u:p /",
		"amqp://u:p@fox.rmq.cloudamqp.com/u":              "https://fox.rmq.cloudamqp.com u:p u",
		"amqps://u:p@b-1.mq.us-east-1.on.aws:5671":        "https://b-1.mq.us-east-1.on.aws u:p /",
		"amqp://u:p@one/shop; amqp://u:p@two/shop;":       "http://one:15672 u:p shop",
		"https://u:p@broker:8443/shop?verify=verify_peer": "https://broker:8443 u:p shop",
	} {
		n := open(t, url).(*Source).nodes[0]
		if got := fmt.Sprint(n.base, " ", n.user, " ", n.vhost); got != want {
			t.Errorf("%q gave %q, want %q", url, got, want)
		}
	}

	const user = "amqp://u:" + sourcetest.Password
	for opts, cause := range map[Options]string{
		{}:                                     "url is empty",
		{URL: "broker:5672"}:                   "want amqp://",
		{URL: user + "#@broker"}:               "percent-encode",
		{URL: user + "@broker:5673"}:           "set management_url",
		{URL: user + "@broker?ssl_ciphers=x"}:  "unknown option ssl_ciphers",
		{URL: user + "@broker?cacertfile=/no"}: "TLS options",
		{URL: user + "@a/x;" + user + "@b/y"}:  "different virtual hosts",
		{URL: user + "@broker", ManagementURL: user + "@broker"}: "management_url amqp://xxxxx@broker",
	} {
		if _, err := New(opts); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), sourcetest.Password) {
			t.Errorf("%+v gave the error %v, want %q", opts, err, cause)
		}
	}
}
