package app_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/service/app"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/notifytest"
)

// notifying configures a receiver with those keys beside the targets, and returns its
// stand-in and the options of "spillway run".
func (s *site) notifying(kind, keys string, targets ...string) (*notifytest.Service, app.Options) {
	service := notifytest.New(s.t, kind)
	s.configure(targets...)
	text, err := os.ReadFile(s.file)
	if err != nil {
		s.t.Fatal(err)
	}
	testenv.WriteFile(s.t, s.dir, "spillway.yml", string(text)+"notifications: {team: {kind: "+kind+", url: '"+service.URL("127.0.0.1:1")+"', "+keys+"}}")
	return service, app.Options{Exporter: true, Scaler: true, Evaluator: app.Embedded, NotifyTransport: service}
}

func (s *site) told(service *notifytest.Service, want ...string) {
	s.t.Helper()
	if got := service.Texts(); !slices.EqualFunc(got, want, strings.Contains) {
		s.t.Errorf("got the messages %q, want %q", got, want)
	}
}

func TestNotifications(t *testing.T) {
	scenario(t, "of crashing workers, from two replicas and through a restart", func(_ *testing.T, s *site) {
		p := s.addPool("w", 3, 5, "default")
		slack, opts := s.notifying("slack", "", "w: policy: {kind: step}")
		first := s.start(opts)
		s.until(second)
		other := s.start(opts)
		s.do(func() {
			p.crashes = true
			p.resize(4, 0)
		})
		s.until(3 * minute)
		s.told(slack, "Firing (critical): SpillwayWorkersMissing")
		first.stop()
		other.stop()
		s.until(4 * minute)
		s.start(opts)
		s.until(7 * minute)
		s.do(func() { p.resize(3, 0) })
		s.until(8 * minute)
		s.told(slack, "The target w lacks 1 of", "Resolved: SpillwayWorkersMissing")
	})

	scenario(t, "of a dead state store", func(t *testing.T, s *site) {
		s.addPool("w", 1, 5, "default")
		slack, opts := s.notifying("slack", "", "w: policy: {kind: step}")
		s.start(opts)
		s.until(10 * second)
		// A file in place of the directory fails every read and write.
		if err := errors.Join(os.Rename(s.dir, s.dir+".away"), os.WriteFile(s.dir, nil, 0o600)); err != nil {
			t.Fatal(err)
		}
		s.until(150 * second)
		s.told(slack, "Firing (critical): SpillwayStateUnavailable")
		if err := errors.Join(os.Remove(s.dir), os.Rename(s.dir+".away", s.dir)); err != nil {
			t.Fatal(err)
		}
		s.until(4 * minute)
		s.told(slack, "Firing", "Resolved: SpillwayStateUnavailable")
	})

	scenario(t, "that hang delay no change, and are reported", func(t *testing.T, s *site) {
		s.addPool("w", 1, 1, "default")
		s.enqueue("default", 2000, minute)
		hook, opts := s.notifying("webhook", "send: scaling", "w: policy: {kind: step, alert_interval: 10s, max_additional_workers: 3}")
		hook.Answer(slices.Repeat([]notifytest.Reply{{}}, 100)...)
		s.spillway = s.start(opts)
		s.reaches("w", 36*second, 4, 4)
		s.until(6 * minute)
		s.alerts("SpillwayNotificationsFailing", "the receiver team")
		if page := s.spillway.get("/api/v1/targets"); !strings.Contains(page, "do not reach the receiver team: it did not answer in time") {
			t.Errorf("the page does not give the error: %s", page)
		}
		hook.Answer()
		s.until(8 * minute)
		s.told(hook, "scale up, 1 to 2", "w: 2 events. It went from 2 to 4")
		stored, err := os.ReadFile(filepath.Join(s.dir, "state.json.notifications"))
		if all := string(stored) + s.log.String() + s.spillway.get("/metrics"); err != nil || strings.Contains(all, notifytest.Secret) {
			t.Errorf("want the URL in no record, log or metric: %v\n%s", err, all)
		}
	})

	scenario(t, "are not sent in a dry run", func(t *testing.T, s *site) {
		s.addPool("w", 1, 1, "default")
		s.enqueue("default", 2000, minute)
		slack, opts := s.notifying("slack", "send: scaling", "w: policy: {kind: step}")
		opts.DryRun = true
		s.spillway = s.start(opts)
		s.until(minute)
		if s.told(slack); !strings.Contains(s.spillway.get("/api/v1/targets"), "No notifications are sent") {
			t.Error("the page does not say so")
		}
	})

	scenario(t, "tell of any alert, though a Prometheus decides", func(_ *testing.T, s *site) {
		s.addPool("w", 1, 1, "default")
		s.enqueue("default", 2000, minute)
		slack, opts := s.notifying("slack", "severities: warning", "w: policy: {kind: rate, min_workers: 1, max_workers: 1}")
		opts.Evaluator = app.External
		s.start(opts)
		s.until(6 * minute)
		s.told(slack, "SpillwayAtMaximumAndLate", "SpillwayJobsLate")
	})

	scenario(t, "from a scaler leave out what only Prometheus can know", func(_ *testing.T, s *site) {
		s.addPool("w", 1, 1, "default")
		slack, opts := s.notifying("slack", "", "w: policy: {kind: step}")
		opts.Exporter, opts.Evaluator = false, app.External
		s.start(opts)
		s.until(7 * minute)
		s.told(slack, "SpillwayPipelineSilent")
	})
}
