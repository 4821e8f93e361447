package dburl

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// A tlsMode is one of MySQL's values of ssl_mode, from the least safe to the safest.
type tlsMode int

const (
	unset tlsMode = iota
	disabled
	preferred
	required
	verifyCA
	verifyIdentity
)

// tlsOptions gives the mode that each value of each option asks for.
func tlsOptions() map[string]map[string]tlsMode {
	flag := func(on, off tlsMode) map[string]tlsMode {
		return map[string]tlsMode{"true": on, "1": on, "false": off, "0": off}
	}
	ssl := flag(required, disabled)
	ssl[`{"rejectunauthorized":true}`], ssl[`{"rejectunauthorized":false}`] = verifyIdentity, required // Node.js
	return map[string]map[string]tlsMode{
		"sslmode": {
			"disabled": disabled, "preferred": preferred, "required": required, "verifyca": verifyCA, "verifyidentity": verifyIdentity,
			"disable": disabled, "prefer": preferred, "require": required, "verifyfull": verifyIdentity,
		},
		"ssl":                     ssl,
		"sslverify":               flag(verifyIdentity, required),                                                              // mysql2
		"sslaccept":               {"strict": verifyIdentity, "acceptinvalidcerts": required},                                  // Prisma
		"sslverifycert":           flag(verifyCA, unset),                                                                       // PyMySQL
		"sslverifyidentity":       flag(verifyIdentity, unset),                                                                 // PyMySQL
		"usessl":                  flag(required, disabled),                                                                    // JDBC
		"requiressl":              flag(required, unset),                                                                       // JDBC
		"verifyservercertificate": flag(verifyCA, unset),                                                                       // JDBC
		"tls":                     {"true": verifyIdentity, "skipverify": required, "preferred": preferred, "false": disabled}, // Go
	}
}

// takeMode returns the safest mode that any option asks for.
func takeMode(all options) (mode tlsMode, err error) {
	known := tlsOptions()
	for _, name := range slices.Sorted(maps.Keys(known)) {
		if o := all.take(name); o.name != "" {
			asked, ok := known[name][strings.TrimPrefix(plain(o.value), "sslmode")]
			if !ok {
				return unset, o.unusable("want ssl_mode=disabled, preferred, required, verify_ca or verify_identity")
			}
			mode = max(mode, asked)
		}
	}
	return mode, nil
}

func applyTLS(cfg *mysql.Config, host string, all options) error {
	mode, err := takeMode(all)
	if err != nil {
		return err
	}
	ca, caDir, cert, key := all.take("sslca"), all.take("sslcapath"), all.take("sslcert"), all.take("sslkey")
	if key.value == "" && ca.value == "" { // Prisma gives the authority as sslcert.
		ca, cert = cert, option{}
	}
	if mode == disabled || cfg.Net == "unix" && mode <= preferred {
		return nil
	}
	cfg.TLS = &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12}
	if cfg.TLS.RootCAs, err = authorities(ca, caDir); err != nil {
		return err
	}
	if cfg.TLS.RootCAs != nil {
		mode = max(mode, verifyCA)
	}
	if cert.value != "" || key.value != "" {
		pair, err := tls.LoadX509KeyPair(cert.value, key.value)
		if err != nil {
			return cmp.Or(cert, key).unusable("want sslcert and sslkey to name readable PEM files of a certificate and its unencrypted key")
		}
		cfg.TLS.Certificates, mode = []tls.Certificate{pair}, max(mode, required)
	}
	cfg.AllowFallbackToPlaintext, cfg.TLS.InsecureSkipVerify = mode <= preferred, mode < verifyIdentity
	if mode == verifyCA {
		cfg.TLS.VerifyConnection = issuedBy(cfg.TLS.RootCAs)
	}
	return nil
}

// authorities returns nil, which means the system's, if neither option is given.
func authorities(file, dir option) (pool *x509.CertPool, err error) {
	inDir, _ := filepath.Glob(filepath.Join(dir.value, "*")) // If it finds nothing, that is reported below.
	for o, paths := range map[option][]string{file: {file.value}, dir: inDir} {
		if o.value == "" {
			continue
		}
		pool = cmp.Or(pool, x509.NewCertPool())
		found := false
		for _, path := range paths {
			text, _ := os.ReadFile(path) // The same holds here.
			found = pool.AppendCertsFromPEM(text) || found
		}
		if !found {
			return nil, o.unusable("no certificate in PEM can be read there")
		}
	}
	return pool, nil
}

// issuedBy checks a server's certificate, but not its host name.
func issuedBy(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		opts := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, cert := range state.PeerCertificates[1:] {
			opts.Intermediates.AddCert(cert)
		}
		_, err := state.PeerCertificates[0].Verify(opts)
		return err
	}
}

// ExplainMySQL adds the fix to a failure to connect, where the URL's options can mend it.
func ExplainMySQL(err error) error {
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fmt.Errorf("%w: add sslca=FILE to url, with the certificate of the server's authority", err)
	}
	if errors.Is(err, mysql.ErrCleartextPassword) {
		return errors.New("this user's way to log in needs the password itself: add enable_cleartext_plugin=true to url, with TLS")
	}
	return err
}
