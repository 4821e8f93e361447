package kafka

import (
	"crypto/rand"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
)

type queue = exporter.Queue

func TestContract(t *testing.T) {
	t.Parallel()
	sourcetest.Run(t, func(t *testing.T) sourcetest.Harness {
		return startGuardedCluster(t).harness(func(user string) Config {
			return Config{SASL: "PLAIN", Username: user, Password: sourcetest.Password}
		})
	})
}

func TestScales(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.subscribe("mail", 2)
	sourcetest.Scales(t, sourcetest.Scaling{
		Source: fmt.Sprintf(`{kind: kafka, brokers: %q, group: %s, topics: mail}`, c.ListenAddrs()[0], group),
		Fill:   func() { c.produce(c.client, "mail", 0, slices.Repeat([]time.Duration{time.Minute}, 40)...) },
		Empty:  func() { c.commit("mail", 0, 40) },
		Cut: func() func() {
			return c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Partitions: []int32{0}, Err: kerr.KafkaStorageError, Count: -1}).Remove
		},
	})
}

// expecter returns a check of the topic "mail", for records that are produced from now on.
func expecter(t *testing.T) func(exporter.Source, queue) {
	began := time.Now()
	return func(src exporter.Source, want queue) {
		t.Helper()
		want.Name = "mail"
		sourcetest.Expect(t, began, sourcetest.Queue(sourcetest.Read(t, src), "mail"), want)
	}
}

func TestLagIsSummedOverPartitions(t *testing.T) {
	t.Parallel()
	for name, versions := range map[string]*kversion.Versions{"present": kversion.Stable(), "without topic ids": kversion.V2_4_0()} {
		t.Run(name, func(t *testing.T) {
			c, expect := startCluster(t, kfake.MaxVersions(versions)), expecter(t)
			c.subscribe("mail", 5)
			// The commit falls within a batch, which each codec must get through.
			for number, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
				ages := append(slices.Repeat([]time.Duration{24 * time.Hour}, 50), time.Duration(number+1)*time.Hour, time.Second)
				c.produce(c.connect(kgo.ProducerBatchCompression(codec)), "mail", int32(number), ages...)
				c.commit("mail", int32(number), 50)
			}
			src := c.open(Config{})
			expect(src, queue{Jobs: 8, Latency: 4 * time.Hour, Processed: 200, ProcessedKnown: true, MaxConsumers: 5})
			c.ShufflePartitionLeaders()
			c.commit("mail", 3, 52)
			expect(src, queue{Jobs: 6, Latency: 3 * time.Hour, Processed: 202, ProcessedKnown: true, MaxConsumers: 5})
			c.commit("mail", 3, 0) // A person rewinds the group.
			expect(src, queue{Jobs: 58, Latency: 24 * time.Hour})
		})
	}
}

func TestLargeRecordsInManyPartitions(t *testing.T) {
	t.Parallel()
	c, expect := startCluster(t, kfake.NumBrokers(1)), expecter(t)
	c.subscribe("mail", 20)
	for number := range int32(20) {
		large := record("mail", number, time.Duration(number+1)*time.Hour)
		large.Value = make([]byte, 700_000)
		_, _ = rand.Read(large.Value) // So that it does not compress.
		c.check(c.client.ProduceSync(t.Context(), large).FirstErr())
	}
	expect(c.open(Config{}), queue{Jobs: 20, Latency: 20 * time.Hour})
}

func TestOnlyReadsAndOnlyWhatHasMoved(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.subscribe("mail", 1)
	c.produce(c.client, "mail", 0, time.Hour)
	reads := []kmsg.Key{kmsg.ApiVersions, kmsg.Metadata, kmsg.FindCoordinator, kmsg.OffsetFetch, kmsg.ListOffsets, kmsg.Fetch}
	c.client.Close()
	c.Control(func(r kmsg.Request) (kmsg.Response, error, bool) {
		if metadata, ok := r.(*kmsg.MetadataRequest); !slices.Contains(reads, kmsg.Key(r.Key())) || ok && metadata.AllowAutoTopicCreation {
			t.Errorf("the source sent %+v", r)
		}
		return nil, nil, false
	})
	fetches, src := c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Observe: true, Count: -1}), c.open(Config{})
	for range 3 {
		sourcetest.Read(t, src)
	}
	if fetches.Hits() != 1 {
		t.Errorf("three reads fetched %d times", fetches.Hits())
	}
}

