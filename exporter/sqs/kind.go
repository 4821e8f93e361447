package sqs

import (
	"github.com/spillway/spillway/internal/base/awsconn"
	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/setting"
)

// Kind describes this kind of source to Spillway's own commands.
func Kind() kind.Source {
	return kind.Source{Defaults: func(s setting.Section, env setting.Env) (setting.Section, error) {
		return awsconn.DefaultRegion(s, env), nil
	}}
}
