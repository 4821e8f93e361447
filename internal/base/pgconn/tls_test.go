package pgconn_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
)

// must fails a test by a panic. It is for set-up that depends on nothing under test.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func encode(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

// A certificate is valid for localhost and 127.0.0.2, but not for 127.0.0.1.
type certificate struct {
	*x509.Certificate
	key *ecdsa.PrivateKey
}

// issue returns a certificate that ca has signed or, if ca is nil, a new authority.
func issue(name string, ca *certificate) *certificate {
	c := &certificate{key: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), Certificate: &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 2)},
	}}
	if ca == nil {
		ca, c.IsCA, c.BasicConstraintsValid, c.KeyUsage = c, true, true, x509.KeyUsageCertSign|x509.KeyUsageCRLSign
	}
	c.Certificate = must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, c.Certificate, ca.Certificate, c.key.Public(), ca.key))))
	return c
}

func (c *certificate) pem() string { return encode("CERTIFICATE", c.Raw) }

func (c *certificate) keyPEM() string {
	return encode("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(c.key)))
}

func (c *certificate) revoking(revoked *certificate, validFor time.Duration) string {
	return encode("X509 CRL", must(x509.CreateRevocationList(rand.Reader, &x509.RevocationList{
		Number: big.NewInt(1), ThisUpdate: time.Now().Add(-time.Hour), NextUpdate: time.Now().Add(validFor),
		RevokedCertificateEntries: []x509.RevocationListEntry{{SerialNumber: revoked.SerialNumber, RevocationTime: time.Now()}},
	}, c.Certificate, c.key)))
}

// howConnected gives the version of TLS and the client's name, or "plain".
const howConnected = `SELECT concat(coalesce(version, 'plain'), client_dn) FROM pg_stat_ssl WHERE pid = pg_backend_pid()`

// enableTLS makes a running server offer TLS, with a certificate that ca has signed.
func enableTLS(t *testing.T, p *testenv.Postgres, ca, server *certificate) {
	dir := query(t, p.URL, "SHOW data_directory")
	owner := must(os.Stat(dir)).Sys().(*syscall.Stat_t)
	settings := "ssl = on\nssl_ca_file = 'ca.crt'\n"
	for name, text := range map[string]string{"ca.crt": ca.pem(), "server.crt": server.pem(), "server.key": server.keyPEM(), "postgresql.auto.conf": settings} {
		if err := os.Chown(testenv.WriteFile(t, dir, name, text), int(owner.Uid), int(owner.Gid)); err != nil {
			t.Fatal(err)
		}
	}
	p.Signal(syscall.SIGHUP)
	testenv.Eventually(t, time.Minute, "PostgreSQL to offer TLS", func() bool { return query(t, p.URL, "SHOW ssl") == "on" })
}

func TestTLS(t *testing.T) {
	p := testenv.StartPostgres(t)
	_, port, _ := net.SplitHostPort(p.Addr)
	ca, stranger := issue("ca", nil), issue("stranger", nil)
	server, client := issue("server", ca), issue("client", ca)
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	if err := os.Mkdir("lists", 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"ca.crt": ca.pem(), "stranger.crt": stranger.pem(), "client.crt": client.pem(), "client.key": client.keyPEM(),
		"good.crl": ca.revoking(client, time.Hour), "expired.crl": ca.revoking(client, -time.Minute),
		"stranger.crl": stranger.revoking(client, time.Hour), filepath.Join("lists", "revoked.crl"): ca.revoking(server, time.Hour),
		".pg_service.conf": "[strict]\nsslmode=verify-full\nkeepalives=1\n",
	} {
		testenv.WriteFile(t, dir, name, text)
	}

	type testCase struct{ url, variable, want string }
	run := func(cases []testCase) {
		for _, c := range cases {
			t.Run(c.variable+" "+c.url, func(t *testing.T) {
				if name, value, ok := strings.Cut(c.variable, "="); ok {
					t.Setenv(name, value)
				}
				rest, jdbc := strings.CutPrefix(c.url, "jdbc:")
				host, options, _ := strings.Cut(rest, "?")
				url := "postgresql://postgres@" + host + ":" + port + "/postgres?" + options
				if jdbc {
					url = "jdbc:" + url
				}
				got := query(t, url, howConnected)
				if failed := strings.HasPrefix(got, "error: "); !failed && got != c.want || !strings.Contains(got, c.want) {
					t.Errorf("got %s, want %s", got, c.want)
				}
			})
		}
	}

	const noTLS, tls13, untrusted, wrongName = "server refused TLS", "TLSv1.3", "unknown authority", "not 127.0.0.1"
	run([]testCase{
		{"127.0.0.1?", "", "plain"},
		{"127.0.0.1?ssl=false", "PGSSLMODE=require", noTLS},
		{"127.0.0.1?sslmode=no-verify", "", noTLS},
		{"127.0.0.1?", "PGSSLMODE=no-verify", noTLS},
		{"127.0.0.1?ssl=no-verify", "", noTLS},
		{"127.0.0.1?ssl=true", "", noTLS},
		{"127.0.0.1?sslmode=disable&ssl=true", "", noTLS},
		{"127.0.0.1?requiressl=1", "", noTLS},
		{"127.0.0.1?", "PGREQUIRESSL=1", noTLS},
		{"127.0.0.1?sslaccept=strict", "", noTLS},
		{"127.0.0.1?sslaccept=strict&sslmode=disable", "", "plain"},
	})

	enableTLS(t, p, ca, server)
	const verified = "localhost?sslmode=verify-full&sslrootcert=ca.crt"
	run([]testCase{
		{"127.0.0.1?", "", tls13},
		{"127.0.0.1?ssl=0", "", "plain"},
		{"127.0.0.1?ssl=true&sslmode=disable", "", "plain"},
		{"127.0.0.1?sslmode=require&gssencmode=disable", "", tls13},
		{"127.0.0.1?sslmode=require&sslrootcert=stranger.crt", "", untrusted},
		{"127.0.0.1?sslmode=verify-ca&sslrootcert=ca.crt", "", tls13},
		{"127.0.0.1?sslmode=verify-full&sslrootcert=ca.crt", "", wrongName},
		{"localhost?sslmode=verify-full", "", untrusted},
		{verified + "&sslcert=client.crt&sslkey=client.key", "", tls13 + "/CN=client"},

		// node-postgres
		{"127.0.0.1?sslmode=no-verify&sslrootcert=stranger.crt", "", tls13},
		{"127.0.0.1?", "PGSSLMODE=no-verify", tls13},
		{"localhost?sslmode=verify-full", "PGSSLMODE=no-verify", untrusted},
		{"localhost?service=strict", "PGSSLMODE=no-verify", untrusted},
		{"localhost?service=strict&sslrootcert=ca.crt", "", tls13},
		{"localhost?sslmode=verify-full&ssl=true", "", untrusted},
		{"localhost?sslmode=verify-full&ssl=no-verify", "", untrusted},
		{"localhost?ssl=true", "PGSSLMODE=verify-full", untrusted},
		{"localhost?ssl=1", "", untrusted},
		// Prisma
		{"localhost?sslmode=require&sslaccept=strict", "", untrusted},
		{"localhost?sslaccept=strict&sslcert=ca.crt", "", tls13},
		{"127.0.0.1?sslmode=require&sslaccept=accept_invalid_certs&sslcert=stranger.crt", "", tls13},
		// JDBC
		{"jdbc:localhost?ssl=true", "", untrusted},
		{"jdbc:localhost?ssl", "", untrusted},
		{"jdbc:localhost?ssl=true&sslmode=require", "", tls13},
		{"jdbc:localhost?ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory", "", tls13},
		{"jdbc:localhost?sslmode=require&sslfactory=org.postgresql.ssl.DefaultJavaSSLFactory", "", untrusted},
		{"localhost?requireAuth=scram-sha-256", "", "require_auth"},

		// The certificate is checked against host, and the server is found at hostaddr.
		{"127.0.0.2?hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert=ca.crt", "", tls13},
		{"127.0.0.2?sslmode=verify-full&sslrootcert=ca.crt", "PGHOSTADDR=127.0.0.1", tls13},
		{"127.0.0.3?hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert=ca.crt", "", "not 127.0.0.3"},
		{"?hostaddr=127.0.0.1&sslmode=require", "", tls13},

		{verified + "&ssl_max_protocol_version=TLSv1.2", "", "TLSv1.2"},
		{verified + "&ssl_max_protocol_version=TLSv1.2", "PGSSLMINPROTOCOLVERSION=TLSv1.3", "no supported versions"},
		{verified + "&sslcrl=good.crl", "", tls13},
		{verified + "&sslcrl=lists/revoked.crl", "", "is revoked"},
		{verified + "&sslcrl=expired.crl", "", "no current revocation list"},
		{verified + "&sslcrl=stranger.crl", "", "no current revocation list"},
		{"127.0.0.1?sslmode=verify-ca&sslrootcert=ca.crt", "PGSSLCRLDIR=lists", "is revoked"},
	})

	if err := os.Mkdir(".postgresql", 0o700); err != nil {
		t.Fatal(err)
	}
	testenv.WriteFile(t, ".postgresql", "postgresql.key", client.keyPEM())
	testenv.WriteFile(t, ".postgresql", "root.crl", ca.revoking(server, time.Hour))
	run([]testCase{
		{"localhost?sslmode=require&sslcert=client.crt", "", tls13 + "/CN=client"},
		{verified, "", "is revoked"},
	})
}