func TestWithoutACommit(t *testing.T) {
	t.Parallel()
	c, expect := startCluster(t), expecter(t)
	c.create("mail", 2)
	mail := []string{"mail"}
	unset := c.open(Config{Topics: mail})
	expect(unset, queue{MaxConsumers: 2}) // The policy makes no difference yet.

	c.produce(c.client, "mail", 0, time.Hour, time.Minute)
	for _, commit := range []func(){func() {}, func() { c.commit("mail", 0, 500) }} { // That is from before the topic was made again.
		commit()
		sourcetest.Fails(t, unset, "set offset_reset")
		expect(c.open(Config{Topics: mail, OffsetReset: "Earliest"}), queue{Jobs: 2, Latency: time.Hour})
		expect(c.open(Config{Topics: mail, OffsetReset: "latest"}), queue{MaxConsumers: 2})
	}
	expect(c.open(Config{Group: "new", Topics: mail, OffsetReset: "earliest"}), queue{Jobs: 2, Latency: time.Hour})
	sourcetest.Fails(t, c.open(Config{Group: "wrokers", Topics: mail, OffsetReset: "latest"}), `"wrokers" has no committed offset`)
	sourcetest.Fails(t, c.open(Config{Group: "wrokers"}), "check group, or set topics")
}

func TestWhichTopicsAreRead(t *testing.T) {
	t.Parallel()
	c, expect := startCluster(t), expecter(t)
	c.subscribe("reports", 1)
	c.create("mail", 1)
	c.produce(c.client, "mail", 0, time.Hour)
	for want, topics := range map[string][]string{"[idle reports]": nil, "[idle mail]": {"mail, idle", "mail"}} {
		var names []string
		for _, q := range sourcetest.Read(t, c.open(Config{Topics: topics, OffsetReset: earliest})).Queues {
			names = append(names, q.Name)
		}
		if fmt.Sprint(names) != want {
			t.Errorf("got %v, want %s", names, want)
		}
	}
	expect(sourcetest.Watching(c.open(Config{OffsetReset: earliest}), "mail"), queue{Jobs: 1, Latency: time.Hour})
	sourcetest.Fails(t, sourcetest.Watching(c.open(Config{}), "mial"), `topic "mial": UNKNOWN_TOPIC`)
	sourcetest.Fails(t, c.open(Config{Topics: []string{"mial"}}), `topic "mial": UNKNOWN_TOPIC`)
}

func TestTransactions(t *testing.T) {
	t.Parallel()
	c, expect := startCluster(t), expecter(t)
	c.subscribe("mail", 1)
	src, uncommitted := c.open(Config{}), c.open(Config{IsolationLevel: "read_uncommitted"})
	producer := c.connect(kgo.TransactionalID("orders"))
	begin := func(ages ...time.Duration) {
		c.check(producer.BeginTransaction())
		c.produce(producer, "mail", 0, ages...)
	}

	begin(3 * time.Hour) // Offset 0, and its marker 1.
	expect(src, queue{})
	expect(uncommitted, queue{Jobs: 1, Latency: 3 * time.Hour})
	c.commit("mail", 0, 1)
	expect(src, queue{}) // A commit within an open transaction is no stale one.
	c.check(producer.EndTransaction(t.Context(), kgo.TryCommit))
	expect(src, queue{})
	expect(uncommitted, queue{})

	begin(slices.Repeat([]time.Duration{2 * time.Hour}, 5000)...) // More than the first fetch brings.
	c.check(producer.EndTransaction(t.Context(), kgo.TryAbort))
	expect(src, queue{})
	expect(uncommitted, queue{Jobs: 5001, Latency: 2 * time.Hour})

	c.produce(c.client, "mail", 0, time.Minute)
	expect(src, queue{Jobs: 1, Latency: time.Minute})
	expect(c.open(Config{}), queue{Jobs: 1, Latency: time.Minute})
}

func TestRetention(t *testing.T) {
	t.Parallel()
	c, expect := startCluster(t), expecter(t)
	c.subscribe("mail", 1)
	c.produce(c.client, "mail", 0, 3*time.Hour, 2*time.Hour, time.Hour)
	src := c.open(Config{})
	for start, want := range []queue{{Jobs: 3, Latency: 3 * time.Hour}, {Jobs: 2, Latency: 2 * time.Hour}, {Jobs: 1, Latency: time.Hour}, {}} {
		offsets := kadm.Offsets{}
		offsets.AddOffset("mail", 0, int64(start), -1)
		deleted, err := c.admin.DeleteRecords(t.Context(), offsets)
		c.check(err)
		c.check(deleted.Error())
		expect(src, want)
	}
}

