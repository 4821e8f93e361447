package goodjob

import (
	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/pgconn"
)

// Kind describes this kind of source to Spillway's own commands.
func Kind() kind.Source {
	return kind.Source{Search: kind.DatabaseSearch(`\bgood_job\b`, pgconn.IsURL)}
}
