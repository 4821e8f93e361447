package kafka

import (
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
)

const group = "workers"

// A cluster is kfake's three brokers, as producers and consumers use them. It has the
// empty topic "idle", in which the group has a commit.
type cluster struct {
	*kfake.Cluster
	t       testing.TB
	options []kgo.Opt
	client  *kgo.Client
	admin   *kadm.Client
	topics  map[string]bool
}

func startCluster(t testing.TB, options ...kfake.Opt) *cluster {
	return startClusterWith(t, nil, options...)
}

// startClusterWith takes the options that its own clients need.
func startClusterWith(t testing.TB, clientOptions []kgo.Opt, options ...kfake.Opt) *cluster {
	t.Helper()
	fake, err := kfake.NewCluster(options...)
	c := &cluster{Cluster: fake, t: t, topics: map[string]bool{}}
	c.check(err)
	t.Cleanup(fake.Close)
	c.options = append(clientOptions, kgo.SeedBrokers(fake.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0)) //nolint:gocritic // The caller is done with it.
	c.client = c.connect()
	c.admin = kadm.NewClient(c.client)
	c.subscribe("idle", 1)
	return c
}

// startGuardedCluster has the user "reader", with the rights that the docs ask for, and
// "stranger", who lacks the right to read records.
func startGuardedCluster(t testing.TB) *cluster {
	allow := func(resource kmsg.ACLResourceType, name string, operation kmsg.ACLOperation) kfake.ACL {
		return kfake.ACL{Resource: resource, Name: name, Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: operation, Allow: true}
	}
	describeGroup := allow(kmsg.ACLResourceTypeGroup, group, kmsg.ACLOperationDescribe)
	return startClusterWith(t, []kgo.Opt{kgo.SASL(plain.Auth{User: "admin", Pass: sourcetest.Password}.AsMechanism())},
		kfake.EnableSASL(), kfake.EnableACLs(), kfake.Superuser("PLAIN", "admin", sourcetest.Password),
		kfake.User("PLAIN", "reader", sourcetest.Password, describeGroup, allow(kmsg.ACLResourceTypeTopic, "*", kmsg.ACLOperationRead)),
		kfake.User("PLAIN", "stranger", sourcetest.Password, describeGroup, allow(kmsg.ACLResourceTypeTopic, "*", kmsg.ACLOperationDescribe)))
}

func (c *cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) connect(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, c.options...)...)
	c.check(err)
	c.t.Cleanup(client.Close)
	return client
}

// open fills in the brokers and the group, unless cfg has them.
func (c *cluster) open(cfg Config) exporter.Source {
	c.t.Helper()
	if cfg.Brokers == nil {
		cfg.Brokers = c.ListenAddrs()
	}
	if cfg.Group == "" {
		cfg.Group = group
	}
	src, err := New(cfg)
	c.check(err)
	c.t.Cleanup(func() { _ = src.(io.Closer).Close() })
	return src
}

func (c *cluster) create(topic string, partitions int32) {
	_, err := c.admin.CreateTopic(c.t.Context(), partitions, 1, nil, topic)
	c.check(err)
	c.topics[topic] = true
}

// subscribe makes a topic, and commits the start of each partition.
func (c *cluster) subscribe(topic string, partitions int32) {
	c.create(topic, partitions)
	for number := range partitions {
		c.commit(topic, number, 0)
	}
}

func (c *cluster) commit(topic string, number int32, offset int64) {
	c.t.Helper()
	offsets := kadm.Offsets{}
	offsets.AddOffset(topic, number, offset, -1)
	c.check(c.admin.CommitAllOffsets(c.t.Context(), group, offsets))
}

func record(topic string, number int32, age time.Duration) *kgo.Record {
	return &kgo.Record{Topic: topic, Partition: number, Value: []byte(sourcetest.Payload), Timestamp: time.Now().Add(-age)}
}

// produce adds a record of each age.
func (c *cluster) produce(client *kgo.Client, topic string, number int32, ages ...time.Duration) {
	c.t.Helper()
	var records []*kgo.Record
	for _, age := range ages {
		records = append(records, record(topic, number, age))
	}
	c.check(client.ProduceSync(c.t.Context(), records...).FirstErr())
}

func (c *cluster) committed(topic string) int64 {
	offsets, err := c.admin.FetchOffsets(c.t.Context(), group)
	c.check(err)
	return offsets[topic][0].At
}

func (c *cluster) harness(as func(user string) Config) sourcetest.Harness {
	ready := func(queue string, age time.Duration) {
		if !c.topics[queue] {
			c.subscribe(queue, 1)
		}
		c.produce(c.client, queue, 0, age)
	}
	take := func(queue string) { c.commit(queue, 0, c.committed(queue)+1) }
	return sourcetest.Harness{
		Source: c.open(as("admin")), OddName: "-Odd_name.1", CountsProcessed: true, Ready: ready, Take: take,
		Finished: func(queue string) {
			ready(queue, time.Hour)
			take(queue)
		},
		Dump: func() string {
			commits, err := c.admin.FetchOffsets(c.t.Context(), group)
			c.check(err)
			ends, err := c.admin.ListEndOffsets(c.t.Context())
			c.check(err)
			groups, err := c.admin.ListGroups(c.t.Context())
			c.check(err)
			return fmt.Sprint(commits, ends, groups)
		},
		ReadOnly: func() exporter.Source { return c.open(as("reader")) },
		Denied:   func() (exporter.Source, string) { return c.open(as("stranger")), "TOPIC_AUTHORIZATION_FAILED" },
		At: func(addr string) exporter.Source {
			cfg := as("admin")
			cfg.Brokers = []string{addr}
			return c.open(cfg)
		},
	}
}
