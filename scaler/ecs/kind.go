package ecs

import (
	"strings"
	"time"

	"github.com/spillway/spillway/internal/base/awsconn"
	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/setting"
)

// Kind describes this kind of provider to Spillway's own commands.
func Kind() kind.Provider { return kind.Provider{Defaults: defaults, Pool: describePool} }

func defaults(s setting.Section, target string, env setting.Env) setting.Section {
	return awsconn.DefaultRegion(s, env).WithDefault("service", setting.Value{Text: target})
}

func describePool(s setting.Section) kind.Pool {
	at, _ := locate(kind.Text(s, "region"), kind.Text(s, "cluster"), kind.Text(s, "service")) // New reports the error.
	return kind.Pool{
		Name: strings.Trim(at.cluster+"/"+at.service, "/"),
		// The routine reads leave room in the quotas for changes and drains.
		RateLimits:  []kind.RateLimit{{Scope: "ecs/" + at.region, Interval: 250 * time.Millisecond}},
		HealthLimit: kind.RateLimit{Scope: "ecs/" + at.region, Interval: time.Second},
	}
}
