// Package rabbitread measures the queues of one RabbitMQ virtual host through the
// management API. AMQP itself cannot list queues, nor count unacknowledged messages.
package rabbitread

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/queueset"
	"github.com/spillway/spillway/internal/base/glob"
)

// Options say where the broker is, and what its consumers do with a message.
type Options struct {
	// URL is the application's own, or a list of them for the nodes of one cluster.
	URL, ManagementURL string
	InsecureSkipVerify bool
	// Concurrency is how many messages a consumer works on at once, if it acknowledges
	// each only when it is done. 0 says that running jobs cannot be seen.
	Concurrency int
	// HoldsFutureJobs says that consumers also hold messages that are not due yet, so
	// that nothing follows from the number that is unacknowledged.
	HoldsFutureJobs bool
}

// A Source is an exporter.Source and an io.Closer.
type Source struct {
	opts  Options
	nodes []*node
	// first is the node that a read tries first. It moves on when that one fails.
	first atomic.Int64
}

// New checks the options. It does not connect yet.
func New(opts Options) (exporter.Source, error) {
	s := &Source{opts: opts}
	for _, rawURL := range SplitURLs(opts.URL) {
		a, err := parseAddress(rawURL, strings.TrimSpace(opts.ManagementURL))
		if err != nil {
			return nil, err
		}
		a.tls.skipVerify = a.tls.skipVerify || opts.InsecureSkipVerify
		n, err := newNode(a)
		if err != nil {
			return nil, err
		}
		if s.nodes = append(s.nodes, n); n.vhost != s.nodes[0].vhost {
			return nil, errors.New("url lists brokers with different virtual hosts: want the nodes of one cluster, each with the same")
		}
	}
	return s, nil
}

// Close releases the connections.
func (s *Source) Close() error {
	for _, n := range s.nodes {
		n.client.CloseIdleConnections()
	}
	return nil
}

// Read measures all queues.
func (s *Source) Read(ctx context.Context) (exporter.Snapshot, error) { return s.ReadWatched(ctx, nil) }

// ReadWatched fails for a queue that cannot be counted only if a target watches it, or there is no target.
func (s *Source) ReadWatched(ctx context.Context, watched *glob.Selector) (exporter.Snapshot, error) {
	queues, err := s.askAnyNode(ctx)
	if err != nil {
		return exporter.Snapshot{}, err
	}
	measured, named, now := queueset.New(watched), queueset.New(watched), time.Now()
	named.AddNamed()
	for _, q := range queues {
		if !q.holdsJobs() && named.Find(q.Name) == nil {
			continue
		}
		out := measured.Get(q.Name)
		if err := q.measure(out, s.opts.Concurrency, now); err != nil {
			if watched == nil || watched.Targets() == 0 || len(watched.Watchers(q.Name)) > 0 {
				return exporter.Snapshot{}, fmt.Errorf("the RabbitMQ queue %q cannot be counted: %w", q.Name, err)
			}
			out.LatencyUnknown = true
		}
	}
	sorted, err := measured.Sorted()
	return exporter.Snapshot{Queues: sorted, RunningKnown: s.opts.Concurrency > 0}, err
}

func (s *Source) askAnyNode(ctx context.Context) (queues []*queue, err error) {
	first := int(s.first.Load())
	for i := range s.nodes {
		at := (first + i) % len(s.nodes)
		if queues, err = s.ask(ctx, s.nodes[at]); err == nil {
			return queues, nil
		}
		err = fmt.Errorf("reading RabbitMQ's management API at %s: %w", s.nodes[at].base, err)
		s.first.Store(int64((at + 1) % len(s.nodes)))
		if ctx.Err() != nil {
			break
		}
	}
	return nil, err
}

// ask makes two requests for any number of queues, and a third if it matters how
// their consumers work. The statistics are seconds old, so the queues' own counts are asked too.
func (s *Source) ask(ctx context.Context, n *node) ([]*queue, error) {
	stats, err := list[statistics](ctx, n, "queues", "columns="+statisticsColumns)
	if err != nil {
		return nil, err
	}
	states, err := list[state](ctx, n, "queues", "disable_stats=true&enable_queue_totals=true&columns="+stateColumns)
	if err != nil {
		return nil, err
	}
	queues, byName := join(states, stats)
	needConsumers := s.opts.Concurrency > 0
	for _, q := range queues {
		needConsumers = needConsumers || q.Unacknowledged.value > q.stats.Consumers.value && !s.opts.HoldsFutureJobs
	}
	if !needConsumers {
		return queues, nil
	}
	consumers, err := list[consumer](ctx, n, "consumers", "columns="+consumerColumns)
	for _, c := range consumers {
		if q := byName[c.Queue.Name]; q != nil {
			q.consumers = append(q.consumers, c)
		}
	}
	return queues, err
}

// join also returns a queue that is only in the statistics. That list has every
// queue that is declared, and the other leaves out those on a node that is down.
func join(states []state, stats []statistics) (queues []*queue, byName map[string]*queue) {
	byName = make(map[string]*queue, len(states))
	get := func(id identity) *queue {
		if byName[id.Name] == nil {
			byName[id.Name] = &queue{state: state{identity: id}}
			queues = append(queues, byName[id.Name])
		}
		return byName[id.Name]
	}
	for _, s := range stats {
		get(s.identity).stats = s
	}
	for _, s := range states {
		get(s.identity).state = s
	}
	return queues, byName
}
