// Package tlsfiles makes a client's TLS configuration from files in PEM form.
package tlsfiles

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// Load takes the authorities to trust, and a client certificate with its key. Each
// may be empty, and the key may be in the certificate's file.
func Load(caFile, certFile, keyFile string) (*tls.Config, error) {
	cfg := &tls.Config{}
	if caFile != "" {
		authorities, err := os.ReadFile(caFile)
		if err != nil {
			return nil, err
		}
		if cfg.RootCAs = x509.NewCertPool(); !cfg.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%s holds no certificate in PEM form", caFile)
		}
	}
	if certFile == "" && keyFile == "" {
		return cfg, nil
	}
	cert, err := tls.LoadX509KeyPair(certFile, cmp.Or(keyFile, certFile))
	cfg.Certificates = []tls.Certificate{cert}
	return cfg, err
}
