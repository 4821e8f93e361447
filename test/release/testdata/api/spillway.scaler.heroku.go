// Code generated from the release by test/release. DO NOT EDIT.

package heroku

import scaler "github.com/spillway/spillway/scaler"
import slog "log/slog"

type Config struct {
	App       string
	Formation string
	Token     string
	TokenID   string
	APIURL    string
}

func New(cfg Config, log *slog.Logger) (scaler.Provider, error)
