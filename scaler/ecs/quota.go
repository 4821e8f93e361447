package ecs

import (
	"context"
	"fmt"
	"time"

	api "github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/spillway/spillway/internal/base/pace"
)

// A quota is what ECS allows an account in each region, for one category of calls.
type quota struct{ burst, perSecond int }

// A category names the calls that share a quota.
type category string

const (
	serviceReads  category = "service reads"
	serviceWrites category = "service writes"
	taskReads     category = "task reads"
	protections   category = "task protection"
)

func (c category) quota() quota {
	switch c {
	case serviceWrites:
		return quota{50, 5}
	case protections:
		return quota{200, 80}
	}
	return quota{100, 20}
}

// SharePacer makes all targets keep to the quotas together.
func (p *provider) SharePacer(pacer *pace.Pacer) { p.pacer = pacer }

// client returns one for a single call, once that may be made. Half of each quota is left
// for the account's deployments, and for other replicas.
func (p *provider) client(ctx context.Context, c category) (*api.Client, error) {
	q := c.quota()
	limit := pace.Limit{Scope: "ecs/" + p.region + "/" + string(c), Interval: 2 * time.Second / time.Duration(q.perSecond), Burst: q.burst / 2}
	if err := p.pacer.Wait(ctx, limit); err != nil {
		return nil, fmt.Errorf("wait for ECS's quota of %s: %w", c, err)
	}
	cfg, err := p.conn.Config(ctx)
	if err != nil {
		return nil, err
	}
	return api.NewFromConfig(cfg), nil
}
