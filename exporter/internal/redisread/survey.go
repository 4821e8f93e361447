package redisread

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/internal/base/kind"
)

// A Layout says which job system keeps its keys under which prefix.
type Layout struct {
	Kind   string
	Prefix string
}

// The values of Layout.Kind.
const (
	Sidekiq = "sidekiq"
	RQ      = "rq"
	BullMQ  = "bullmq"
	Resque  = "resque"
)

// BullMQMark is a field that BullMQ writes to the meta hash of every queue.
const BullMQMark = "opts.maxLenEvents"

// maxLayouts is how many layouts an error names.
const maxLayouts = 3

// String gives the settings that read the layout.
func (l Layout) String() string {
	switch {
	case l.Kind == Sidekiq && l.Prefix == "":
		return "kind: sidekiq with no namespace"
	case l.Kind == Sidekiq, l.Kind == Resque:
		return fmt.Sprintf("kind: %s with namespace: %q", l.Kind, l.Prefix)
	case l.Kind == BullMQ:
		return fmt.Sprintf("kind: bullmq with prefix: %q", l.Prefix)
	}
	return "kind: " + l.Kind
}

// ConfirmEmpty is for a source that found no trace of its own layout. It returns
// an error if the database holds another, since the settings are then likely
// wrong and an empty snapshot would hide a backlog.
func (c *Conn) ConfirmEmpty(ctx context.Context, own Layout) error {
	found, err := c.survey.Result(ctx)
	if redis.IsPermissionError(err) || redis.HasErrorPrefix(err, "unknown command") {
		return nil // The source's own keys were readable, and it needs no more.
	}
	if err != nil {
		return err
	}
	var others []string
	var instead []kind.Setting
	for _, layout := range found {
		if layout != own {
			others = append(others, layout.String())
		}
		if key := prefixKey(layout.Kind); layout != own && layout.Kind == own.Kind {
			instead = append(instead, kind.Literal(key, layout.Prefix))
		}
	}
	if len(others) == 0 {
		return nil
	}
	err = fmt.Errorf("this Redis has no queues for %s, but it has queues for %s; correct the source or, if it is right, enqueue its first job",
		own, strings.Join(others, " and for "))
	return &kind.AbsentError{Err: err, Instead: instead}
}

// prefixKey is the setting that holds a Layout's prefix.
func prefixKey(system string) string {
	if system == Sidekiq || system == Resque {
		return "namespace"
	}
	return "prefix"
}

func newSurvey(c *Conn) *Scan[[]Layout] {
	return NewScan(c, ScanOptions[[]Layout]{
		Match: "*[ue][et][sa]", // SCAN takes one pattern. This fits both "queues" and "meta".
		Add:   c.identify,
		Pages: 1,
		Now:   time.Now,
	})
}

// identify adds the layouts that the keys belong to. A name alone proves little
// where an application keeps its cache too, so it looks at what the keys hold.
func (c *Conn) identify(ctx context.Context, found []Layout, keys []string) ([]Layout, error) {
	samples := map[string]*redis.StringCmd{} // A member of each registry, by the key's prefix.
	err := c.Trip(ctx, func(p redis.Pipeliner) {
		for _, key := range keys {
			if key == "queues" || strings.HasSuffix(key, ":queues") {
				samples[strings.TrimSuffix(key, "queues")] = p.SRandMember(ctx, key)
			}
		}
	})
	if err != nil {
		return nil, err
	}

	type suspect struct {
		Layout
		proven func() bool
	}
	var suspects []suspect
	err = c.Trip(ctx, func(p redis.Pipeliner) {
		for prefix, sample := range samples {
			switch {
			case prefix == "rq:" && strings.HasPrefix(sample.Val(), "rq:queue:"):
				suspects = append(suspects, suspect{Layout{Kind: RQ}, func() bool { return true }})
			case sample.Err() == nil:
				traces := p.Exists(ctx, prefix+"queue:"+sample.Val(), prefix+"processes", prefix+"stat:processed")
				// Resque names its queues and its count as Sidekiq does.
				own := p.Exists(ctx, prefix+"workers:heartbeat", prefix+"delayed_queue_schedule")
				isResque := func() bool { return own.Val() > 0 || traces.Val() > 0 && strings.HasPrefix(prefix, "resque:") }
				namespace := strings.TrimSuffix(prefix, ":")
				suspects = append(suspects, suspect{Layout{Resque, namespace}, isResque},
					suspect{Layout{Sidekiq, namespace}, func() bool { return traces.Val() > 0 && !isResque() }})
			}
		}
		for _, key := range keys {
			queue, isMeta := strings.CutSuffix(key, ":meta")
			if end := strings.LastIndexByte(queue, ':'); isMeta && end > 0 {
				suspects = append(suspects, suspect{Layout{BullMQ, queue[:end]}, p.HExists(ctx, key, BullMQMark).Val})
			}
		}
	})
	if err != nil {
		return nil, err
	}
	for _, s := range suspects {
		if len(found) < maxLayouts && s.proven() && !slices.Contains(found, s.Layout) {
			found = append(found, s.Layout)
		}
	}
	slices.SortFunc(found, func(a, b Layout) int { return strings.Compare(a.String(), b.String()) })
	return found, nil
}
