// Code generated from the release by test/release. DO NOT EDIT.

package httpapi

import scaler "github.com/spillway/spillway/scaler"
import slog "log/slog"
import time "time"

type Config struct {
	URL     string
	Token   string
	Timeout time.Duration
}

func New(cfg Config, log *slog.Logger) (scaler.Provider, error)
