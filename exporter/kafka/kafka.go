// Package kafka reads the lag of one Kafka consumer group, with a queue for each topic.
// It never joins the group or commits, and keeps no payload.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/glob"
	"github.com/spillway/spillway/internal/base/setting"
)

// Config holds the settings of the kind "kafka".
type Config struct {
	// Brokers are the host:port of one or more.
	Brokers []string `yaml:"brokers"`
	// Group is the consumer group whose lag is read.
	Group string `yaml:"group"`
	// Topics default to those in which the group has committed an offset.
	Topics []string `yaml:"topics"`
	// OffsetReset is where the consumers start without a commit: "earliest" or "latest".
	OffsetReset string `yaml:"offset_reset"`
	// IsolationLevel is the consumers': "read_committed", the default, or "read_uncommitted".
	IsolationLevel string `yaml:"isolation_level"`
	// IgnoreTimestamps has the wait estimated, for records that carry the time of some event.
	IgnoreTimestamps bool `yaml:"ignore_timestamps"`

	// TLS is implied by the settings that follow it.
	TLS bool `yaml:"tls"`
	// TLSCA is the brokers' certificate authority, as PEM text or a path.
	TLSCA string `yaml:"tls_ca"`
	// TLSCert and TLSKey are the client's certificate and its key, each as PEM text or a path.
	TLSCert string `yaml:"tls_cert"`
	TLSKey  string `yaml:"tls_key"`
	// InsecureSkipVerify accepts any TLS certificate.
	InsecureSkipVerify bool `yaml:"insecure_skip_verify"`

	// SASL is "plain", "scram-sha-256" or "scram-sha-512".
	SASL string `yaml:"sasl"`
	// Username and Password are for SASL.
	Username string `yaml:"username"`
	Password string `yaml:"password"`
}

const (
	earliest = "earliest"
	latest   = "latest"
)

// maxSkew is how far ahead a timestamp may be. A producer whose clock or time zone is
// further off would hide a wait of as much.
const maxSkew = 10 * time.Second

// An isolation is an isolation level as the protocol numbers it.
type isolation int8

const (
	readUncommitted isolation = iota
	readCommitted
)

type source struct {
	client           *kgo.Client
	group            string
	topics           []string
	offsetReset      string
	isolation        isolation
	ignoreTimestamps bool
	now              func() time.Time

	// heads are those of the last read. The map does not change once it is stored.
	heads atomic.Pointer[map[partitionID]head]
}

// New returns a Source, which is also an io.Closer. It does not connect.
func New(cfg Config) (exporter.Source, error) {
	s := &source{
		group: cfg.Group, topics: items(cfg.Topics), offsetReset: setting.Word(cfg.OffsetReset),
		ignoreTimestamps: cfg.IgnoreTimestamps, now: time.Now,
	}
	s.heads.Store(&map[partitionID]head{})
	if s.group == "" {
		return nil, errors.New("group is empty: want the group.id of the consumers")
	}
	if i := slices.IndexFunc(s.topics, glob.IsPattern); i >= 0 {
		return nil, setting.Invalid("topics", s.topics[i], "a topic's name; without topics, all that the group has commits in are read")
	}
	if !slices.Contains([]string{"", earliest, latest}, s.offsetReset) {
		return nil, setting.Invalid("offset_reset", cfg.OffsetReset, "earliest or latest, as the consumers' auto.offset.reset")
	}
	switch setting.Word(cfg.IsolationLevel) {
	case "", "read_committed":
		s.isolation = readCommitted
	case "read_uncommitted":
		s.isolation = readUncommitted
	default:
		return nil, setting.Invalid("isolation_level", cfg.IsolationLevel, "read_committed or read_uncommitted")
	}
	var err error
	if s.client, err = newClient(cfg); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *source) Close() error {
	s.client.Close()
	return nil
}

func (s *source) Read(ctx context.Context) (exporter.Snapshot, error) {
	return s.ReadWatched(ctx, &glob.Selector{})
}

// ReadWatched also reads the topics that a target names, which would otherwise pass for empty.
func (s *source) ReadWatched(ctx context.Context, watched *glob.Selector) (exporter.Snapshot, error) {
	named := slices.AppendSeq(slices.Clone(s.topics), watched.Named())
	topics, err := s.readTopics(ctx, named)
	if kerr.IsRetriable(err) { // As when a leader moved in mid-read.
		topics, err = s.readTopics(ctx, named)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("%w: a broker also hangs up if tls, sasl or the password is wrong", err)
	}
	if err != nil {
		return exporter.Snapshot{}, err
	}
	var snapshot exporter.Snapshot
	for _, partitions := range topics {
		snapshot.Queues = append(snapshot.Queues, s.queueOf(partitions, s.now()))
	}
	slices.SortFunc(snapshot.Queues, func(a, b exporter.Queue) int { return cmp.Compare(a.Name, b.Name) })
	return snapshot, nil
}

// readTopics returns the partitions of each topic. The commits are read first, so that
// none is ahead of the end that is read after it.
func (s *source) readTopics(ctx context.Context, named []string) ([][]*partition, error) {
	commits, err := s.readCommits(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the offsets of the Kafka group %q: %w", s.group, err)
	}
	topics, err := s.findPartitions(ctx, named, commits)
	if err != nil {
		return nil, err
	}
	all := slices.Concat(topics...)
	if err := s.readBounds(ctx, all); err != nil {
		return nil, err
	}
	for _, p := range all {
		if p.position, err = s.positionOf(p, len(commits) > 0); err != nil {
			return nil, err
		}
	}
	return topics, s.findHeads(ctx, all)
}

// positionOf returns the offset from which a consumer of the group would go on.
func (s *source) positionOf(p *partition, groupHasCommits bool) (int64, error) {
	switch {
	case p.committed >= 0 && p.committed <= p.highWatermark:
		// Retention may have deleted the committed position. The group is then behind by all that is left.
		return max(p.committed, p.start), nil
	case p.start >= p.end, s.offsetReset == earliest:
		return p.start, nil
	case s.offsetReset == latest && groupHasCommits:
		return p.end, nil
	case s.offsetReset == latest:
		// A misspelt group, or one whose commits have expired, would have no lag for good.
		return 0, fmt.Errorf("the Kafka group %q has no committed offset, so its lag is not known: check group, or wait for its first commit", s.group)
	}
	return 0, fmt.Errorf("the Kafka group %q has no usable commit in %s, which holds records: check group, and set offset_reset to earliest or latest, as the consumers' auto.offset.reset", s.group, p)
}

func (s *source) queueOf(partitions []*partition, now time.Time) exporter.Queue {
	q := exporter.Queue{Name: partitions[0].topic, MaxConsumers: len(partitions), ProcessedKnown: true}
	var longestUnstamped time.Time
	for _, p := range partitions {
		q.Processed += p.head.offset
		if p.head.offset >= p.end {
			continue
		}
		q.Jobs += p.end - p.head.offset
		since := p.head.timestamp
		if s.ignoreTimestamps || since.Year() < 2000 || since.After(p.head.foundAt.Add(maxSkew)) {
			// The partition that has stood still for longest speaks for the topic.
			if since = p.head.foundAt; !q.EstimateLatency || since.Before(longestUnstamped) {
				q.EstimateLatency, q.Head, longestUnstamped = true, fmt.Sprintf("%d@%d", p.number, p.head.offset), since
			}
		}
		q.Latency = max(q.Latency, now.Sub(since))
	}
	return q
}
