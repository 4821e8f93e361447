package redisread

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// longestSilence is three of the pings that a primary sends its replicas. Redis
// itself takes a minute to give up on a link that has gone silent.
const longestSilence = 30 * time.Second

var (
	errLinkDown   = errors.New("this Redis is a replica whose link to its primary is down, so its data is stale: point url at the primary")
	errLinkHidden = errors.New("this Redis is a replica, and will not say whether its link to the primary is up: " +
		"point url at the primary, or allow its user the command INFO")
)

// FirstTrip is the Trip that begins a read. It also reads the clock, and fails
// on a replica that is cut off, which goes on answering with the data that it had.
//
// The role comes from HELLO, which no ACL can deny. INFO and ROLE are often
// denied, and a denial is logged, so only a server that is not known to be a
// primary is asked them. That takes a trip of its own just the first time.
func (c *Conn) FirstTrip(ctx context.Context, add func(redis.Pipeliner)) (now time.Time, err error) {
	var (
		clock             *redis.TimeCmd
		hello, info, role *redis.Cmd
	)
	askLink := func(p redis.Pipeliner) {
		info, role = Optional(ctx, p, "info", "replication"), Optional(ctx, p, "role")
	}
	err = c.Trip(ctx, func(p redis.Pipeliner) {
		clock = p.Time(ctx)
		add(p)
		hello = Optional(ctx, p, "hello", c.client.Options().Protocol)
		if c.mayBeReplica.Load() {
			askLink(p)
		}
	})
	if err != nil {
		return time.Time{}, err
	}
	said := helloRole(hello)
	primary := said == "master" || said == "primary"
	c.mayBeReplica.Store(!primary)
	if primary {
		return clock.Val(), nil
	}
	if info == nil {
		if err := c.Trip(ctx, askLink); err != nil {
			return time.Time{}, err
		}
	}
	switch up, known := linkIsUp(info, role); {
	case known && !up:
		return time.Time{}, errLinkDown
	case !known && said == "replica":
		return time.Time{}, errLinkHidden
	}
	return clock.Val(), nil
}

// helloRole returns the role in a reply to HELLO, or "".
func helloRole(hello *redis.Cmd) string {
	pairs, _ := hello.Slice()
	for i := 0; i+1 < len(pairs); i += 2 {
		if role, ok := pairs[i+1].(string); ok && pairs[i] == "role" {
			return role
		}
	}
	return ""
}

// linkIsUp reads whichever of the replies there is. A primary counts as up.
func linkIsUp(info, role *redis.Cmd) (up, known bool) {
	text, _ := info.Text()
	fields := map[string]string{}
	for line := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(line, ":")
		fields[name] = value
	}
	if status, ok := fields["master_link_status"]; ok {
		silence, _ := strconv.ParseFloat(fields["master_last_io_seconds_ago"], 64)
		return status == "up" && silence <= longestSilence.Seconds(), true
	}
	// A replica answers ROLE with "slave", its primary's host and port, and the link's state.
	if reply, _ := role.Slice(); len(reply) > 3 && reply[0] == "slave" {
		return reply[3] == "connected", true
	}
	return true, fields["role"] == "master"
}
