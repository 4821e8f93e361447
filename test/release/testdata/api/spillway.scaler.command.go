// Code generated from the release by test/release. DO NOT EDIT.

package command

import scaler "github.com/spillway/spillway/scaler"
import slog "log/slog"
import time "time"

type Config struct {
	Workers   []string
	ScaleUp   []string
	ScaleDown []string
	Env       map[string]string
	Dir       string
	Timeout   time.Duration
}

func New(cfg Config, log *slog.Logger) (scaler.Provider, error)