func TestUnusableTimestampsAreEstimated(t *testing.T) {
	t.Parallel()
	const year = 365 * 24 * time.Hour
	for name, tc := range map[string]struct {
		age    time.Duration
		ignore bool
	}{"in seconds": {age: 50 * year}, "far ahead": {age: -year}, "in local time": {age: -5 * time.Hour}, "ignored": {age: year, ignore: true}} {
		t.Run(name, func(t *testing.T) {
			c, expect := startCluster(t), expecter(t)
			c.subscribe("mail", 2)
			src, now := c.open(Config{IgnoreTimestamps: tc.ignore}), time.Now()
			src.(*source).now = func() time.Time { return now }
			c.produce(c.client, "mail", 0, tc.age, tc.age)
			c.produce(c.client, "mail", 1, tc.age)
			expect(src, queue{Jobs: 3, EstimateLatency: true})

			now = now.Add(time.Hour)
			c.commit("mail", 0, 1) // The other partition stands still.
			expect(src, queue{Jobs: 2, EstimateLatency: true, Latency: time.Hour, Head: "1@0"})
		})
	}
}

func TestUnreadablePartitionsAreErrors(t *testing.T) {
	t.Parallel()
	c, expect := startCluster(t), expecter(t)
	c.subscribe("mail", 3)
	c.produce(c.client, "mail", 1, time.Hour)
	for _, key := range []kmsg.Key{kmsg.ListOffsets, kmsg.Fetch} {
		fault := c.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Topic: "mail", Partitions: []int32{1}, Err: kerr.KafkaStorageError, Count: -1})
		sourcetest.Fails(t, c.open(Config{}), `partition 1 of the topic "mail": KAFKA_STORAGE_ERROR`)
		fault.Remove()
	}
	for key, passing := range map[kmsg.Key]*kerr.Error{kmsg.ListOffsets: kerr.NotLeaderForPartition, kmsg.Fetch: kerr.OffsetOutOfRange} {
		c.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Topic: "mail", Partitions: []int32{1}, Err: passing})
		expect(c.open(Config{}), queue{Jobs: 1, Latency: time.Hour})
	}

	answerEmpty := func(r kmsg.Request) (kmsg.Response, error, bool) { return r.ResponseKind(), nil, true }
	for key, cause := range map[kmsg.Key]string{kmsg.ListOffsets: "gave no offset", kmsg.Fetch: "sent nothing"} {
		c := startCluster(t)
		c.produce(c.client, "idle", 0, time.Hour)
		c.ControlKey(key.Int16(), answerEmpty)
		sourcetest.Fails(t, c.open(Config{}), cause)
	}
	old := startCluster(t, kfake.MaxVersions(kversion.V2_4_0()))
	old.ControlKey(kmsg.OffsetFetch.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		reply := r.ResponseKind().(*kmsg.OffsetFetchResponse)
		reply.Topics = []kmsg.OffsetFetchResponseTopic{{Topic: "idle", Partitions: []kmsg.OffsetFetchResponseTopicPartition{{Offset: -1, ErrorCode: kerr.UnknownServerError.Code}}}}
		return reply, nil, true
	})
	sourcetest.Fails(t, old.open(Config{Topics: []string{"idle"}}), `partition 0 of the topic "idle": UNKNOWN_SERVER_ERROR`)
	leaderless := kmsg.MetadataResponseTopic{Partitions: []kmsg.MetadataResponseTopicPartition{{Leader: -1}}}
	if partitions, err := partitionsOf(leaderless, nil); err == nil {
		t.Errorf("got %v for a partition without a leader", partitions)
	}
}

// BenchmarkRead reads a topic whose commit stands still, and one in which it has moved, so that
// a batch is fetched. The batches are those of a producer that sends ten records at a time, or
// that fills Java's default of 16 KiB. kfake's own work is part of the time.
func BenchmarkRead(b *testing.B) {
	for _, tc := range []struct{ jobs, batchBytes int32 }{{10, 16 << 10}, {1_000_000, 512}, {1_000_000, 16 << 10}} {
		c := startCluster(b)
		c.subscribe("mail", 1)
		producer := c.connect(kgo.ProducerBatchMaxBytes(tc.batchBytes), kgo.ProducerBatchCompression(kgo.NoCompression()))
		for left := tc.jobs; left > 0; left -= 10_000 {
			c.produce(producer, "mail", 0, make([]time.Duration, min(left, 10_000))...)
		}
		for _, commit := range []string{"still", "moved"} {
			b.Run(fmt.Sprintf("jobs=%d/batch=%d/%s", tc.jobs, tc.batchBytes, commit), func(b *testing.B) {
				src := c.open(Config{Topics: []string{"mail"}})
				for b.Loop() {
					if commit == "moved" {
						src.(*source).heads.Store(&map[partitionID]head{})
					}
					if snap, err := src.Read(b.Context()); err != nil || snap.Queues[0].Jobs != int64(tc.jobs) {
						b.Fatal(snap, err)
					}
				}
			})
		}
	}
}
