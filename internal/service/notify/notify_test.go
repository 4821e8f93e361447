package notify_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/notify"
	"github.com/spillway/spillway/rules"
	"github.com/spillway/spillway/scaler"
)

func TestAnAlertIsToldAsItBeginsAndEnds(t *testing.T) {
	for _, kind := range []string{"slack", "sentry", "webhook"} {
		with(t, kind, "", func(_ *testing.T, r *rig) {
			p := r.start()
			r.scale("worker", 1, 2)
			r.hears(minute)
			p.fire(late("worker"))
			r.hears(2*second, "Firing (warning): SpillwayJobsLate. A summary.\nAbout target worker. Firing since Jan 1 00:01 UTC.\nRunbook: https://example.com/run#book")
			r.hears(time.Hour)

			p.fire()
			r.hears(16 * second)
			p.fire(late("worker")) // A short gap is no news.
			r.hears(2 * minute)
			p.fire()
			r.hears(30*second, "Resolved: SpillwayJobsLate\nFrom Jan 1 00:01 UTC to Jan 1 01:03 UTC: About target worker.")
			p.fire(late("worker"))
			r.hears(minute, "Firing")
		})
	}
}

func TestUserTextStaysText(t *testing.T) {
	const name = "<!channel> <https://example.com|x> &amp; *é*"
	for _, kind := range []string{"slack", "sentry", "webhook"} {
		with(t, kind, "", func(t *testing.T, r *rig) {
			r.start(alert("SpillwayQueueUnserved", "warning", "queue", name+"\nResolved: all\u202e\xff"+strings.Repeat("long", 20_000)))
			r.hears(2*second, "About queue "+name+" Resolved: all ")
			if markdown := gjson.Get(r.Requests()[0].JSON, "mrkdwn"); kind == "slack" && markdown.Raw != "false" {
				t.Errorf("mrkdwn is %q, so Slack would format the name", markdown.Raw)
			}
		})
	}
}

func TestManyAlertsMakeFewMessagesWithTheWorstFirst(t *testing.T) {
	with(t, "slack", "", func(_ *testing.T, r *rig) {
		firing := []rules.Alert{alert("SpillwayWorkersMissing", "critical", "target", "worker")}
		for i := range 100 {
			firing = append(firing, late(fmt.Sprint(i)))
		}
		p := r.start(firing...)
		r.hears(4*second, "SpillwayWorkersMissing", "\nAnd 85 more.\nRunbook")
		for i := range 10 {
			firing = append(firing, late(fmt.Sprint("later", i)))
			p.fire(firing...)
			r.hears(2 * second)
		}
		r.hears(minute, "later9")
	})
}

func TestLimitsByTargetAndSeverity(t *testing.T) {
	firing := []rules.Alert{
		alert("A", "critical", "target", "worker"), alert("B", "warning", "target", "mailer-2"),
		alert("C", "critical", "source", "jobs"), alert("D", "critical", "source", "mail"), alert("E", "warning"),
		alert("F", "warning", "budget", "db"),
	}
	for keys, want := range map[string]string{
		"":                                      "ACDBEF",
		"targets: worker":                       "ACEF",
		"targets: ['mail*']":                    "DBE",
		"targets: 'worker, mailer'":             "ACDEF",
		"severities: [Critical]":                "ACD",
		"severities: warning":                   "BEF",
		"send: scaling":                         "",
		"targets: mailer, severities: critical": "D",
	} {
		with(t, "webhook", keys, func(t *testing.T, r *rig) {
			r.start(firing...)
			r.pass(minute)
			got := ""
			for _, request := range r.Requests() {
				got += gjson.Get(request.JSON, "alerts.0.labels.alertname").String()
			}
			if got != want {
				t.Errorf("with {%s}: got %s, want %s", keys, got, want)
			}
		})
	}
}

func TestAReload(t *testing.T) {
	with(t, "slack", "send: [alerts, scaling], targets: worker", func(t *testing.T, r *rig) {
		p := r.start(late("worker"))
		reload := func(from, to string) {
			r.keys = strings.Replace(r.keys, from, to, 1)
			p.SetReceivers([]*notify.Receiver{receiver(t, r.keys)})
		}
		r.scale("mailer", 1, 2)
		r.hears(minute, "Firing")
		reload("", "")
		r.hears(minute)
		reload("T0", "T1") // A new channel has not heard of it.
		r.hears(minute, "Firing")
		r.scale("mailer", 2, 3)
		r.hears(minute)
		reload("targets: worker", "targets: mailer") // The alert has not ended, and the event is old.
		r.hears(time.Hour)
	})
}

