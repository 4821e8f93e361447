package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/spillway/spillway/exporter"
)

const (
	noCommit = -1
	// ListOffsets takes these in place of a time.
	logEnd, logStart = -1, -2
)

// A partitionID differs for a topic that is deleted and made again, from Kafka 2.8 on.
type partitionID struct {
	topic   string
	topicID [16]byte
	number  int32
}

func (id partitionID) String() string {
	return fmt.Sprintf("partition %d of the topic %q", id.number, id.topic)
}

// A partition is filled in step by step during one read.
type partition struct {
	partitionID
	leader    int32
	committed int64
	// The records from start and before end can be consumed. An open transaction holds end
	// below highWatermark.
	start, end, highWatermark int64
	position                  int64
	head                      head
}

// readCommits returns the group's offsets by topic and partition.
func (s *source) readCommits(ctx context.Context) (map[string]map[int32]int64, error) {
	offsets, err := kadm.NewClient(s.client).FetchOffsets(ctx, s.group)
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, err
	}
	commits := map[string]map[int32]int64{}
	for topic, partitions := range offsets {
		for number, offset := range partitions {
			if offset.Err != nil {
				return nil, fmt.Errorf("%s: %w", partitionID{topic: topic, number: number}, offset.Err)
			} else if offset.At < 0 {
				continue
			}
			if commits[topic] == nil {
				commits[topic] = map[int32]int64{}
			}
			commits[topic][number] = offset.At
		}
	}
	return commits, nil
}

// findPartitions returns those of each topic, with their leaders and commits.
func (s *source) findPartitions(ctx context.Context, named []string, commits map[string]map[int32]int64) ([][]*partition, error) {
	names := slices.Clone(named)
	if len(s.topics) == 0 {
		names = slices.AppendSeq(names, maps.Keys(commits))
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) == 0 {
		return nil, fmt.Errorf("the Kafka group %q has no committed offset, so its topics are not known: check group, or set topics", s.group)
	} else if len(names) > exporter.MaxQueues {
		return nil, exporter.ErrTooManyQueues
	}
	request := kmsg.NewPtrMetadataRequest() // It does not let the broker create topics.
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	reply, err := request.RequestWith(ctx, s.client)
	if err != nil {
		return nil, fmt.Errorf("look up the Kafka topics: %w", err)
	}
	byName := map[string]kmsg.MetadataResponseTopic{}
	for _, topic := range reply.Topics {
		if topic.Topic != nil {
			byName[*topic.Topic] = topic
		}
	}
	var topics [][]*partition
	for _, name := range names {
		partitions, err := partitionsOf(byName[name], commits[name])
		if errors.Is(err, kerr.UnknownTopicOrPartition) && !slices.Contains(named, name) {
			// Commits can outlive their topic. But a broker that has just started may not know it yet.
			err = fmt.Errorf("%w If it was deleted, set topics", err)
		}
		if err != nil {
			return nil, fmt.Errorf("look up the Kafka topic %q: %w", name, err)
		}
		topics = append(topics, partitions)
	}
	return topics, nil
}

func partitionsOf(topic kmsg.MetadataResponseTopic, commits map[int32]int64) (partitions []*partition, err error) {
	if err := kerr.ErrorForCode(topic.ErrorCode); err != nil {
		return nil, err
	} else if len(topic.Partitions) == 0 {
		return nil, errors.New("the broker lists no partition")
	}
	for _, listed := range topic.Partitions {
		// A partition's other errors are about its followers.
		if listed.Leader < 0 {
			return nil, fmt.Errorf("partition %d: %w", listed.Partition, kerr.LeaderNotAvailable)
		}
		p := &partition{partitionID: partitionID{*topic.Topic, topic.TopicID, listed.Partition}, leader: listed.Leader, committed: noCommit}
		if offset, ok := commits[p.number]; ok {
			p.committed = offset
		}
		partitions = append(partitions, p)
	}
	return partitions, nil
}

// eachLeader calls ask at once for each broker, with the partitions that it leads.
func eachLeader(ctx context.Context, partitions []*partition, ask func(context.Context, []*partition) error) error {
	byLeader := map[int32][]*partition{}
	for _, p := range partitions {
		byLeader[p.leader] = append(byLeader[p.leader], p)
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, led := range byLeader {
		group.Go(func() error { return ask(ctx, led) })
	}
	return group.Wait()
}

// readBounds reads start, end and highWatermark in that order, in which they can only rise.
func (s *source) readBounds(ctx context.Context, partitions []*partition) error {
	return eachLeader(ctx, partitions, func(ctx context.Context, led []*partition) error {
		if err := s.listOffsets(ctx, led, logStart, readUncommitted, func(p *partition, at int64) { p.start = at }); err != nil {
			return err
		}
		err := s.listOffsets(ctx, led, logEnd, s.isolation, func(p *partition, at int64) { p.end, p.highWatermark = at, at })
		if err != nil || !slices.ContainsFunc(led, func(p *partition) bool { return p.committed > p.end }) {
			return err // The high watermark only serves to judge a commit that is past the end.
		}
		return s.listOffsets(ctx, led, logEnd, readUncommitted, func(p *partition, at int64) { p.highWatermark = at })
	})
}

// listOffsets asks one leader. Its partitions are in order of topic.
func (s *source) listOffsets(ctx context.Context, led []*partition, which int64, level isolation, set func(*partition, int64)) error {
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = int8(level)
	for i, p := range led {
		if i == 0 || led[i-1].topic != p.topic {
			request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: p.topic})
		}
		asked, topic := kmsg.NewListOffsetsRequestTopicPartition(), &request.Topics[len(request.Topics)-1]
		asked.Partition, asked.Timestamp = p.number, which
		topic.Partitions = append(topic.Partitions, asked)
	}
	reply, err := s.client.Broker(int(led[0].leader)).RetriableRequest(ctx, request)
	if err != nil {
		return fmt.Errorf("ask the Kafka broker %d for offsets: %w", led[0].leader, err)
	}
	answers := map[partitionID]kmsg.ListOffsetsResponseTopicPartition{}
	for _, topic := range reply.(*kmsg.ListOffsetsResponse).Topics {
		for _, answer := range topic.Partitions {
			answers[partitionID{topic: topic.Topic, number: answer.Partition}] = answer
		}
	}
	for _, p := range led {
		answer, answered := answers[partitionID{topic: p.topic, number: p.number}]
		if err := kerr.ErrorForCode(answer.ErrorCode); err != nil {
			return fmt.Errorf("read the offsets of %s: %w", p, err)
		} else if !answered || answer.Offset < 0 {
			return fmt.Errorf("the Kafka broker %d gave no offset for %s", p.leader, p)
		}
		set(p, answer.Offset)
	}
	return nil
}
