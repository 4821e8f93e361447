package config

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/notify"
)

const sentryKind = "sentry"

// Receivers returns those of the notifications. Like State, it is not for an exporter,
// which need not be given their URLs.
func (c *Config) Receivers() ([]*notify.Receiver, error) {
	targets := make(map[string]notify.Target, len(c.Targets))
	for _, t := range c.Targets {
		target := notify.Target{Source: t.Source, LogsOnly: t.Provider.LogsOnly}
		for _, b := range t.Budgets {
			target.Budgets = append(target.Budgets, b.Name)
		}
		targets[t.Name] = target
	}
	receivers := make([]*notify.Receiver, len(c.notifications))
	for i, e := range c.notifications {
		kind, err := e.Text("kind")
		if err != nil {
			return nil, err
		}
		if setting.Word(kind) == sentryKind {
			e.Section = e.WithDefault("url", c.env.First("SENTRY_DSN")).WithDefault("environment", c.env.First("SENTRY_ENVIRONMENT"))
		}
		if receivers[i], err = notify.NewReceiver(e.Key, e.Section, targets); err != nil {
			return nil, err
		}
	}
	return receivers, nil
}

// ReceiverSettings returns the sections from which Receivers are made.
func (c *Config) ReceiverSettings() []setting.Entry { return c.notifications }

func (c *Config) parseNotifications(s setting.Section) (err error) {
	c.notifications, err = named(s, func(e setting.Entry) (setting.Entry, error) {
		if setting.Word(e.Key) == "kind" {
			return e, e.Wrap(errors.New("a receiver needs a name, as in notifications: {team: {kind: slack, url: …}}"))
		}
		return e, nil
	})
	return err
}

// addSentryHandler does the job of WebhookDB's handler of that name, which is its default
// one. These variables are the app's too, so a fault in them does not stop the scaling.
func (c *Config) addSentryHandler() {
	asked := slices.Contains(handlers(c.env), sentryKind)
	if !asked && (c.env.Get("AUTOSCALER_HANDLERS") != "" || c.env.Get("SENTRY_DSN") == "") {
		return
	}
	handler := setting.Section{}.WithDefault("kind", setting.Value{Text: sentryKind}).
		WithDefault("send", setting.Value{Text: "alerts, scaling"}).
		WithDefault("group_interval", c.env.First("AUTOSCALER_SENTRY_ALERT_INTERVAL").Or("180"))
	c.notifications = []setting.Entry{{Key: sentryKind, Section: handler}}
	if _, err := c.Receivers(); err != nil {
		c.notifications, c.Warnings = nil, append(c.Warnings, fmt.Sprintf("Nothing is sent to Sentry: %v", err))
	}
}
