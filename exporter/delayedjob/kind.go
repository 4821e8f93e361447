package delayedjob

import (
	"github.com/spillway/spillway/exporter/internal/sqlread"
	"github.com/spillway/spillway/internal/base/kind"
)

// Kind describes this kind of source to Spillway's own commands.
func Kind() kind.Source {
	search := kind.DatabaseSearch(`\bjobs:work|\bdelayed_job\b`, sqlread.IsURL)
	search.Queues = kind.QueueLists("QUEUE", "QUEUES", "--queue", "--queues")
	return kind.Source{Search: search}
}
