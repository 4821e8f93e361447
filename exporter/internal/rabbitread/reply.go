package rabbitread

import (
	"bytes"
	"encoding/json"
)

// The broker sends only the columns that are asked for.
const (
	sharedColumns     = "name,type,exclusive,auto_delete,messages_ready,messages_unacknowledged"
	stateColumns      = sharedColumns + ",state,leader,members,online,arguments"
	statisticsColumns = sharedColumns + ",consumers,exclusive_consumer_tag,head_message_timestamp," +
		"message_stats.ack,message_stats.deliver_no_ack,message_stats.get_no_ack"
	consumerColumns = "queue.name,ack_required,prefetch_count"
)

type identity struct {
	Name       string         `json:"name"`
	Type       string         `json:"type"`
	Exclusive  optional[bool] `json:"exclusive"`
	AutoDelete optional[bool] `json:"auto_delete"`
}

type counts struct {
	Ready          optional[int64] `json:"messages_ready"`
	Unacknowledged optional[int64] `json:"messages_unacknowledged"`
}

func (c counts) known() bool  { return c.Ready.known && c.Unacknowledged.known }
func (c counts) total() int64 { return c.Ready.value + c.Unacknowledged.value }

// A state is what a queue says of itself now.
type state struct {
	identity
	counts
	State     string             `json:"state"`
	Leader    optional[string]   `json:"leader"`
	Members   optional[[]string] `json:"members"`
	Online    optional[[]string] `json:"online"`
	Arguments optional[struct {
		MaxPriority          optional[int]  `json:"x-max-priority"`
		SingleActiveConsumer optional[bool] `json:"x-single-active-consumer"`
	}] `json:"arguments"`
}

// statistics are what a queue last reported to the management plugin.
type statistics struct {
	identity
	counts
	Consumers         optional[int64]   `json:"consumers"`
	ExclusiveConsumer optional[string]  `json:"exclusive_consumer_tag"`
	HeadTimestamp     optional[float64] `json:"head_message_timestamp"`
	Messages          optional[struct {
		Acknowledged   int64 `json:"ack"`
		DeliveredNoAck int64 `json:"deliver_no_ack"`
		FetchedNoAck   int64 `json:"get_no_ack"`
	}] `json:"message_stats"`
}

type consumer struct {
	Queue struct {
		Name string `json:"name"`
	} `json:"queue"`
	Acknowledges bool `json:"ack_required"`
	// Prefetch is the most messages that it may hold. 0 is no limit.
	Prefetch int64 `json:"prefetch_count"`
}

// An optional is a value that the broker may not have. It then leaves the field
// out, or writes null, "", [] or a word such as "unknown", whatever the type.
type optional[T any] struct {
	value T
	known bool
}

func (o *optional[T]) UnmarshalJSON(data []byte) error {
	o.known = !bytes.Equal(data, []byte("null")) && json.Unmarshal(data, &o.value) == nil
	return nil
}
