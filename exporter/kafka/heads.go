package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// A partition is first asked for a small piece, which holds a batch of the Java producer's
	// default size, and then for one that holds the largest batch that a broker takes by default.
	// Whatever the limits, a broker sends the first batch of its reply whole.
	smallPiece, largePiece = 16<<10 + 512, 1<<20 + 512
	maxFetchBytes          = 8 << 20
)

// A head is the first record that a consumer would be given in one partition. The offsets
// before it may hold transaction markers or aborted records, or have been compacted away.
type head struct {
	// There is no record from searchedFrom up to offset.
	searchedFrom, offset int64
	// foundAt is when the record at offset was first seen. It is zero until then.
	foundAt, timestamp time.Time
}

func (p *partition) searched() bool { return !p.head.foundAt.IsZero() || p.head.offset >= p.end }

// findHeads fetches only from the partitions whose position has moved since the last read.
// A search that runs out of time is carried on by the next read.
func (s *source) findHeads(ctx context.Context, partitions []*partition) error {
	last := *s.heads.Load()
	for _, p := range partitions {
		known, ok := last[p.partitionID]
		if p.head = known; !ok || p.position < known.searchedFrom || p.position > known.offset || known.offset > p.end {
			p.head = head{searchedFrom: p.position, offset: p.position}
		}
	}
	err := eachLeader(ctx, partitions, func(ctx context.Context, led []*partition) error {
		for piece := int32(smallPiece); ; piece = largePiece {
			if led = slices.DeleteFunc(led, (*partition).searched); len(led) == 0 {
				return nil
			}
			if err := s.fetch(ctx, led, piece); err != nil {
				return err
			}
		}
	})
	next := make(map[partitionID]head, len(partitions))
	for _, p := range partitions {
		next[p.partitionID] = p.head
	}
	s.heads.Store(&next)
	return err
}

// fetch takes the search further in at least one of a leader's partitions, which are in order of topic.
func (s *source) fetch(ctx context.Context, led []*partition, piece int32) error {
	request := kmsg.NewPtrFetchRequest() // It opens no fetch session, and does not wait for records.
	request.IsolationLevel, request.MaxBytes = int8(s.isolation), maxFetchBytes
	// A reply names a topic by its id from version 13 on, and by its name before.
	asked := map[partitionID]*partition{}
	for i, p := range led {
		if i == 0 || led[i-1].topic != p.topic {
			request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: p.topic, TopicID: p.topicID})
		}
		wanted, topic := kmsg.NewFetchRequestTopicPartition(), &request.Topics[len(request.Topics)-1]
		wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = p.number, p.head.offset, piece
		topic.Partitions = append(topic.Partitions, wanted)
		asked[partitionID{topic: p.topic, number: p.number}], asked[partitionID{topicID: p.topicID, number: p.number}] = p, p
	}
	response, err := s.client.Broker(int(led[0].leader)).RetriableRequest(ctx, request)
	reply, _ := response.(*kmsg.FetchResponse)
	if err == nil {
		err = kerr.ErrorForCode(reply.ErrorCode)
	}
	if err != nil {
		return fmt.Errorf("fetch from the Kafka broker %d: %w", led[0].leader, err)
	}

	progress := false
	for _, topic := range reply.Topics {
		for _, answer := range topic.Partitions {
			p := asked[partitionID{topic.Topic, topic.TopicID, answer.Partition}]
			if p == nil {
				continue
			}
			before := p.head.offset
			if err := s.search(p, answer); err != nil {
				return fmt.Errorf("fetch the next record of %s: %w", p, err)
			}
			progress = progress || p.searched() || p.head.offset > before
		}
	}
	if !progress {
		return fmt.Errorf("the Kafka broker %d sent nothing for offset %d of %s, as it does when over a quota", led[0].leader, led[0].head.offset, led[0])
	}
	return nil
}

// search looks for the head in one partition's part of a reply, and keeps only its offset and time.
func (s *source) search(p *partition, answer kmsg.FetchResponseTopicPartition) error {
	options := kgo.ProcessFetchPartitionOpts{Offset: p.head.offset, IsolationLevel: kgo.ReadUncommitted()}
	if s.isolation == readCommitted {
		options.IsolationLevel = kgo.ReadCommitted()
	}
	decompressor, _ := s.client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
	// The first batch nearly always has it, so the others need no decoding.
	all := answer.RecordBatches
	for _, answer.RecordBatches = range [][]byte{firstBatch(all), all} {
		fetched, next := kgo.ProcessFetchPartition(options, &answer, decompressor, nil)
		switch {
		case len(fetched.Records) > 0:
			p.head.offset, p.head.timestamp, p.head.foundAt = fetched.Records[0].Offset, fetched.Records[0].Timestamp, s.now()
			return nil
		case errors.Is(fetched.Err, kerr.OffsetOutOfRange):
			return fmt.Errorf("retention has just deleted it: %w", kerr.OffsetNotAvailable) // That is tried again.
		case fetched.Err != nil:
			return fetched.Err
		}
		p.head.offset = next
	}
	return nil
}

// firstBatch relies on each batch beginning with an offset of 8 bytes, and the length of its rest in 4.
func firstBatch(batches []byte) []byte {
	const header = 12
	if len(batches) < header {
		return batches
	}
	return batches[:min(int64(len(batches)), header+int64(binary.BigEndian.Uint32(batches[8:])))]
}