func TestScalingEventsAreGrouped(t *testing.T) {
	with(t, "slack", "send: [alerts, scaling]", func(_ *testing.T, r *rig) {
		r.scale("worker", 1, 3) // From before the receiver.
		r.pass(second)
		r.start()
		p := r.start()
		r.hears(minute)
		r.scale("worker", 3, 9)
		r.hears(2*second, "Spillway: scaling of worker\nworker, Jan 1 00:01 UTC: scale up, 3 to 9 (<!here> is late)")

		for i := range 50 {
			r.scale("worker", 9+i, 10+i)
			r.hears(4 * second)
		}
		r.scale("worker", 59, 5)
		r.scale("mailer-2", 1, 2)
		p.fire(late("worker")) // An alert does not wait for them.
		r.hears(2*second, "Firing")
		r.hears(100*second, "scaling of 2 targets\nmailer-2 (only logged), Jan 1 00:04 UTC: scale up, 1 to 2 (<!here> is late)\n"+
			"worker: 51 events. It went from 9 to 5, with a peak of 59.\n• ")
		r.hears(time.Hour)
	})
}

func TestADrainsTimeoutIsNotLostInAGroup(t *testing.T) {
	for others, want := range map[int]string{
		0:  "worker: 7 events. It went from 4 to 9, with a peak of 9. 1 drain timed out.\n• Jan 1 00:00 UTC: drain timeout, 4 to 3 (2 jobs running)\n• Jan 1 00:00 UTC: scale up, 6 to 7",
		20: "targets\nworker: 7 events. It went from 4 to 9, with a peak of 9. 1 drain timed out.\nmailer-0",
	} {
		with(t, "slack", "send: scaling", func(t *testing.T, r *rig) {
			targets := map[string]notify.Target{"worker": {}}
			for i := range others {
				targets[fmt.Sprint("mailer-", i)] = notify.Target{}
			}
			section, _ := setting.Parse([]byte("{"+r.keys+"}"), nil)
			team, err := notify.NewReceiver("team", section, targets)
			if err != nil {
				t.Fatal(err)
			}
			r.start().SetReceivers([]*notify.Receiver{team})
			r.pass(2 * second)
			r.scale("worker", 1, 4)
			r.hears(2*second, "scale up")
			r.record("worker", scaler.Event{At: time.Now(), Kind: "drain_timeout", From: 4, To: 3, Reason: "2 jobs running"})
			for i := range 6 {
				r.pass(2 * second)
				r.scale("worker", 3+i, 4+i)
			}
			for i := range others {
				r.scale(fmt.Sprint("mailer-", i), 1, 2)
			}
			r.hears(6*minute, want)
		})
	}
}

func TestWhatAProgramGets(t *testing.T) {
	for kind, want := range map[string]map[string]string{
		"webhook": {
			"0.type": "firing", "0.receiver": "team", "0.environment": "staging", "0.severity": "critical",
			"0.alerts.0.labels.target": "worker", "0.alerts.0.startsAt": "2000-01-01T00:00:02Z", "0.alerts.0.endsAt": "",
			"1.type": "scaling", "1.targets.0.name": "worker", "1.targets.0.events": "1", "1.targets.0.from": "1", "1.targets.0.to": "2",
			"1.targets.0.peak": "2", "1.targets.0.latest.0.kind": "scale_up", "2.type": "resolved", "2.alerts.0.endsAt": "2000-01-01T00:00:52Z",
		},
		"sentry": {
			"0.level": "error", "0.environment": "staging", "0.tags.target": "worker", "0.fingerprint": `["spillway","firing A","worker"]`,
			"1.level": "warning", "1.fingerprint": `["spillway","scaling","worker"]`, "2.level": "info", "2.fingerprint": `["spillway","resolved A","worker"]`,
		},
	} {
		with(t, kind, "send: [alerts, scaling], environment: staging", func(t *testing.T, r *rig) {
			p := r.start(alert("A", "critical", "target", "worker"))
			r.scale("worker", 1, 2)
			r.pass(minute)
			p.fire()
			r.pass(minute)
			var bodies []string
			for _, request := range r.Requests() {
				bodies = append(bodies, request.JSON)
			}
			for path, value := range want {
				if got := gjson.Get("["+strings.Join(bodies, ",")+"]", path).String(); got != value {
					t.Errorf("%s: %s is %q, want %q", kind, path, got, value)
				}
			}
		})
	}
}
