package sqs

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	api "github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/spillway/spillway/internal/base/awsconn"
	"github.com/spillway/spillway/internal/base/glob"
)

const (
	// listFor is how long the queues that the patterns matched are used. Each request is billed.
	listFor     = time.Minute
	largestPage = 1000
)

// A directory finds the URLs of queues, and remembers them.
type directory struct {
	conn     *awsconn.Conn
	patterns []string
	now      func() time.Time

	mu       sync.Mutex
	urls     map[address]string
	matched  []address
	listedAt time.Time
}

func client(cfg aws.Config, a address) *api.Client {
	if a.region != "" {
		cfg.Region = a.region
	}
	return api.NewFromConfig(cfg)
}

func (d *directory) urlOf(ctx context.Context, cfg aws.Config, a address) (string, error) {
	d.mu.Lock()
	known := cmp.Or(a.url, d.urls[a])
	d.mu.Unlock()
	if known != "" {
		return known, nil
	}
	request := &api.GetQueueUrlInput{QueueName: &a.name}
	if a.account != "" {
		request.QueueOwnerAWSAccountId = &a.account
	}
	reply, err := client(cfg, a).GetQueueUrl(ctx, request)
	if err != nil {
		return "", err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.urls[a] = aws.ToString(reply.QueueUrl)
	return d.urls[a], nil
}

// matches returns the queues that the patterns match. A queue may be there twice.
func (d *directory) matches(ctx context.Context, cfg aws.Config) ([]address, error) {
	d.mu.Lock()
	matched, fresh := d.matched, d.now().Sub(d.listedAt) < listFor
	d.mu.Unlock()
	if fresh {
		return matched, nil
	}
	matched = nil
	for _, pattern := range d.patterns {
		found, err := d.list(ctx, cfg, pattern)
		if err != nil {
			return nil, err
		}
		matched = append(matched, found...)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.matched, d.listedAt = matched, d.now()
	return matched, nil
}

func (d *directory) list(ctx context.Context, cfg aws.Config, pattern string) (found []address, err error) {
	var selector glob.Selector
	selector.Add([]string{pattern}, nil)
	// Without MaxResults, SQS cuts the list short and gives no token for the rest.
	request := &api.ListQueuesInput{MaxResults: aws.Int32(largestPage)}
	if prefix := pattern[:strings.IndexAny(pattern, "*?")]; prefix != "" {
		request.QueueNamePrefix = &prefix
	}
	for more := true; more; more = aws.ToString(request.NextToken) != "" {
		page, err := api.NewFromConfig(cfg).ListQueues(ctx, request)
		if err != nil {
			return nil, fmt.Errorf("list the SQS queues of %s: %w", cfg.Region, d.conn.Explain(err))
		}
		for _, url := range page.QueueUrls {
			if name := nameInURL(url); len(selector.Watchers(name)) > 0 {
				found = append(found, address{name: name, url: url, listed: true})
			}
		}
		if request.NextToken = page.NextToken; len(found) > maxQueues {
			return nil, errTooManyQueues
		}
	}
	if len(found) == 0 {
		// It may as well be the wrong region or account, so it is not taken for an empty queue.
		return nil, fmt.Errorf("no SQS queue of %s matches %q: check queues, the region and the account", cfg.Region, pattern)
	}
	return found, nil
}
