package redisconn

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spillway/spillway/internal/base/setting"
)

// tlsOptions are what redis-py's ssl_ options ask for.
type tlsOptions struct {
	skipVerify, skipHostname bool
	minVersion               uint16
	// authorities is nil for the system's alone.
	authorities  *x509.CertPool
	certificates []tls.Certificate
}

// takeTLSOptions also changes the scheme to rediss if an option asks for TLS.
func takeTLSOptions(u *url.URL, o options) (t tlsOptions, err error) {
	for _, name := range []string{"tls", "ssl"} {
		wanted, err := setting.Bool(name, cmp.Or(o.take(name), "false"))
		if err != nil || wanted && u.Scheme == "unix" {
			return t, badOption(name, "want true or false, and false for a socket")
		} else if wanted {
			u.Scheme = "rediss"
		}
	}
	// Any other value, "optional" included, has the certificate checked.
	t.skipVerify = slices.Contains([]string{"none", "cert_none", "0"}, strings.ToLower(o.take("ssl_cert_reqs")))
	if name := firstTLSOption(o); name != "" && u.Scheme != "rediss" {
		return t, badOption(name, "it is for TLS, so want rediss://")
	}

	checkHostname, err := setting.Bool("", cmp.Or(o.take("ssl_check_hostname"), "true"))
	if err != nil {
		return t, badOption("ssl_check_hostname", "want true or false")
	}
	t.skipHostname = !checkHostname
	switch o.take("ssl_min_version") {
	case "", "-2", "768", "769", "770", "771": // Nothing below TLS 1.2 is used anyway.
	case "772", "-1":
		t.minVersion = tls.VersionTLS13
	default:
		return t, badOption("ssl_min_version", "want 771 for TLS 1.2, or 772 for TLS 1.3")
	}
	if t.authorities, err = takeAuthorities(o); err != nil {
		return t, err
	}
	if certFile, keyFile := o.take("ssl_certfile"), o.take("ssl_keyfile"); certFile != "" || keyFile != "" {
		cert, err := tls.LoadX509KeyPair(certFile, cmp.Or(keyFile, certFile))
		if err != nil {
			return t, fmt.Errorf("ssl_certfile and ssl_keyfile: want PEM files, with a key that is not encrypted: %w", err)
		}
		t.certificates = []tls.Certificate{cert}
	}
	if name := firstTLSOption(o); name != "" {
		return t, badOption(name, "it bears on security, and Spillway does not support it")
	}
	return t, nil
}

func firstTLSOption(o options) string {
	for _, name := range slices.Sorted(maps.Keys(o.Values)) {
		if strings.HasPrefix(name, "ssl_") {
			return name
		}
	}
	return ""
}

// takeAuthorities adds the URL's authorities to the system's, as redis-py does.
func takeAuthorities(o options) (*x509.CertPool, error) {
	var pool *x509.CertPool
	for _, source := range []struct {
		name string
		read func(string) ([]byte, error)
	}{
		{"ssl_ca_certs", os.ReadFile},
		{"ssl_ca_path", readAllFiles},
		{"ssl_ca_data", func(text string) ([]byte, error) { return []byte(text), nil }},
	} {
		value := o.take(source.name)
		if value == "" {
			continue
		}
		data, err := source.read(value)
		if err == nil && pool == nil {
			pool, err = x509.SystemCertPool()
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source.name, err)
		}
		if !pool.AppendCertsFromPEM(data) {
			return nil, badOption(source.name, "want certificates in PEM form")
		}
	}
	return pool, nil
}

func readAllFiles(dir string) ([]byte, error) {
	entries, err := os.ReadDir(dir)
	var all []byte
	for _, entry := range entries {
		// One that cannot be read, such as a directory, adds no trust.
		if data, err := os.ReadFile(filepath.Join(dir, entry.Name())); err == nil {
			all = append(append(all, data...), '\n')
		}
	}
	return all, err
}

// apply changes cfg, which is nil for a connection without TLS.
func (t tlsOptions) apply(cfg *tls.Config) {
	if cfg == nil {
		return
	}
	cfg.RootCAs, cfg.Certificates, cfg.MinVersion = t.authorities, t.certificates, max(cfg.MinVersion, t.minVersion)
	switch {
	case t.skipVerify || cfg.InsecureSkipVerify:
		cfg.InsecureSkipVerify = true
	case t.skipHostname:
		// crypto/tls checks both the chain and the name, or neither.
		cfg.InsecureSkipVerify, cfg.VerifyConnection = true, t.verifyChain
	}
}

func (t tlsOptions) verifyChain(state tls.ConnectionState) error {
	if len(state.PeerCertificates) == 0 {
		return errors.New("the server sent no certificate")
	}
	opts := x509.VerifyOptions{Roots: t.authorities, Intermediates: x509.NewCertPool()}
	for _, cert := range state.PeerCertificates[1:] {
		opts.Intermediates.AddCert(cert)
	}
	_, err := state.PeerCertificates[0].Verify(opts)
	return err
}
