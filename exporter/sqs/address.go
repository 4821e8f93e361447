package sqs

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/spillway/spillway/internal/base/secret"
	"github.com/spillway/spillway/internal/base/setting"
)

var (
	queueName    = regexp.MustCompile(`^[-\w]+(\.fifo)?$`)
	queuePattern = regexp.MustCompile(`^[-\w.*?]+$`)
	// A queue's host is sqs.REGION.amazonaws.com, or REGION.queue.amazonaws.com in older URLs.
	hostRegion = regexp.MustCompile(`(?:^|\.)([a-z]+(?:-[a-z]+)+-\d+)\.(?:queue\.|vpce\.)?(?:amazonaws|api)\.`)
)

// An address is as much as is known of where a queue is. It always has a name.
type address struct {
	name, region, account, url string
	// listed says that a pattern found the queue, which may then be deleted without an error.
	listed bool
}

// parseAddress takes a queue's name, URL or ARN.
func parseAddress(text string) (address, error) {
	a := address{name: text}
	if resource, err := arn.Parse(text); err == nil && resource.Service == "sqs" {
		a = address{name: resource.Resource, region: resource.Region, account: resource.AccountID}
	} else if u, err := url.Parse(text); err == nil && u.Host != "" && u.User == nil && u.RawQuery == "" {
		a.url = strings.TrimRight(text, "/")
		a.name = nameInURL(a.url)
		if match := hostRegion.FindStringSubmatch(u.Host); match != nil {
			a.region = match[1]
		}
	}
	if queueName.MatchString(a.name) {
		return a, nil
	}
	if strings.Contains(text, "://") {
		text = secret.URL(text)
	}
	return a, setting.Invalid("queues", text, "a queue's name, URL or ARN, or a pattern of names such as jobs-*")
}

func nameInURL(queueURL string) string { return queueURL[strings.LastIndex(queueURL, "/")+1:] }
