package celery

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter/internal/rabbitread"
	"github.com/spillway/spillway/exporter/internal/redisread"
)

const (
	// bindingKey comes between the global prefix and an exchange's name, in the key of
	// the set of its bindings. Those sets are the only record of which queues exist.
	bindingKey = "_kombu.binding."
	// searchPages is how many pages one read adds to a search that has a result already.
	searchPages = 10
)

// A binding routes an exchange's messages to a queue.
type binding struct {
	queue, routingKey string
	// topic is set if the routing key has wildcards.
	topic *regexp.Regexp
}

// bindings are what one search of the database found.
type bindings struct {
	byExchange map[string][]binding
	// separators are those that the bindings use. The same ones join a queue's name to a priority.
	separators []string
	// otherPrefix is that of some other application's bindings, if hasOther.
	otherPrefix string
	hasOther    bool
	// unreadable is an exchange whose bindings have none of the known separators.
	unreadable string
}

// A bindingSearch finds the bindings under one prefix.
type bindingSearch struct {
	conn   *redisread.Conn
	prefix string
	// separators are those that it tries.
	separators []string
}

func (s bindingSearch) scan() *redisread.Scan[bindings] {
	return redisread.NewScan(s.conn, redisread.ScanOptions[bindings]{Match: "*" + bindingKey + "*", Add: s.add, Pages: searchPages, Now: time.Now})
}

func (s bindingSearch) add(ctx context.Context, found bindings, keys []string) (bindings, error) {
	members := map[string]*redis.StringSliceCmd{}
	err := s.conn.Trip(ctx, func(p redis.Pipeliner) {
		for _, key := range keys {
			switch prefix, exchange, _ := strings.Cut(key, bindingKey); {
			case prefix != s.prefix:
				found.otherPrefix, found.hasOther = prefix, true
			// These two sets grow with every client that has ever connected.
			case exchange != "celeryev" && !strings.HasSuffix(exchange, ".pidbox"):
				members[exchange] = p.SMembers(ctx, key)
			}
		}
	})
	if err != nil {
		return found, err
	}
	if found.byExchange == nil {
		found.byExchange = map[string][]binding{}
	}
	for exchange, cmd := range members {
		var list []binding
		for _, member := range cmd.Val() {
			b, sep, ok := s.parse(member)
			if !ok {
				found.unreadable = exchange
			} else if !rabbitread.IsCelerysOwn(b.queue) {
				list = append(list, b)
				found.separators = withSeparator(found.separators, sep)
			}
		}
		found.byExchange[exchange] = list
	}
	return found, nil
}

func withSeparator(list []string, sep string) []string {
	if slices.Contains(list, sep) {
		return list
	}
	return append(slices.Clip(list), sep)
}

// parse splits a routing key, a pattern and a queue. Names may hold the separator
// too, but the pattern is either empty or between ^ and $.
func (s bindingSearch) parse(member string) (b binding, sep string, ok bool) {
	for _, sep := range s.separators {
		if key, rest, ok := strings.Cut(member, sep+"^"); ok {
			if pattern, queue, ok := strings.Cut(rest, "$"+sep); ok {
				topic, _ := regexp.Compile("^" + pattern + "$") // Without one, only the key itself matches.
				return binding{queue, key, topic}, sep, true
			}
		}
		// Usually the routing key is the queue's name, which may even hold the separator twice.
		if name := member[:max(len(member)/2-len(sep), 0)]; name != "" && member == name+sep+sep+name {
			return binding{queue: name, routingKey: name}, sep, true
		}
		if key, queue, ok := strings.Cut(member, sep+sep); ok {
			return binding{queue: queue, routingKey: key}, sep, true
		}
	}
	return b, "", false
}

// check fails if the settings would hide tasks.
func (b bindings) check() error {
	if b.unreadable != "" {
		return fmt.Errorf("the bindings of Celery's exchange %.100q have an unknown separator: set sep to the one in Celery's broker_transport_options", b.unreadable)
	}
	return nil
}

// route returns the queue of a task that was sent to an exchange, or "".
func (b bindings) route(exchange, routingKey string) string {
	if exchange == "" {
		return routingKey
	}
	for _, to := range b.byExchange[exchange] {
		if to.routingKey == routingKey || to.topic != nil && to.topic.MatchString(routingKey) {
			return to.queue
		}
	}
	return ""
}
