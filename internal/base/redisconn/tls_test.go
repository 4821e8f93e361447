package redisconn_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
)

// selfSigned returns a certificate for localhost, but not 127.0.0.1, and its key.
func selfSigned(t *testing.T) (certPEM, keyPEM string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, DNSNames: []string{"localhost"}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	certDER, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	if certErr != nil || keyErr != nil {
		t.Fatal(certErr, keyErr)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
}

func TestTLSOptions(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	cert, key := selfSigned(t)
	stranger, _ := selfSigned(t)
	both := testenv.WriteFile(t, dir, "both.pem", cert+key)
	testenv.WriteFile(t, dir, "cert.pem", cert)
	testenv.WriteFile(t, dir, "key.pem", key)
	testenv.WriteFile(t, dir, "stranger.pem", stranger)
	_, port, _ := strings.Cut(testenv.FreeAddr(t), ":")
	r := testenv.StartRedis(t, "--tls-port", port, "--tls-cert-file", both, "--tls-key-file", both, "--tls-ca-cert-file", both,
		"--tls-auth-clients", "no", "--tls-protocols", "TLSv1.2")
	check := func(cases map[string]string) {
		for address, want := range cases {
			if err := get(t, strings.Replace(address, "?", ":"+port+"?", 1)); !strings.Contains(err.Error(), want) {
				t.Errorf("%.80s: got %v, want %s", address, err, want)
			}
		}
	}

	const untrusted = "unknown authority"
	check(map[string]string{
		"rediss://localhost?":                                                   untrusted,
		"rediss://localhost?ssl_cert_reqs=required":                             untrusted,
		"rediss://localhost?ssl_cert_reqs=optional":                             untrusted,
		"rediss://localhost?ssl_cert_reqs=none":                                 connected,
		"rediss://localhost?ssl_cert_reqs=CERT_NONE":                            connected,
		"rediss://localhost?skip_verify=true":                                   connected,
		"rediss://localhost?tls=false":                                          untrusted,
		"redis://localhost?tls=true":                                            untrusted,
		"redis://localhost?ssl=True&ssl_ca_certs=cert.pem":                      connected,
		"rediss://localhost?ssl_ca_certs=stranger.pem":                          untrusted,
		"rediss://localhost?ssl_ca_path=.":                                      connected,
		"rediss://localhost?ssl_ca_data=" + url.QueryEscape(cert):               connected,
		"rediss://127.0.0.1?ssl_ca_certs=cert.pem":                              "IP SANs",
		"rediss://127.0.0.1?ssl_ca_certs=cert.pem&ssl_check_hostname=False":     connected,
		"rediss://127.0.0.1?ssl_ca_certs=stranger.pem&ssl_check_hostname=false": untrusted,
		"rediss://127.0.0.1?ssl_cert_reqs=none&ssl_check_hostname=false":        connected,
		"rediss://localhost?ssl_cert_reqs=none&ssl_min_version=771":             connected,
		"rediss://localhost?ssl_cert_reqs=none&ssl_min_version=772":             "protocol version",
		// This server is no Sentinel, which it can say only once TLS works.
		"rediss://localhost?master_name=m&ssl_ca_certs=cert.pem":     "unknown command",
		"rediss://localhost?master_name=m&ssl_ca_certs=stranger.pem": untrusted,
	})

	if err := r.Client.ConfigSet(t.Context(), "tls-auth-clients", "yes").Err(); err != nil {
		t.Fatal(err)
	}
	check(map[string]string{
		"rediss://localhost?ssl_ca_certs=cert.pem":                                           "handshake failure",
		"rediss://localhost?ssl_ca_certs=cert.pem&ssl_certfile=both.pem":                     connected,
		"rediss://localhost?ssl_ca_certs=cert.pem&ssl_certfile=cert.pem&ssl_keyfile=key.pem": connected,
	})
}
