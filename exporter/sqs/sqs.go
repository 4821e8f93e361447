// Package sqs reads Amazon SQS queues by their attributes. It never receives a message.
package sqs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	api "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"golang.org/x/sync/errgroup"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/awsconn"
	"github.com/spillway/spillway/internal/base/glob"
)

// maxQueues is below exporter.MaxQueues, since each queue takes a request of its own.
const maxQueues = 1000

var errTooManyQueues = fmt.Errorf("the source has more than %d SQS queues, which is the limit: narrow the patterns in queues", maxQueues)

// Config holds the settings of the kind "sqs".
type Config struct {
	// Queues holds names, URLs, ARNs, and patterns of names.
	Queues []string `yaml:"queues"`
	// Region is that of the names and patterns. The default is that of the first URL or ARN.
	Region string `yaml:"region"`
	// EndpointURL replaces the address of SQS.
	EndpointURL string `yaml:"endpoint_url"`
	// Profile, or the two keys, replace the credentials that AWS's client finds by itself.
	Profile string `yaml:"profile"`
	// AccessKeyID and SecretAccessKey are those of an IAM user.
	AccessKeyID     string `yaml:"access_key_id"`
	SecretAccessKey string `yaml:"secret_access_key"`
}

type source struct {
	conn      *awsconn.Conn
	named     map[string]address
	directory *directory
}

// New returns a Source, which is also an io.Closer. It does not connect.
func New(cfg Config) (exporter.Source, error) {
	s := &source{named: map[string]address{}, directory: &directory{now: time.Now, urls: map[address]string{}}}
	// One variable may hold them all, with commas between.
	for _, text := range strings.Fields(strings.ReplaceAll(strings.Join(cfg.Queues, " "), ",", " ")) {
		if glob.IsPattern(text) && queuePattern.MatchString(text) {
			s.directory.patterns = append(s.directory.patterns, text)
			continue
		}
		a, err := parseAddress(text)
		if err != nil {
			return nil, err
		} else if other, taken := s.named[a.name]; taken && other != a {
			return nil, fmt.Errorf("queues has two entries for the name %s: give two queues of one name a source each", a.name)
		}
		s.named[a.name], cfg.Region = a, cmp.Or(cfg.Region, a.region)
	}
	if len(s.named)+len(s.directory.patterns) == 0 {
		return nil, errors.New("queues is empty: want the names, URLs or ARNs of SQS queues, or patterns such as jobs-*")
	} else if len(s.named) > maxQueues {
		return nil, errTooManyQueues
	}
	conn, err := awsconn.New(awsconn.Settings{
		Region: cfg.Region, EndpointURL: cfg.EndpointURL,
		Profile: cfg.Profile, AccessKeyID: cfg.AccessKeyID, SecretAccessKey: cfg.SecretAccessKey,
	})
	if err != nil {
		return nil, err
	}
	s.conn, s.directory.conn = conn, conn
	return s, nil
}

func (s *source) Close() error { return s.conn.Close() }

func (s *source) Read(ctx context.Context) (exporter.Snapshot, error) {
	return s.ReadWatched(ctx, &glob.Selector{})
}

// ReadWatched also reads the queues that a target names, which would otherwise pass for empty.
func (s *source) ReadWatched(ctx context.Context, watched *glob.Selector) (exporter.Snapshot, error) {
	cfg, err := s.conn.Config(ctx)
	if err != nil {
		return exporter.Snapshot{}, err
	}
	addresses, err := s.addresses(ctx, cfg, watched)
	if err != nil {
		return exporter.Snapshot{}, err
	}
	readings := make([]*reading, len(addresses))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(awsconn.MaxConnections)
	for i, a := range addresses {
		group.Go(func() (err error) {
			readings[i], err = s.readQueue(ctx, cfg, a)
			if _, gone := errors.AsType[*types.QueueDoesNotExist](err); err == nil || gone && a.listed {
				return nil
			}
			return fmt.Errorf("read the SQS queue %s in %s: %w", a.name, cmp.Or(a.region, cfg.Region), s.conn.Explain(err))
		})
	}
	if err := group.Wait(); err != nil {
		return exporter.Snapshot{}, err
	}
	return snapshotOf(slices.DeleteFunc(readings, func(r *reading) bool { return r == nil })), nil
}

// addresses lists each queue once, in order of name.
func (s *source) addresses(ctx context.Context, cfg aws.Config, watched *glob.Selector) ([]address, error) {
	matched, err := s.directory.matches(ctx, cfg)
	if err != nil {
		return nil, err
	}
	byName := map[string]address{}
	for _, a := range matched {
		byName[a.name] = a
	}
	for name := range watched.Named() {
		byName[name] = address{name: name, url: byName[name].url}
	}
	if maps.Copy(byName, s.named); len(byName) > maxQueues {
		return nil, errTooManyQueues
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b address) int { return cmp.Compare(a.name, b.name) }), nil
}

// A reading is one queue, and the ARNs of it and of its dead-letter queue.
type reading struct {
	exporter.Queue
	arn, deadLetterARN string
}

func (s *source) readQueue(ctx context.Context, cfg aws.Config, a address) (*reading, error) {
	const (
		ready    = types.QueueAttributeNameApproximateNumberOfMessages
		inFlight = types.QueueAttributeNameApproximateNumberOfMessagesNotVisible
		arn      = types.QueueAttributeNameQueueArn
		redrive  = types.QueueAttributeNameRedrivePolicy
	)
	url, err := s.directory.urlOf(ctx, cfg, a)
	if err != nil {
		return nil, err
	}
	reply, err := client(cfg, a).GetQueueAttributes(ctx, &api.GetQueueAttributesInput{
		QueueUrl: &url, AttributeNames: []types.QueueAttributeName{ready, inFlight, arn, redrive},
	})
	if err != nil {
		return nil, err
	}
	r := &reading{Queue: exporter.Queue{Name: a.name, EstimateLatency: true}, arn: reply.Attributes[string(arn)]}
	for name, count := range map[types.QueueAttributeName]*int64{ready: &r.Jobs, inFlight: &r.RunningJobs} {
		if *count, err = strconv.ParseInt(reply.Attributes[string(name)], 10, 64); err != nil || *count < 0 {
			return nil, fmt.Errorf("the reply has no count in %s", name)
		}
	}
	if text := reply.Attributes[string(redrive)]; text != "" {
		var policy struct{ DeadLetterTargetArn string }
		if err := json.Unmarshal([]byte(text), &policy); err != nil {
			return nil, fmt.Errorf("%s: %w", redrive, err)
		}
		r.deadLetterARN = policy.DeadLetterTargetArn
	}
	return r, nil
}

// snapshotOf marks the dead-letter queues, which have no attribute of their own that says so.
func snapshotOf(readings []*reading) exporter.Snapshot {
	deadLetter := map[string]bool{}
	for _, r := range readings {
		if r.deadLetterARN != "" {
			deadLetter[r.deadLetterARN] = true
		}
	}
	snapshot := exporter.Snapshot{RunningKnown: true}
	for _, r := range readings {
		r.DeadLetter = deadLetter[r.arn]
		snapshot.Queues = append(snapshot.Queues, r.Queue)
	}
	return snapshot
}
