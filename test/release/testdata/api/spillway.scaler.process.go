// Code generated from the release by test/release. DO NOT EDIT.

package process

import scaler "github.com/spillway/spillway/scaler"
import slog "log/slog"
import time "time"

type Config struct {
	Command     []string
	Env         map[string]string
	Dir         string
	Workers     *int
	GracePeriod time.Duration
}

func New(cfg Config, log *slog.Logger) (scaler.Provider, error)
