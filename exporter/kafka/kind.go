package kafka

import (
	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/setting"
)

// Kind describes this kind of source to Spillway's own commands.
func Kind() kind.Source {
	return kind.Source{BlindToRunningJobs: func(setting.Section) string {
		return "Kafka does not record which records a consumer is working on"
	}}
}
