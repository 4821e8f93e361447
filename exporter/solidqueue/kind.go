package solidqueue

import (
	"github.com/spillway/spillway/exporter/internal/sqlread"
	"github.com/spillway/spillway/internal/base/kind"
)

// Kind describes this kind of source to Spillway's own commands.
func Kind() kind.Source {
	return kind.Source{Search: kind.DatabaseSearch(`\bbin/jobs\b|\bsolid_queue:start\b`, sqlread.IsURL)}
}
