package rabbitread

import (
	"crypto/tls"
	"fmt"

	"github.com/spillway/spillway/exporter/internal/tlsfiles"
)

// tlsOptions are what a URL says about TLS.
type tlsOptions struct {
	caFile, certFile, keyFile, serverName string
	skipVerify                            bool
}

func (o tlsOptions) config() (*tls.Config, error) {
	cfg, err := tlsfiles.Load(o.caFile, o.certFile, o.keyFile)
	if err != nil {
		return nil, fmt.Errorf("cacertfile, certfile or keyfile: %w", err)
	}
	cfg.ServerName, cfg.InsecureSkipVerify = o.serverName, o.skipVerify
	return cfg, nil
}
