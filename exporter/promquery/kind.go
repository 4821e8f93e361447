package promquery

import (
	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/setting"
)

// Kind describes this kind of source to Spillway's own commands.
func Kind() kind.Source {
	return kind.Source{Coarse: true, BlindToRunningJobs: func(s setting.Section) string {
		if kind.Text(s, "busy_slots") == "" {
			return "it has no query busy_slots"
		}
		return ""
	}}
}
