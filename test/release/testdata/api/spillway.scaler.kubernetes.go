// Code generated from the release by test/release. DO NOT EDIT.

package kubernetes

import scaler "github.com/spillway/spillway/scaler"
import slog "log/slog"

type Config struct {
	Deployment  string
	StatefulSet string
	Namespace   string
	Kubeconfig  string
	Context     string
}

func New(cfg Config, log *slog.Logger) (scaler.Provider, error)
