package rabbitread

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
)

// tlsOptions are what a URL says about TLS.
type tlsOptions struct {
	caFile, certFile, keyFile, serverName string
	skipVerify                            bool
}

func (o tlsOptions) config() (*tls.Config, error) {
	cfg := &tls.Config{ServerName: o.serverName, InsecureSkipVerify: o.skipVerify}
	if o.caFile != "" {
		authorities, err := os.ReadFile(o.caFile)
		if err != nil {
			return nil, err
		}
		if cfg.RootCAs = x509.NewCertPool(); !cfg.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, errors.New("cacertfile holds no certificate in PEM form")
		}
	}
	if o.certFile == "" && o.keyFile == "" {
		return cfg, nil
	}
	cert, err := tls.LoadX509KeyPair(o.certFile, cmp.Or(o.keyFile, o.certFile))
	cfg.Certificates = []tls.Certificate{cert}
	return cfg, err
}
